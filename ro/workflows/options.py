"""The options of steps. Each is a `Setting`, whose key is its name in a flow file and on the command line."""

from collections.abc import Mapping
from typing import Any, TypeVar

from ro.config.setting_types import Setting, parse_switch, parse_text

T = TypeVar("T")

SWAP = Setting(
    "swap", False, parse_switch, "Swap the builder's family with the tester's and the attacker's."
)
EDIT_TESTS = Setting(
    "edit-tests", False, parse_switch, "Let builders change existing tests and the runner's config."
)
ALLOW_OLD_FAILURES = Setting(
    "allow-old-failures", False, parse_switch, "Excuse the tests that failed before the run."
)
FOCUS = Setting("focus", "", parse_text, "What reviewers and attackers should look at most.")
OF_WHOLE_FLOW: tuple[Setting[Any], ...] = (SWAP, EDIT_TESTS, ALLOW_OLD_FAILURES)

SECOND_NAMES = {"stress-rounds": "rounds"}


class Options:
    """`options[OPTION]` is its value. What is written stays plain JSON, so that a run's request can hold it."""

    def __init__(self, written: Mapping[str, object]) -> None:
        self.written = written

    def __getitem__(self, option: Setting[T]) -> T:
        return (
            option.parse(self.written[option.key]) if option.key in self.written else option.default
        )
