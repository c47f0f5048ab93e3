"""What steers Python's test runners, in settings and in code."""

import re

from ro.ecosystems import sections

RUNNER_FILES = (
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    ".coveragerc",
    "tox.ini",
    "tox.toml",
    "noxfile.py",
    "manage.py",
    "runtests.py",
    "sitecustomize.py",
    "usercustomize.py",
    "entry_points.txt",  # pytest loads the plugins of any package on the path
)
# `python -m` looks in the current folder first.
RUNNER_STAND_INS = tuple(
    f"{module}{ending}"
    for module in ("pytest", "_pytest", "pluggy", "unittest")
    for ending in (".py", "/*")
)

_SECTION_START = r"(?m)^(?=\[)"
_RUNNER_SECTION = r"\[(tool:pytest|pytest|coverage:.*|tox:tox|testenv\b.*)\]"
_RUNNER_OPTION = r"(?m)^pytest11\s*[=:].*\n?(?:[ \t].*\n?)*"

_IMPORTED_NAME = r"\bimport[ \t]+(?:\([^)]{0,1000}?|.{0,200}?)\b(?P<imported>\w+)\b"
_ASSIGNMENT = r"(?:\.\w+)+[ \t]*=(?!=)"
_PATCHES = "|".join(
    (
        rf"(?m)^\w+{_ASSIGNMENT}",
        # Within reach of an import, so that the time stays linear.
        rf"{_IMPORTED_NAME}(?s:.{{0,20000}}?)(?:^|[;:])[ \t]*(?P=imported){_ASSIGNMENT}",
        r"(?<![.\w])(?:setattr|delattr|exec|__import__)\(",
        r"\bsys\.(?:modules\s*(?:\[|\.(?:update|setdefault|pop))|meta_path|settrace)",
        r"(?:\.__dict__|\bvars\(\w+\))(?:\[.{0,200}\][ \t]*=(?!=)|\.update)",
        r"\bpatch\b(?s:.{0,300}?)\.(?:start|__enter__)\(\)",
        r"\b(?:MonkeyPatch\(\)|pytest_plugins|load_tests|atexit|os\._exit)",
        r"""\bscope\s*=\s*["'](?:session|package)""",
    )
)
STEERING_CODE = {
    "test*.py": _PATCHES,
    "*_test.py": _PATCHES,
    # pytest puts a test's folder first on the path, so any other module can hide the project's.
    "*.py": r"(?m)^(?:def|class|import|from|[\w.]+ *=)",
}


def graft_setup_cfg(source: bytes, target: bytes) -> bytes:
    """Take the sections of pytest, coverage and tox, and the entry points of pytest's plugins."""
    source_text, target_text = (_decode(data) for data in (source, target))
    if re.findall(_RUNNER_OPTION, source_text) != re.findall(_RUNNER_OPTION, target_text):
        return source
    wanted, _ = _split_sections(source_text)
    own, others = _split_sections(target_text)
    if wanted == own:
        return target
    return ("\n\n".join([*others, *wanted]) + "\n").encode(errors="surrogateescape")


RUNNER_SECTIONS = {
    "setup.cfg": graft_setup_cfg,
    "pyproject.toml": sections.graft_toml(
        ["tool", "pytest"],
        ["tool", "coverage"],
        ["tool", "tox"],
        ["project", "entry-points", "pytest11"],
        ["tool", "poetry", "plugins", "pytest11"],
        ["tool", "pdm", "scripts", "test"],
        ["tool", "poe", "tasks", "test"],
        ["tool", "taskipy", "tasks", "test"],
        ["tool", "hatch", "envs", "default", "scripts", "test"],
    ),
}


def _decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n")


def _split_sections(text: str) -> tuple[list[str], list[str]]:
    """Return the runner's sections, and the others."""
    parts = [part.rstrip() for part in re.split(_SECTION_START, text) if part.strip()]
    others = [part for part in parts if not re.match(_RUNNER_SECTION, part)]
    return [part for part in parts if re.match(_RUNNER_SECTION, part)], others
