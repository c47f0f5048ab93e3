"""Task runners and build systems, which may run any language's tests."""

import re
from pathlib import Path

from ro.ecosystems.base import Ecosystem, read_manifest

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def _detect_test_command(root: Path) -> str:
    text = "\n".join(read_manifest(root, name) for name in MAKEFILES)
    has_target = re.search(r"(?m)^test\s*:(?!=)", text)
    return "make test" if has_target else ""


ECOSYSTEM = Ecosystem(
    name="make",
    detect_test_command=_detect_test_command,
    runner_files=(*MAKEFILES, "*.mk", "[Jj]ustfile", "CMakeLists.txt", "meson.build"),
    build_files=("Makefile.am", "BUILD", "BUILD.bazel"),
    load_errors=(r":\d+:\d+: (fatal )?error: ", "undefined reference to", "No rule to make target"),
)
