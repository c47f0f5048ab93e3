"""For the module of a built-in workflow's command."""

from collections.abc import Callable
from functools import cache


def when_called(name: str) -> Callable[[str], object]:
    """The module's `__getattr__`. It reads the flow file only for `command`, so `ro --help` reads none."""

    @cache
    def attribute(wanted: str) -> object:
        if wanted != "command":
            raise AttributeError(wanted)
        from ro.cli import flow_command
        from ro.workflows import flow
        from ro.workspace import project

        return flow_command.for_flow(flow.find(name, project.find_root()))

    return attribute
