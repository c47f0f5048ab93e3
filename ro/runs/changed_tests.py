"""The record of a test that an agent's work has changed, as `--json` shows it."""

from typing import NamedTuple

ALLOWED = "allowed"
REFUSED = "refused"
NOT_ASKED = "skipped"
_RULINGS = {
    ALLOWED: "the task calls for that.",
    REFUSED: "the task does not call for that.",
    NOT_ASKED: "--edit-tests allows that.",
}


class ChangedTest(NamedTuple):
    """One of the original tests, which the work no longer answers to."""

    test: str
    why: str  # it "fails" on the new code, or is "gone"
    ruling: str = NOT_ASKED
    reason: str = ""

    def describe(self) -> str:
        fault = "it is gone or skipped" if self.why == "gone" else "as it was written, it now fails"
        return f"{fault}, and {_RULINGS[self.ruling]} {self.reason}".strip()
