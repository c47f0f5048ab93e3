"""Finds the runner that a project's tests are written for, and the Python that has its packages."""

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from ro.ecosystems.base import has_any, read_manifest

MAX_FOLDERS = 2000
MAX_TESTS_READ = 20
_TEST_FILE = r"(test_.*|.*_test|tests?)\.py"
_SKIPPED_FOLDERS = r"\..*|node_modules|build|dist|vendor|third_party|site-packages|examples?|docs?"
_NAMING_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile")
_REQUIREMENTS = ("*requirements*.txt", "requirements/*.txt")
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PROJECT_FILES = (*_NAMING_FILES, *_PYTEST_FILES, "requirements.txt", "manage.py", "conftest.py")


def detect_test_command(root: Path) -> str:
    tests = list(itertools.islice(_find_tests(root), MAX_TESTS_READ))
    settings = _read_settings(root)
    if not (tests or re.search("python_files|--doctest", settings)):
        return ""
    python = _choose_python(root)
    is_django = "django" in read_manifest(root, "manage.py").lower()
    if is_django and not re.search(r"pytest[-_]django|DJANGO_SETTINGS_MODULE", settings):
        return f"{python} manage.py test"
    names_pytest = "pytest" in settings or has_any(root, "conftest.py", "tests/conftest.py")
    if not names_pytest and all(_is_for_unittest(root, path) for path in tests):
        discovery = _find_discovery(root, tests)
        if discovery is not None:
            return f"{python} -m unittest{discovery}"
    if " run " in python or has_any(root, python.replace("bin/python", "bin/pytest")):
        return f"{python} -m pytest"
    return "pytest"


def _find_tests(root: Path) -> Iterator[str]:
    """Yield the files that hold tests, and not just the name of one."""
    is_python_project = has_any(root, *_PROJECT_FILES)
    for folder, subfolders, names in itertools.islice(os.walk(root), MAX_FOLDERS):
        is_foreign = "pyvenv.cfg" in names or "conda-meta" in subfolders
        kept = [name for name in subfolders if not re.fullmatch(_SKIPPED_FOLDERS, name)]
        if folder == str(root) and not is_python_project:
            kept = [name for name in kept if _is_python_folder(root / name)]
        kept.sort(key=lambda name: (not name.startswith("test"), name))
        subfolders[:] = [] if is_foreign else kept
        for name in sorted(names):
            path = os.path.relpath(os.path.join(folder, name), root)
            if re.fullmatch(_TEST_FILE, name) and _has_test(read_manifest(root, path)):
                yield path


def _is_python_folder(folder: Path) -> bool:
    return folder.name in ("test", "tests") or has_any(folder, "__init__.py")


def _has_test(text: str) -> bool:
    return bool(re.search(r"\bdef test|(?m:^class )", text))


def _choose_python(root: Path) -> str:
    for tool in ("uv", "poetry"):
        if has_any(root, f"{tool}.lock") and shutil.which(tool):
            return f"{tool} run python"
    for folder in (".venv", "venv", "env"):
        if has_any(root, f"{folder}/bin/python"):
            return f"{folder}/bin/python"
    return "python3"


def _read_settings(root: Path) -> str:
    """Return the text of the files that would name pytest, and the names of its own."""
    lists = [str(path.relative_to(root)) for glob in _REQUIREMENTS for path in root.glob(glob)]
    own = [name for name in _PYTEST_FILES if has_any(root, name)]
    texts = [read_manifest(root, name) for name in (*_NAMING_FILES, *lists, *own)]
    return "\n".join([*own, *texts])


def _is_for_unittest(root: Path, path: str) -> bool:
    text = read_manifest(root, path)
    return not re.search(r"(?m)^(async )?def test|^class Test\w*:|^(import|from) pytest", text)


def _find_discovery(root: Path, tests: list[str]) -> str | None:
    """Return the arguments with which unittest finds all of these, or None if there are none."""
    if not all(os.path.basename(path).startswith("test") for path in tests):
        return None
    for start in ("", "tests", "test", "src"):
        if all(_is_discovered(root / start, root / path) for path in tests):
            return f" discover -s {start}" if start else ""
    return None


def _is_discovered(start: Path, test: Path) -> bool:
    """Discovery goes down into packages only."""
    between = itertools.takewhile(lambda folder: folder != start, test.parents)
    return test.is_relative_to(start) and all(has_any(folder, "__init__.py") for folder in between)
