"""What all consultants share.

A consultant gets one prompt in an empty folder, and never learns where the project is.
"""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ro import templates
from ro.providers.protocol import Call, Outcome, Refused, paragraphs

AGENT = "ro-consultant"
MAX_ANSWER_BYTES = 2_000_000
TOO_LONG = f"The answer has more than {MAX_ANSWER_BYTES:,} bytes."
MAX_LOG_CHARS = 4000  # what a reader looks at of one line of a log, and keeps of all of them


class Consultation(NamedTuple):
    """What a consultant is started with."""

    folder: Path  # empty; its parent is private too, for files that the program needs
    prompt: str
    env: dict[str, str | None]


@contextlib.contextmanager
def prepare(call: Call, max_bytes: int) -> Iterator[Consultation]:
    """Make a call's folder, prompt and environment. Refuses a prompt above `max_bytes`."""
    text = build_prompt(call)
    size = len(text.encode())
    if size > max_bytes:
        message = f"The prompt has {size:,} bytes, and only {max_bytes:,} are sure to arrive."
        raise Refused(Outcome.CONTEXT, message)
    with empty_folder(call.project) as folder:
        yield Consultation(folder, text, _hide_project_in_environment(call))


@contextlib.contextmanager
def empty_folder(project: Path | None) -> Iterator[Path]:
    """Make a temporary folder outside the project, in a private parent."""
    parent = None
    if project and Path(tempfile.gettempdir()).resolve().is_relative_to(project):
        parent = "/tmp"
    with tempfile.TemporaryDirectory(prefix="ro-", dir=parent, ignore_cleanup_errors=True) as top:
        folder = Path(top, "empty").resolve()
        folder.mkdir()
        yield folder


def build_prompt(call: Call) -> str:
    """Build the whole text that a consultant gets."""
    answer_form = ""
    if call.schema:
        schema = json.dumps(call.schema)
        answer_form = templates.render("prompts/consultant_schema.md", schema=schema)
    text = paragraphs(call.preamble(), call.prompt, call.closing, answer_form)
    for path in _paths_to_hide(call):
        # A path as short as /app gives nothing away, and in code it is as likely a route.
        if len(path.parts) > 2:
            text = _mention_pattern(path).sub("<project>", text)
    return text.strip().encode(errors="replace").decode()


def render_role() -> str:
    return templates.render("prompts/consultant_role.md")


def is_too_long(answer: str) -> bool:
    return len(answer.encode(errors="replace")) > MAX_ANSWER_BYTES


def decode_log_line(line: bytes) -> str:
    return line[:MAX_LOG_CHARS].decode(errors="replace")


def append_to_log(log: str, line: str) -> str:
    """Add a line to the end of a log, which is kept to explain a failure."""
    return f"{log}\n{line}"[-MAX_LOG_CHARS:]


def _hide_project_in_environment(call: Call) -> dict[str, str | None]:
    """The changes to our environment that take the project out of it.

    Search paths lose the project's entries. Other variables that name it go whole, as do git's.
    """
    mentions = [_mention_pattern(path) for path in _paths_to_hide(call)]

    def names_project(entry: str) -> bool:
        return any(mention.search(entry) for mention in mentions)

    changes: dict[str, str | None] = {"OLDPWD": None}
    for name, value in {**os.environ, **call.env}.items():
        entries = (value or "").split(os.pathsep)
        kept = [entry for entry in entries if not names_project(entry)]
        if kept == entries and not name.startswith("GIT_"):
            continue
        changes[name] = None
        if name.endswith(("PATH", "_DIRS")):
            changes[name] = os.pathsep.join(kept) or None
    changes.pop("PWD", None)  # a child gets its own
    return changes


def _paths_to_hide(call: Call) -> list[Path]:
    """The project and its copy, longest first, also as the shell spells them through a link."""
    real = {call.cwd, call.root}
    shell_folder = Path(os.environ.get("PWD", "/"))
    shell_paths = (shell_folder, *shell_folder.parents)
    linked = {path for path in shell_paths if Path(os.path.realpath(path)) in real}
    # A consultant needs its home folder, so a project that holds it cannot be hidden.
    hidden = [
        path
        for path in real | linked
        if path.is_absolute() and not Path.home().is_relative_to(path)
    ]
    return sorted(hidden, key=lambda path: len(str(path)), reverse=True)


def _mention_pattern(path: Path) -> re.Pattern[str]:
    """A pattern for this path that does not match the start of a neighbour's longer name."""
    return re.compile(rf"{re.escape(str(path))}(?![\w-]|\.\w)")
