"""Every setting, one module for each area."""

import os
from functools import cache
from importlib import import_module
from typing import Any

from ro.config.setting import Setting


@cache
def every() -> dict[str, Setting[Any]]:
    """The settings by key: each module's `Setting` constants, and the values of its dicts of them."""
    settings: dict[str, Setting[Any]] = {}
    for file in sorted(os.listdir(__path__[0])):
        if file.endswith(".py") and not file.startswith("_"):
            for constant in vars(import_module(f"{__name__}.{file[:-3]}")).values():
                members = constant.values() if isinstance(constant, dict) else [constant]
                settings |= {
                    member.key: member for member in members if isinstance(member, Setting)
                }
    return settings
