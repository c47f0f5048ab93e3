"""Reading and editing one config.yaml."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ro import files, paths
from ro.config import keys, yaml_file
from ro.config.setting import Setting
from ro.errors import RoError


class Value(NamedTuple):
    value: Any
    origin: str


def user_file() -> Path:
    return paths.config_dir() / "config.yaml"


def project_file(root: Path) -> Path:
    path = root / ".ro" / "config.yaml"
    if not files.is_inside(path, root):
        raise RoError(f"{path} is a link that leads out of the project. Replace it with a file.")
    return path


def read(path: Path) -> dict[str, Value]:
    if not os.path.exists(path):
        return {}
    values: dict[str, Value] = {}
    for key, mapping, name in _entries(yaml_file.load(path)):
        origin = f"{path}:{yaml_file.line_of(mapping, name)}"
        if mapping[name] is None and _is_section(key):
            continue
        setting = find(key, f"{origin}: ")
        if key in values:
            raise RoError(f"{origin}: `{key}` is set twice. Remove one.")
        if mapping[name] is not None:
            values[key] = parsed(setting, mapping[name], origin)
    return values


def find(key: str, place: str = "") -> Setting[Any]:
    if setting := keys.every().get(_normal(key)):
        return setting
    import difflib

    near = [known for known in keys.every() if known.startswith(f"{key}.")][:2]
    near = near or difflib.get_close_matches(key, keys.every(), 1)
    advice = f"Did you mean `{'` or `'.join(near)}`?" if near else "`ro config` lists the keys."
    raise RoError(f"{place}unknown key `{key[:80]}`. {advice}")


def parsed(setting: Setting[Any], raw: object, origin: str) -> Value:
    try:
        return Value(setting.parse(raw), origin)
    except ValueError as error:
        shown = f" `{str(raw)[:60]}`" if isinstance(raw, str | int | float) else ""
        raise RoError(f"{origin}: bad value{shown} for `{setting.key}`: {error}.") from error


def edit(path: Path, key: str, raw: str | None) -> None:
    """Set one key, or remove it if `raw` is None. Comments, other keys and line ends stay."""
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap

    value = None if raw is None else parsed(find(key), raw, "ro config set").value
    with files.locked("config"):
        before = path.read_bytes() if path.exists() else b""
        document = yaml_file.load(path) if before else CommentedMap()
        if raw is None and all(found != _normal(key) for found, _, _ in _entries(document)):
            return
        # The library keeps comments by attaching them to keys, so those of a file without keys are kept by hand.
        preamble = b""
        if not document:
            preamble, document = (
                b"".join(line + b"\n" for line in re.findall(rb"#[^\r\n]*", before)),
                CommentedMap(),
            )
        mapping, name = _place(document, _normal(key))
        if isinstance(value, tuple):
            value = list(value)
        mapping[name] = raw if isinstance(value, float) else value  # "10m" reads better than 600.0
        written = io.BytesIO()
        YAML().dump(document, written)
        after = (preamble + written.getvalue()).replace(b"\r\n", b"\n")
        files.write(path, after.replace(b"\n", b"\r\n") if b"\r\n" in before else after)


def _place(document: Any, key: str) -> tuple[Any, object]:
    """The mapping and name that hold `key`, as the file already spells it if it does."""
    for found, mapping, name in _entries(document):
        if found == key:
            return mapping, name
    *sections, last = key.split(".")
    for section in sections:
        spelled = next((name for name in document if _normal(name) == section), section)
        if not isinstance(document.get(spelled), dict):
            document[spelled] = type(document)()
        document = document[spelled]
    return document, last


def _entries(mapping: Any, prefix: str = "") -> Iterator[tuple[str, Any, object]]:
    for name, value in mapping.items():
        key = prefix + _normal(name)
        if isinstance(value, dict) and _is_section(key):
            yield from _entries(value, f"{key}.")
        else:
            yield key, mapping, name


def _is_section(key: str) -> bool:
    return any(known.startswith(f"{key}.") for known in keys.every())


def _normal(name: object) -> str:
    return str(name).strip().lower().replace("-", "_")
