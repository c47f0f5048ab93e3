"""Makes an editable install import from a copy of the project.

This file is never imported by ro. Its source runs at start-up in the project's own Python, whatever
its version, so it imports nothing of ro's.
"""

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


def run_hidden_sitecustomize(own_folder: str) -> None:
    """Run the `sitecustomize` that ours hides by coming first on the path."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != own_folder])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))
