"""Other ways to write a review's command, and a finding's place and quote."""

import pytest

from ro.review import quotes
from tests.review.replies import BUGGY, finding, reply
from tests.support.fake import Turn


def test_a_chat_command_in_a_terminal_is_no_paid_task(world):
    codex = world.fake("codex")
    for words in (
        ["/ro:review", "main"],
        ["/ro:review main"],
        ["$ro:review", "main"],
        [":review", "main"],
    ):
        assert "Did you mean `ro review`?" in world.ro(*words).expect(2).err
    assert not codex.calls
    world.ro("--", "/ro:review", "is broken").expect()


def test_a_file_may_come_with_its_line(world):
    world.write("app.py", BUGGY)
    names = ("app.py#L2", "app.py#L1-L2", "app.py (line 2)", "app.py, lines 1-2", "app.py(2,5)")
    world.fake(
        "codex", Turn(reply(*(finding(f"Fault {at}", file=name) for at, name in enumerate(names))))
    )
    found = world.ro("review", "--json").expect(1).json["findings"]
    assert [(one["file"], one["verified"]) for one in found] == [("app.py", True)] * len(names)


@pytest.mark.parametrize("mark", ["#", "//", "///", " *", "--", ";;"])
def test_a_wrapped_comment_is_found(mark):
    text = f"x = 1\r\n  {mark} the lock is held \r\n  {mark} by the caller\r\n".encode()
    for quote in ("lock is held by the caller", f"{mark} the lock\n{mark} is held by the caller"):
        assert quotes.find_quote(text, quote, "+") == [(2, 3)]
    assert not quotes.find_quote(text, "the lock by the caller", "+")
