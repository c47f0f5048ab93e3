"""Makes an editable install import from a copy of the project."""

import os
import sys


def redirect(project: str, copy: str) -> None:
    """Point every import path that leads into `project` at the same place in `copy`."""
    inside_project = project + os.sep
    # The copy and the interpreter may themselves lie in the project.
    staying = [os.path.dirname(copy) + os.sep]
    for prefix in (sys.prefix, sys.base_prefix):
        installation = os.path.realpath(prefix) + os.sep
        if installation.startswith(inside_project):
            staying.append(installation)

    def move_into_copy(path: str) -> str:
        if not os.path.isabs(path):
            return path
        real = os.path.realpath(path) + os.sep
        if not real.startswith(inside_project):
            return path
        if real.startswith(tuple(staying)) or "site-packages" in real:
            return path
        return copy + real[len(project) : -1]

    sys.path[:] = map(move_into_copy, sys.path)
    tables = [getattr(finder, "_redirections", {}) for finder in sys.meta_path]  # hatch and pdm
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            tables += [getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})]
    for table in tables:
        for name, place in table.items():
            if isinstance(place, str):
                table[name] = move_into_copy(place)
            else:
                table[name] = [move_into_copy(path) for path in place]


def add_overlay_packages(copy: str) -> None:
    """Let the user's own Python see what was installed for the copy, in an overlay of it."""
    overlay = os.path.join(copy, ".venv")
    try:
        with open(os.path.join(overlay, "ro-original"), "rb") as mark:
            original = os.fsdecode(mark.read())
    except OSError:
        return
    version = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    packages = os.path.join(overlay, "lib", version, "site-packages")
    if original == os.path.realpath(sys.prefix) and packages not in sys.path:
        others = [index for index, path in enumerate(sys.path) if path.endswith("-packages")]
        sys.path.insert(min(others, default=len(sys.path)), packages)
