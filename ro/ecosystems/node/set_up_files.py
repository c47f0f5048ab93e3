"""Finds the files that a runner's configuration loads around the tests."""

import os
import re

SETTINGS = (
    *("setupFiles", "setupFilesAfterEnv", "globalSetup", "globalTeardown"),
    *("testEnvironment", "testRunner", "testSequencer", "testResultsProcessor"),
    "snapshotSerializers",
)
# A list, or a value up to the next setting.
_SETTING = rf"""\b(?:{"|".join(SETTINGS)})["']?\s*[:=]\s*(\[[^\]]*|(?:\([^)]*\)?|[^,\n(])*)"""
_QUOTED_PATH = r"""["'`]([^"'`\n]*)["'`]"""
_SUFFIX = r"(/index)?(\.[cm]?[jt]sx?)?$"


def names_file(config_path: str, config: bytes, path: str) -> bool:
    """Whether a configuration loads this file. It may lie in any root that the runner is given."""
    values = re.findall(_SETTING, config.decode(errors="replace"))
    names = [name for value in values for name in re.findall(_QUOTED_PATH, value)]
    # A bare word is a package, such as `node`.
    paths = [name for name in names if "/" in name or "." in name]
    return any(_may_lead_to(os.path.dirname(config_path), name, path) for name in paths)


def _may_lead_to(folder: str, name: str, path: str) -> bool:
    relative = re.sub(r"^(<rootDir>|\$\{.*\})?/", "", name)
    wanted = _strip_suffix(os.path.normpath(os.path.join(folder, relative)))
    if _strip_suffix(path) == wanted:
        return True
    is_in_package = f"/{path}".startswith(f"/{folder.removesuffix('config')}".rstrip("/") + "/")
    ending = _strip_suffix(os.path.normpath(relative))
    return is_in_package and _strip_suffix(f"/{path}").endswith(f"/{ending}")


def _strip_suffix(path: str) -> str:
    return re.sub(_SUFFIX, "", path)
