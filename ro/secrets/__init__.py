"""Masking secrets: what looks like one, and the values of the environment's and the watched projects' own.

Text is masked where it crosses ro's boundary: in `runs/boundary.py` to and from a model, in `runs/recording.py` for
the store, and where piped input, a command's output or a file is read, before it is cut.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from ro.secrets import placeholders
from ro.secrets.formats import MAX_KEY_CHARS as MAX_KEY_CHARS
from ro.secrets.masker import Masker as Masker
from ro.secrets.patterns import PLACEHOLDER_START, compiled
from ro.secrets.vault import MAX_FILE_BYTES, Vault

ANY_PLACEHOLDER = placeholders.ANY
UNKEYED = placeholders.UNKEYED
MAX_SECRET_FILE_BYTES = MAX_FILE_BYTES

_vault = Vault()


def watch(root: Path) -> None:
    """Mask the values in this project's secret files too. They are read when the next text is masked."""
    _vault.watch(root)


def look_again() -> None:
    """The secret files may have changed."""
    _vault.look_again()


def learn_from_file(data: bytes) -> None:
    """Take this for the content of a secret file."""
    _vault.learn_from_file(data)


def learn_from_settings(data: bytes) -> None:
    """Mask its values as those of a secret file, although it is none."""
    from ro.secrets import known

    _vault.learn(known.in_content(data))


def learn_from_text(text: str) -> None:
    """Mask the secrets of this text wherever they turn up, also without the name that gave them away."""
    from ro.secrets import known

    _vault.learn(known.recognised(text))


def mask(text: str, sparing: str = "") -> str:
    """With a placeholder for each secret, but for those that `sparing` holds: the user's own typed words."""
    masked = _vault.masker().mask(text) if text else ""
    if not sparing or not (found := placeholders_in(masked)):
        return masked
    return unmask(
        masked, {key: value for key, value in values_of(found, sparing).items() if value in sparing}
    )


def mask_within(value: object) -> object:
    """Mask every string in a JSON value."""
    return change_strings(value, mask)


def unmask(text: str, values: Mapping[str, str]) -> str:
    return compiled(placeholders.PATTERN).sub(lambda found: values.get(found[0], found[0]), text)


def unkeyed(text: str) -> str:
    """Masked, with one placeholder for all values, so that it compares with what 0.1.0 stored."""
    return compiled(placeholders.PATTERN).sub(UNKEYED, mask(text))


def placeholder(secret: str) -> str:
    return placeholders.of(secret, _vault.key)


def placeholders_in(text: str) -> set[str]:
    return set(compiled(placeholders.PATTERN).findall(text)) if PLACEHOLDER_START in text else set()


def values_of(wanted: Collection[str], given: str = "") -> dict[str, str]:
    """The values behind those of these placeholders that this process has masked, knows, or finds in `given`."""
    if not wanted:
        return {}
    mask(given)
    at_hand = _vault.masked.copy()
    if not at_hand.keys() >= set(wanted):
        # Alone or among other words, a password is no longer recognised as one.
        words = {given.strip(), *given.split(), *compiled(r"""[\s"'`=:,;]+""").split(given)}
        at_hand |= {placeholder(value): value for value in words.union(known_values())}
    return {key: at_hand[key] for key in wanted if key in at_hand}


def has_masked() -> bool:
    return bool(_vault.masked)


def known_values() -> tuple[str, ...]:
    return _vault.masker().known


def is_secret_file(path: str) -> bool:
    """Whether a file, by its name, holds credentials and must not be sent at all. Samples of one may be."""
    from ro.secrets import file_names

    return file_names.is_secret(path)


def is_secret_content(data: bytes) -> bool:
    """Whether a file, by its content, is one of credentials: a copy of one that is known, or of the same make."""
    from ro.secrets import known

    if len(data) > MAX_FILE_BYTES:
        return False
    return is_copy_of_secret_file(data) or known.is_secret_content(data, known_values())


def is_only_secrets(data: bytes) -> bool:
    """Whether a file has nothing of its own to review: it is a key, or has only the lines of a known secret file."""
    from ro.secrets import known

    return _vault.has_lines_of(data) or known.is_only_secrets(data, known_values())


def is_copy_of_secret_file(data: bytes) -> bool:
    return _vault.has_file(data)


def change_strings(value: object, change: Callable[[str], str]) -> object:
    """A JSON value with every string in it changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: change_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [change_strings(item, change) for item in value]
    return value


def strings_in(value: object) -> Iterator[str]:
    """Those of a JSON value, at every depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
