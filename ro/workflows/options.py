"""The options of steps. Each is a `Setting`, whose key names it in a flow file and as a flag."""

from collections.abc import Mapping
from typing import Any, TypeVar

from ro.config.setting_types import Setting, parse_switch, parse_text

T = TypeVar("T")

# Options by their keys, unparsed. They stay plain JSON, so that a run's request can hold them.
WrittenOptions = Mapping[str, object]

SWAP = Setting(
    "swap", False, parse_switch, "Swap the builder's family with the tester's and the attacker's."
)
EDIT_TESTS = Setting(
    "edit-tests", False, parse_switch, "Accept changes to existing tests without a ruling."
)
ALLOW_OLD_FAILURES = Setting(
    "allow-old-failures", False, parse_switch, "Excuse the tests that failed before the run."
)
FOCUS = Setting("focus", "", parse_text, "What reviewers and attackers should look at most.")
WHOLE_FLOW_OPTIONS: tuple[Setting[Any], ...] = (SWAP, EDIT_TESTS, ALLOW_OLD_FAILURES)

OPTION_ALIASES = {"stress-rounds": "rounds"}


class FlowOptions:
    """The options of one step, or of a whole flow. `options[OPTION]` is its parsed value."""

    def __init__(self, written: WrittenOptions) -> None:
        self._written = written

    def __getitem__(self, option: Setting[T]) -> T:
        if option.key in self._written:
            return option.parse(self._written[option.key])
        return option.default
