"""Makes each of a chat's turns a run that `ro undo` can take back."""

from pathlib import Path

from ro import paths
from ro.gate import activity
from ro.gate.activity import ToolUse
from ro.runs import chat_spans
from ro.runs.caller import Caller
from ro.runs.chat_spans import ChatSpan


def begin(caller: Caller, root: Path, title: str, transcript: str) -> None:
    """Open the turn's span. One that was interrupted, or ended at a limit, is closed first."""
    from ro.runs import chat_runs

    end(caller, root, is_at_stop=False)
    if not paths.contains_home(root):
        chat_spans.save(ChatSpan(chat_runs.take_start(root), caller, title, transcript))


def end(caller: Caller, root: Path, is_at_stop: bool = True) -> None:
    assert caller.chat
    for span in chat_spans.list_open(root, caller.chat):
        own = activity.read_tool_uses(caller.chat, span.start.at)
        if not own:
            chat_spans.mark_idle(span)
            continue
        from ro.runs import chat_runs  # most stops need no snapshot code

        others = activity.read_other_chats(caller.chat, span.start.at)
        chat_runs.close(span, _list_edited(root, own), _list_edited(root, others), is_at_stop)


def _list_edited(root: Path, uses: list[ToolUse]) -> set[str]:
    inside = [path for use in uses for path in use.edited if path.startswith(f"{root}/")]
    return {path.removeprefix(f"{root}/") for path in inside}
