"""Task runners, which may run any language's tests: make and just."""

import re
from pathlib import Path

from ro.ecosystems.base import Ecosystem, read_manifest


def _detect_test_command(root: Path) -> str:
    has_target = re.search(r"(?m)^test\s*:", read_manifest(root, "Makefile"))
    return "make test" if has_target else ""


ECOSYSTEM = Ecosystem(
    name="make",
    detect_test_command=_detect_test_command,
    task_files={"make": "makefile", "just": "justfile"},
)
