"""Reading and editing one config.yaml."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

from ro import files, paths
from ro.config import settings, yaml_file
from ro.config.setting_types import Setting
from ro.errors import RoError

DEFAULT_ORIGIN = "default"


class SettingValue(NamedTuple):
    """A setting's parsed value, and where it was set."""

    value: Any
    origin: str


class _YamlKey(NamedTuple):
    """A key's place in a loaded document."""

    key: str  # dotted and normalised
    mapping: Any  # the one that holds it
    name: object  # as that mapping spells it


def user_file() -> Path:
    return paths.config_dir() / "config.yaml"


def project_file(root: Path) -> Path:
    path = root / ".ro" / "config.yaml"
    if not files.is_inside(path, root):
        raise RoError(f"{path} is a link that leads out of the project. Replace it with a file.")
    return path


def read(path: Path) -> dict[str, SettingValue]:
    """Parse a config file into its values by key. A missing file has none."""
    if not os.path.exists(path):
        return {}
    values: dict[str, SettingValue] = {}
    for key, mapping, name in _walk_keys(yaml_file.load(path)):
        origin = f"{path}:{yaml_file.line_of(mapping, name)}"
        if mapping[name] is None and _is_section(key):
            continue
        setting = find_setting(key, f"{origin}: ")
        if key in values:
            raise RoError(f"{origin}: `{key}` is set twice. Remove one.")
        if mapping[name] is not None:
            values[key] = parse_value(setting, mapping[name], origin)
    return values


def read_mapping(path: Path, key: str) -> dict[Any, Any]:
    """Return what a file has under a key whose setting keeps only the names. Values are text."""
    for found in _walk_keys(yaml_file.load(path, as_typed=True)):
        value = found.mapping[found.name]
        if found.key == key and value is not None:
            origin = f"{path}:{yaml_file.line_of(found.mapping, found.name)}"
            parse_value(find_setting(key), value, origin)
            return cast(dict[Any, Any], value)
    return {}


def find_setting(key: str, place: str = "") -> Setting[Any]:
    """Return the setting with this key, or raise an error that begins with `place`."""
    known = settings.all_settings()
    setting = known.get(_normalise(key))
    if setting:
        return setting
    import difflib

    below = [name for name in known if name.startswith(f"{key}.")]
    near = below[:2] or difflib.get_close_matches(key, known, 1)
    advice = "`ro config` lists the keys."
    if near:
        advice = f"Did you mean `{'` or `'.join(near)}`?"
    raise RoError(f"{place}unknown key `{key[:80]}`. {advice}")


def parse_value(setting: Setting[Any], raw: object, origin: str) -> SettingValue:
    """Parse a raw value, or raise an error that names its origin."""
    try:
        return SettingValue(setting.parse(raw), origin)
    except ValueError as error:
        shown = f" `{str(raw)[:60]}`" if isinstance(raw, str | int | float) else ""
        raise RoError(f"{origin}: bad value{shown} for `{setting.key}`: {error}.") from error


def edit(path: Path, key: str, raw: str | None) -> None:
    """Set one key, or clear it if `raw` is None. Comments, other keys and line ends stay."""
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap

    value = None if raw is None else _yaml_value(key, raw)
    key = _normalise(key)
    with files.locked("config"):
        before = path.read_bytes() if path.exists() else b""
        document = yaml_file.load(path) if before else CommentedMap()
        if raw is None and all(found.key != key for found in _walk_keys(document)):
            return
        written = io.BytesIO()
        if not document:
            # The library attaches comments to keys, so it would lose those of a file without any.
            for comment in re.findall(rb"#[^\r\n]*", before):
                written.write(comment + b"\n")
            document = CommentedMap()
        place = _find_or_add_key(document, key)
        place.mapping[place.name] = value
        YAML().dump(document, written)
        after = written.getvalue().replace(b"\r\n", b"\n")
        if b"\r\n" in before:
            after = after.replace(b"\n", b"\r\n")
        files.write(path, after)


def _yaml_value(key: str, raw: str) -> object:
    """Check a typed value, and return it in the form in which it is written."""
    value = parse_value(find_setting(key), raw, "ro config set").value
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, float):
        return raw  # "10m" reads better than 600.0
    return value


def _find_or_add_key(document: Any, key: str) -> _YamlKey:
    """The place for `key`, as the file spells it if it does. Missing sections are added."""
    for found in _walk_keys(document):
        if found.key == key:
            return found
    *sections, last = key.split(".")
    mapping = document
    for section in sections:
        spelled = next((name for name in mapping if _normalise(name) == section), section)
        if not isinstance(mapping.get(spelled), dict):
            mapping[spelled] = type(mapping)()
        mapping = mapping[spelled]
    return _YamlKey(key, mapping, last)


def _walk_keys(mapping: Any, prefix: str = "") -> Iterator[_YamlKey]:
    for name, value in mapping.items():
        key = prefix + _normalise(name)
        if isinstance(value, dict) and _is_section(key):
            yield from _walk_keys(value, f"{key}.")
        else:
            yield _YamlKey(key, mapping, name)


def _is_section(key: str) -> bool:
    return any(known.startswith(f"{key}.") for known in settings.all_settings())


def _normalise(name: object) -> str:
    return str(name).strip().lower().replace("-", "_")
