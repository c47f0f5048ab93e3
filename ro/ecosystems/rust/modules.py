"""Tells the files of modules that are compiled for tests alone."""

from pathlib import PurePosixPath

from ro.ecosystems.base import ReadPath
from ro.ecosystems.rust import inline_tests


def is_test_only(path: str, read: ReadPath) -> bool:
    """Whether a file's module, or one around it, is declared with `#[cfg(test)]`."""
    module = PurePosixPath(path.removesuffix(".rs").removesuffix("/mod"))
    return any(
        each.name.encode() in inline_tests.list_test_modules(read(owner))
        for each in (module, *module.parents[:-1])
        for owner in _list_module_files(each.parent)
    )


def _list_module_files(folder: PurePosixPath) -> list[str]:
    """Return the files that can declare the modules in a folder."""
    return [f"{folder}.rs", *(str(folder / name) for name in ("mod.rs", "lib.rs", "main.rs"))]
