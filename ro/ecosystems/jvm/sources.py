"""Finds the file in which a test class is written, and the tests in it."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ro.ecosystems.base import read_manifest

_TEST_METHOD = r"@(?:[\w.]+\.)?Test\b[^{;]{0,400}?\b(?:void|fun)\s+(\w+|`[^`\n]+`)"


class ClassFinder:
    def __init__(self, root: Path, sources: Sequence[str]) -> None:
        self._root = root
        self._sources = sources

    def find_file(self, module: str, class_name: str) -> str:
        """Return a class's file from the project's root, or "" if that is not clear."""
        outer = class_name.partition("$")[0]
        candidates = self._by_stem.get(outer.rpartition(".")[2], [])
        in_package = f"/{outer.replace('.', '/')}."
        in_module = os.path.join(module, "src/")
        candidates = [path for path in candidates if path.startswith(in_module)] or candidates
        candidates = [path for path in candidates if in_package in f"/{path}"] or candidates
        return candidates[0] if len(candidates) == 1 else ""

    def list_tests(self, path: str) -> list[str]:
        """Return the plain test methods of a file, or none if some may not run under that name."""
        text = read_manifest(self._root, path)
        if re.search(r"@(Nested|Ignore|Disabled|DisplayName|Parameters|Tag|Category)", text):
            return []
        code = re.sub(r"(?s)/\*.*?(\*/|\Z)|//[^\n]*", "", text)
        return [name.strip("`") for name in re.findall(_TEST_METHOD, code)]

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._sources:
            paths[Path(path).stem].append(path)
        return paths
