"""The settings for choosing plugins."""

from ro.config.setting import Setting, at_most, count

LOAD = Setting(
    "plugins.load", 3, count(0, 20), "Confident matches that a task loads at most.", narrows=at_most
)
OFFER = Setting(
    "plugins.offer",
    5,
    count(0, 50),
    "Plausible matches that a task is offered at most.",
    narrows=at_most,
)
BUDGET = Setting(
    "plugins.budget",
    49152,
    count(1024, 2**20),
    "Bytes for the loaded plugins' text.",
    narrows=at_most,
)
