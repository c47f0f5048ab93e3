"""What every Python does as it starts in a copy of the project, or in a test run."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

from . import installed, redirect

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any

OBSERVED_MODULES = ("_pytest.config", "unittest.suite", "django.test.runner")


class RunnerWatcher:
    """An import hook that hooks into each test runner as it is loaded."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in OBSERVED_MODULES:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_observe(module: Any) -> None:
            execute(module)
            _observe(module)

        spec.loader.exec_module = execute_and_observe
        return spec


def start(project: str, copy: str, names: list[str]) -> None:
    """Have Python use the code in `copy`. `names` are those that the project is installed as."""
    if copy != project:
        redirect.redirect(project, copy)
        redirect.add_overlay_packages(copy)
    installed.prefer_sources(project, copy, names)
    is_watching = any(isinstance(finder, RunnerWatcher) for finder in sys.meta_path)
    if "RO_PYTHON_PLAN" in os.environ and not is_watching:
        sys.meta_path.insert(0, RunnerWatcher())


def run_hidden_sitecustomize(own_folder: str) -> None:
    """Run the `sitecustomize` that ours hides by coming earlier on the path."""
    later = sys.path[sys.path.index(own_folder) :] if own_folder in sys.path else []
    spec = PathFinder.find_spec("sitecustomize", [path for path in later if path != own_folder])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


def _observe(module: Any) -> None:
    if module.__name__ == "_pytest.config":
        from . import pytest_plugin

        pytest_plugin.observe(module)
    elif "RO_PYTHON_OUTERMOST" in os.environ and module.__name__ == "unittest.suite":
        from . import unittest_observer

        unittest_observer.observe(module)
    elif module.__name__ == "django.test.runner":
        from . import django_workers

        django_workers.send_failures_as_text(module)
