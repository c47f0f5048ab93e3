"""Reads what a Python project's files ask to have installed."""

import ast
import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

_PIP_OPTION = r"-[icf]|--(?!editable|requirement)"
_LOCAL_SOURCES = ("editable", "virtual", "directory")


class PythonRequirement(NamedTuple):
    text: str  # a line for pip, if `is_for_pip`
    selector: str = ""  # the option with which uv and Poetry install its extra or its group
    is_for_pip: bool = True


def parse(name: str, content: bytes) -> frozenset[PythonRequirement]:
    """Return the requirements in a file of this name. Its tool will report a malformed one."""
    text = content.decode("utf-16" if content[:2] == b"\xff\xfe" else "utf-8-sig", "replace")
    readers = {
        "pyproject.toml": _read_pyproject,
        "*.lock": _read_lock,
        "setup.cfg": _read_setup_cfg,
        "setup.py": _read_setup_py,
        "*": _read_pip_file,
    }
    read = next(reader for glob, reader in readers.items() if fnmatchcase(name, glob))
    try:
        return frozenset(read(text))
    except (ValueError, TypeError, AttributeError, SyntaxError, RecursionError, configparser.Error):
        return frozenset([PythonRequirement("malformed", is_for_pip=False)])


def is_pip_option(line: str) -> bool:
    return bool(re.match(_PIP_OPTION, line))


def list_local_packages(uv_lock: str) -> list[str]:
    """Return the names of the packages that are built from the project's own folders."""
    sources = "|".join(_LOCAL_SOURCES)
    return re.findall(
        rf'(?m)^name = "(.+)"\n(?:version = .*\n)?source = {{ (?:{sources}) ', uv_lock
    )


def _read_pip_file(text: str) -> Iterator[PythonRequirement]:
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        words = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        is_project_itself = re.fullmatch(r"(-e *)?\./?(\[.*\])?", words)
        if words and not is_project_itself:
            yield PythonRequirement(words)


def _read_pyproject(text: str) -> Iterator[PythonRequirement]:
    document = tomllib.loads(text)
    project = document.get("project", {})
    uv = document.get("tool", {}).get("uv", {})
    groups = {"": [*project.get("dependencies", ()), *uv.get("dev-dependencies", ())]}
    extras = project.get("optional-dependencies", {})
    groups |= {f"--extra={name}": lines for name, lines in extras.items()}
    named = document.get("dependency-groups", {})
    groups |= {f"--group={name}": lines for name, lines in named.items()}
    # An index has someone else's package of such a name.
    own_names = set(map(_find_package, [project.get("name", ""), *uv.get("sources", {})]))
    for selector, lines in groups.items():
        for line in lines:
            if isinstance(line, str):
                yield PythonRequirement(line, selector, _find_package(line) not in own_names)
    yield from _list_entries(uv.get("sources", {}))

    poetry = document.get("tool", {}).get("poetry", {})
    yield from _list_entries(poetry.get("dependencies", {}))
    yield from _list_entries(poetry.get("dev-dependencies", {}))
    for name, group in poetry.get("group", {}).items():
        yield from _list_entries(group.get("dependencies", {}), f"--group={name}")


def _read_lock(text: str) -> Iterator[PythonRequirement]:
    for package in tomllib.loads(text).get("package", ()):
        source = package.get("source", {})
        if source.keys().isdisjoint(_LOCAL_SOURCES):
            yield from _list_entries({package.get("name"): [package.get("version"), source]})


def _read_setup_cfg(text: str) -> Iterator[PythonRequirement]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    lists = [parser.get("options", "install_requires", fallback="")]
    if parser.has_section("options.extras_require"):
        lists += parser["options.extras_require"].values()
    for lines in lists:
        if not lines.startswith("file:"):
            yield from _read_pip_file(lines)


def _read_setup_py(text: str) -> Iterator[PythonRequirement]:
    """Only what is written out in the call can be known without running it."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "extras_require"):
            lists = node.value.values if isinstance(node.value, ast.Dict) else [node.value]
            items = [item for each in lists for item in getattr(each, "elts", ())]
            for item in items:
                if isinstance(item, ast.Constant):
                    yield PythonRequirement(str(item.value))


def _list_entries(table: Any, selector: str = "") -> Iterator[PythonRequirement]:
    for entry in table.items():
        text = json.dumps(entry, sort_keys=True, default=str)
        yield PythonRequirement(text, selector, is_for_pip=False)


def _find_package(line: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", line.strip(), maxsplit=1)[0]).lower()
