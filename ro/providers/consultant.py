"""What all consultants share: they get one prompt in an empty folder, and never learn where the project is."""

import contextlib
import json
import math
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ro import templates
from ro.providers.protocol import Call, Json, Outcome, Refused, Retry, paragraphs

AGENT = "ro-consultant"
MAX_ANSWER_BYTES = 2_000_000
TOO_LONG = f"The answer has more than {MAX_ANSWER_BYTES:,} bytes."


class Room(NamedTuple):
    folder: Path  # empty; its parent is private too, for files that the program needs
    prompt: str
    env: dict[str, str | None]


@contextlib.contextmanager
def room(call: Call, max_bytes: int) -> Iterator[Room]:
    text = prompt(call)
    if (size := len(text.encode())) > max_bytes:
        raise Refused(
            Outcome.CONTEXT,
            f"The prompt has {size:,} bytes, and only {max_bytes:,} are sure to arrive.",
        )
    with empty_folder(call.project) as folder:
        yield Room(folder, text, _environment(call))


@contextlib.contextmanager
def empty_folder(project: Path | None) -> Iterator[Path]:
    is_in_project = project and Path(tempfile.gettempdir()).resolve().is_relative_to(project)
    parent = "/tmp" if is_in_project else None
    with tempfile.TemporaryDirectory(
        prefix="ro-", dir=parent, ignore_cleanup_errors=True
    ) as private:
        folder = Path(private, "empty").resolve()
        folder.mkdir()
        yield folder


def prompt(call: Call) -> str:
    """The whole text that a consultant gets."""
    form = (
        templates.render("prompts/consultant_schema.md", schema=json.dumps(call.schema))
        if call.schema
        else ""
    )
    text = paragraphs(call.preamble(), call.prompt, call.closing, form)
    # A path as short as /app gives nothing away, and in code it is as likely a route.
    for path in _places(call):
        if len(path.parts) > 2:
            text = _mention(path).sub("<project>", text)
    return text.strip().encode(errors="replace").decode()


def role() -> str:
    return templates.render("prompts/consultant_role.md")


def give_up(outcome: Outcome, message: str) -> Retry:
    """A retry that never comes, so that the program is stopped now."""
    return Retry(outcome, message, math.inf)


def count(figures: Json, key: str) -> int:
    found = figures.get(key)
    return found if isinstance(found, int) else 0


def _environment(call: Call) -> dict[str, str | None]:
    """The changes to our environment. Search paths lose the project's entries; other variables go whole."""
    mentions = [_mention(path) for path in _places(call)]
    changes: dict[str, str | None] = {"OLDPWD": None}
    for name, value in {**os.environ, **call.env}.items():
        entries = (value or "").split(os.pathsep)
        kept = [
            entry for entry in entries if not any(mention.search(entry) for mention in mentions)
        ]
        if name.startswith("GIT_") or kept != entries:
            changes[name] = (
                (os.pathsep.join(kept) or None) if name.endswith(("PATH", "_DIRS")) else None
            )
    changes.pop("PWD", None)  # a child gets its own
    return changes


def _places(call: Call) -> list[Path]:
    """The project and its copy, longest first, also as the shell spells them through a link."""
    places = {call.cwd, call.project or call.cwd}
    shell = Path(os.environ.get("PWD", "/"))
    places |= {path for path in (shell, *shell.parents) if Path(os.path.realpath(path)) in places}
    # A consultant needs its home folder, so a project that holds it cannot be hidden.
    hidden = (
        path for path in places if path.is_absolute() and not Path.home().is_relative_to(path)
    )
    return sorted(hidden, key=lambda path: -len(str(path)))


def _mention(path: Path) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(str(path))}(?![\w-]|\.\w)")
