"""Finds the files that a runner's configuration loads around the tests."""

import os
import re
from functools import lru_cache

SETTINGS = (
    *("setupFiles", "setupFilesAfterEnv", "globalSetup", "globalTeardown"),
    *("testEnvironment", "testRunner", "testSequencer", "testResultsProcessor"),
    "snapshotSerializers",
)
# A list, or a value up to the next setting.
_SETTING = rf"""\b(?:{"|".join(SETTINGS)})["']?\s*[:=]\s*(\[[^\]]*|(?:\([^)]*\)?|[^,\n(])*)"""
_QUOTED_PATH = r"""["'`]([^"'`\n]*)["'`]"""
_ROOT = r"^(<rootDir>|\$\{.*\})?/"
_SUFFIX = r"(/index)?(\.[cm]?[jt]sx?)?$"


def names_file(config_path: str, config: bytes, path: str) -> bool:
    """Whether a configuration loads this file. The runner's root may be anywhere in the package."""
    folder = os.path.dirname(config_path)
    module = _strip_suffix(path)
    names = _list_named_modules(config)
    if any(os.path.normpath(os.path.join(folder, name)) == module for name in names):
        return True
    package = re.sub(r"(^|/)\.?configs?$", "", folder)
    is_in_package = path.startswith(os.path.join(package, ""))
    return is_in_package and any(f"/{module}".endswith(f"/{name}") for name in names)


@lru_cache(maxsize=1024)  # it is asked for each changed file
def _list_named_modules(config: bytes) -> list[str]:
    values = re.findall(_SETTING, config.decode(errors="replace"))
    names = [name for value in values for name in re.findall(_QUOTED_PATH, value)]
    # A bare word is a package, such as `node`.
    paths = [re.sub(_ROOT, "", name) for name in names if "/" in name or "." in name]
    return [_strip_suffix(os.path.normpath(path)) for path in paths]


def _strip_suffix(path: str) -> str:
    return re.sub(_SUFFIX, "", path)
