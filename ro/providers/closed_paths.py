"""The paths that a host's own deny rules close to reading, whoever set them."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from ro.providers import claude_settings, codex_config, codex_permissions
from ro.providers.protocol import Refused


def matcher(root: Path, providers: Iterable[str]) -> Callable[[Path | str], bool]:
    """A test of an absolute path against the rules that hold for these providers in this project."""
    readers = {"codex": _of_codex, "claude": claude_settings.closed_patterns}
    patterns = []
    for name in readers.keys() & providers:
        with contextlib.suppress(Refused):  # that provider refuses the call, and says why
            patterns += readers[name](root)
    if not patterns:
        return lambda path: False
    import pathspec

    expressions = []
    for pattern in patterns:
        with contextlib.suppress(ValueError):  # no host can follow it either
            spec = pathspec.GitIgnoreSpec.from_lines([pattern])
            # A rule that closes a folder around the project comes with one that opens the project again.
            if not spec.match_file(str(root)):
                expressions += [rule.regex.pattern for rule in spec.patterns if rule.regex]
    # One expression for all, since a review asks about every file. It may name each group only once.
    closed = re.compile(re.sub(r"\(\?P<\w+>", "(?:", "|".join(expressions)) or "(?!)")
    return lambda path: bool(closed.search(str(path).lstrip("/")))


def _of_codex(root: Path) -> list[str]:
    patterns = []
    for name, access in codex_permissions.denied(codex_config.from_files(), root).items():
        top = str(root) if name == codex_permissions.PROJECT else os.path.expanduser(name)
        below = access if isinstance(access, dict) else ["."]
        patterns += [os.path.normpath(f"{top}/{part}") for part in below if top.startswith("/")]
    return patterns
