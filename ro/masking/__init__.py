"""Masks secrets: what looks like one, and the values in the environment and in secret files.

Text is masked where it crosses ro's boundary: on its way to and from a model, on its way to the
store, and where piped input, a command's output or a file is read, before it is cut.

`scan` lists the rules that recognise a secret, and `vault` holds the known values. Nearly every
command imports this package, so its larger modules are imported only once they are needed.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from ro.masking import formats, placeholders
from ro.masking.formats import MAX_KEY_CHARS as MAX_KEY_CHARS
from ro.masking.masker import Masker as Masker
from ro.masking.patterns import compiled, find_all
from ro.masking.vault import MAX_FILE_BYTES, Vault

ANY_PLACEHOLDER = placeholders.ANY_PATTERN
UNKEYED = placeholders.UNKEYED
MAX_SECRET_FILE_BYTES = MAX_FILE_BYTES

_vault = Vault()


def watch_project(root: Path) -> None:
    """Mask the values in this project's secret files too. They are read at the next masking."""
    _vault.watch(root)


def reread_secret_files() -> None:
    """Have the secret files read again at the next masking, since they may have changed."""
    _vault.invalidate()


def learn_from_file(data: bytes) -> None:
    """Treat this as the content of a secret file."""
    _vault.learn_from_file(data)


def learn_from_settings(data: bytes) -> None:
    """Mask the values of a settings file, without treating it as a secret file."""
    from ro.masking import credentials

    _vault.learn(credentials.values_in_file(data))


def learn_from_text(text: str) -> None:
    """Mask this text's secrets wherever they turn up, even without the name that revealed them."""
    from ro.masking import credentials

    _vault.learn(credentials.values_in_text(text))


def mask(text: str, sparing: str = "") -> str:
    """Replace each secret with a placeholder, except those in `sparing`, which the user typed."""
    if not text:
        return ""
    masked = _vault.masker().mask(text)
    if not sparing:
        return masked
    values = resolve_placeholders(placeholders_in(masked), sparing)
    spared = {key: value for key, value in values.items() if value in sparing}
    if not spared:
        return masked
    return unmask(masked, spared)


def mask_json(value: object) -> object:
    """Mask every string in a JSON value."""
    return map_strings(value, mask)


def mask_keys(table: Mapping[str, str]) -> dict[str, str]:
    """Mask a table whose keys are data, such as the names of files, and its values too."""
    return {mask(key): mask(value) for key, value in table.items()}


def mask_paths(paths: Iterable[str]) -> dict[str, str]:
    """Return the masked form of each of these paths that holds a token or a known value."""
    listing = "\0".join(["", *paths, ""])  # one search is far quicker than one for each path
    spans = list(formats.find_tokens(listing))
    for value in _vault.masker().known_in(listing):
        spans += find_all(value, listing)
    suspects = {
        listing[listing.rindex("\0", 0, start) + 1 : listing.index("\0", start)]
        for start, _ in spans
    }
    return {path: masked for path in suspects if (masked := mask(path)) != path}


def unmask(text: str, values: Mapping[str, str]) -> str:
    """Put these values back in place of their placeholders."""
    pattern = compiled(placeholders.KEYED_PATTERN)
    return pattern.sub(lambda found: values.get(found[0], found[0]), text)


def mask_unkeyed(text: str) -> str:
    """Mask with one placeholder for all values, to compare with what 0.1.0 stored."""
    return compiled(placeholders.KEYED_PATTERN).sub(UNKEYED, mask(text))


def make_placeholder(secret: str) -> str:
    """Return the placeholder of a value, under the user's key."""
    return placeholders.make_placeholder(secret, _vault.key)


def placeholders_in(text: str) -> set[str]:
    if placeholders.PREFIX not in text:
        return set()
    return set(compiled(placeholders.KEYED_PATTERN).findall(text))


def resolve_placeholders(wanted: Collection[str], given: str = "") -> dict[str, str]:
    """Return the values behind placeholders, if they were masked, are known or are in `given`."""
    if not wanted:
        return {}
    mask(given)
    values = _vault.masked.copy()
    if not values.keys() >= set(wanted):
        # Alone or among other words, a password is no longer recognised as one.
        words = {given.strip(), *given.split(), *compiled(r"""[\s"'`=:,;]+""").split(given)}
        values |= {make_placeholder(value): value for value in words.union(known_values())}
    return {key: values[key] for key in wanted if key in values}


def has_masked() -> bool:
    """Return whether this process has masked any value."""
    return bool(_vault.masked)


def known_values() -> tuple[str, ...]:
    """Return the values that are masked wherever they turn up, sorted."""
    return _vault.masker().known


def is_secret_file(path: str) -> bool:
    """Return whether a file's name says that it holds credentials, and so must not be sent."""
    from ro.masking import file_names

    return file_names.is_secret(path)


def is_secret_content(data: bytes) -> bool:
    """Return whether this is a copy of a known secret file, or looks like a credentials file."""
    from ro.masking import credentials

    if len(data) > MAX_FILE_BYTES:
        return False
    return is_copy_of_secret_file(data) or credentials.is_credentials_file(data, known_values())


def is_only_secrets(data: bytes) -> bool:
    """Return whether a file has nothing to review: it is a key, or repeats a secret file."""
    from ro.masking import credentials

    return _vault.has_lines_of(data) or credentials.is_only_secrets(data, known_values())


def is_copy_of_secret_file(data: bytes) -> bool:
    return _vault.has_file(data)


def map_strings(value: object, change: Callable[[str], str]) -> object:
    """Return a copy of a JSON value with `change` applied to every string but the keys."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def strings_in(value: object) -> Iterator[str]:
    """Yield every string in a JSON value but the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from strings_in(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)
