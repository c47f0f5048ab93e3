"""Makes an editable install import from a copy of the project.

This file runs at start-up in the project's own Python, whatever its version, so it imports nothing of ro's.
"""

import os
import sys


def redirect(project: str, copy: str) -> None:
    installed = tuple(os.path.realpath(prefix) + os.sep for prefix in (sys.prefix, sys.base_prefix))
    staying = (
        os.path.dirname(copy) + os.sep,
        *(path for path in installed if path.startswith(project + os.sep)),
    )

    def moved(path: str) -> str:
        real = os.path.realpath(path) + os.sep if os.path.isabs(path) else ""
        if (
            not real.startswith(project + os.sep)
            or real.startswith(staying)
            or "site-packages" in real
        ):
            return path
        return copy + real[len(project) : -1]

    sys.path[:] = map(moved, sys.path)
    tables = [getattr(finder, "_redirections", {}) for finder in sys.meta_path]  # hatch and pdm
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            tables += [getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})]
    for table in tables:
        for name, place in table.items():
            table[name] = moved(place) if isinstance(place, str) else list(map(moved, place))


def run_hidden_sitecustomize(own_folder: str) -> None:
    """Ours comes first on the path, so the one that it hides has to be run from here."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != own_folder])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))
