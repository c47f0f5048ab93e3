"""Grafts the runner's set-up in `package.json`, and the tests that Vitest finds in source files."""

import re
from fnmatch import fnmatchcase

from ro.ecosystems import sections
from ro.ecosystems.node import manifests

_RUNNER_KEYS = ("jest", "mocha", "ava", "tap", "c8", "nyc", "wireit", "config")
# Up to the brace that is indented as the `if` is.
_INLINE_TESTS = rb"(?ms)^([ \t]*)if ?\(import\.meta\.vitest\) ?\{(?:[^\n]*\}[ \t\r]*$|.*?^\1\})"


def graft_manifest(source: bytes, target: bytes) -> bytes:
    """Take all scripts of `source`, since a test command can reach any of them.

    A script that only `target` has stays, unless those would run it.
    """
    wanted = manifests.get_scripts(manifests.parse(source))
    present = manifests.get_scripts(manifests.parse(target))
    words = {word for script in wanted.values() for word in manifests.split_words(script)}
    names = [*wanted, *(name for name in present if _is_reached(name, wanted, words))]
    keys = [["scripts", name] for name in dict.fromkeys(names)]
    grafted = sections.graft_json(*keys, *([key] for key in _RUNNER_KEYS))(source, target)
    if grafted != target and manifests.parse(grafted) == manifests.parse(source):
        return source  # as it was laid out, for a test script that checks the layout
    return grafted


def graft_inline_tests(source: bytes, target: bytes) -> bytes:
    wanted = _find_inline_tests(source)
    if wanted == _find_inline_tests(target):
        return target
    return b"\n".join([re.sub(_INLINE_TESTS, b"", target).rstrip(), *wanted, b""])


def _is_reached(name: str, scripts: dict[str, str], words: set[str]) -> bool:
    """Whether a new script runs by its name alone: as a hook, or by a pattern such as `test:*`."""
    hooked = re.sub("^(pre|post)", "", name)
    if hooked == "test" or hooked in scripts:
        return True
    if any(re.fullmatch(r"/.+/", word) and word.strip("/^$.*") in name for word in words):
        return True
    return any(":" in word and fnmatchcase(name, word.removeprefix("npm:")) for word in words)


def _find_inline_tests(content: bytes) -> list[bytes]:
    if b"import.meta.vitest" not in content:
        return []
    return [block[0] for block in re.finditer(_INLINE_TESTS, content)]
