import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ro import secrets, templates
from ro.cli import launch, run_options, task_command
from ro.cli.options import Json
from ro.cli.run_options import (
    Access,
    Background,
    Effort,
    Model,
    Provider,
    Retries,
    Timeout,
    Verify,
    Wait,
)
from ro.config.keys import review, workflows
from ro.errors import RoError
from ro.runs import lifecycle, records, typed_secrets
from ro.runs.records import RunRecord
from ro.tasks.prompt import Task
from ro.workspace import project

GROUP = "Any run"
ID_LENGTH = 8
SURE_PREFIX = 4  # a shorter one often fits some run by chance


def command(
    words: Annotated[
        list[str] | None, Argument(metavar="[ID] [FOLLOW-UP]", help="By default the latest run.")
    ] = None,
    provider: Provider = None,
    model: Model = None,
    effort: Effort = None,
    access: Access = None,
    verify: Verify = None,
    retries: Retries = None,
    timeout: Timeout = None,
    max_calls: Annotated[
        str | None,
        Option(
            "--max-calls",
            metavar="N",
            help="For a workflow, counting the calls so far; or a review.",
        ),
    ] = None,
    worker_timeout: Annotated[
        str | None,
        Option("--worker-timeout", metavar="TIME", help="For each of a workflow's agents."),
    ] = None,
    background: Background = False,
    wait: Wait = False,
    json: Json = False,
) -> int:
    """Continue a run, with the access, model and effort that it had.

    A task goes on in its own conversation. Any other run goes on after its last finished step.
    If what you typed for it held a secret, which is never stored, give those words again after its id.

    Example: ro resume "now add a test for it"
    """
    lifecycle.reap_dead_runs()
    parent, words = _which(project.find_root(), words or [])
    parent = parent if parent.kind in ("task", "undo") else _as_last_resumed(parent)
    if parent.ended is None:
        raise RoError(f"Run {parent.id} is still going. Wait for it: ro status {parent.id} --wait")
    if not parent.project.is_dir():
        raise RoError(f"Run {parent.id} belongs to {parent.project}, which no longer exists.")
    secrets.watch(parent.project)
    flags = typed_secrets.flags(parent) if verify is None else parent.request["flags"]
    given: dict[str, object] = {
        "access": access,
        "verify": verify,
        "retries": retries,
        "timeout": timeout,
    }
    calls = workflows.MAX_CALLS if parent.kind == "workflow" else review.MAX_CALLS
    given |= {calls.key: max_calls, workflows.WORKER_TIMEOUT.key: worker_timeout}
    config = run_options.configure(provider, model, effort, given, parent.project, flags)
    config, request, title = run_options.trusted(config), parent.request, parent.title
    if parent.kind == "task":
        wanted = task_command.with_input(Task(**request["task"]), words)
        title = wanted.words or wanted.piped
        carries_on = not title
        if carries_on:
            _require_unfinished(parent)
            title, wanted = (
                parent.title,
                wanted._replace(words=templates.render("prompts/carry_on.md")),
            )
        task_command.check(config, wanted, thorough=background)
        request = {"task": wanted._asdict(), "follows": parent.id}
        request["unproved_changes"] = carries_on and _left_changes(parent)
    elif parent.kind == "undo" or (words and not typed_secrets.were_in(parent)):
        raise RoError(
            f"Run {parent.id} is of kind `{parent.kind}`, which takes no follow-up. Give the id of a task."
        )
    else:
        _require_unfinished(parent)
        request = typed_secrets.restored(parent, " ".join(words))
    return launch.start(
        parent.kind,
        title,
        config,
        request,
        json=json,
        background=background,
        wait=wait,
        parent=parent,
    )


def begins_with_id(root: Path, words: list[str]) -> bool:
    """`6`, `404`, `add` and `e2e` are hexadecimal too, yet more often begin a sentence than an id."""
    if not words or not re.fullmatch("[0-9a-f]{1,8}", words[0].lower()):
        return False
    first, *rest = words
    is_known = bool(records.matching(root, first))
    is_set_apart = len(rest) == 1 and (rest[0] == "-" or len(rest[0].split()) > 1)
    if not rest or is_set_apart:
        return is_known or not first.isalpha()
    is_mixed = not (first.isalpha() or first.isdigit())
    if len(first) >= SURE_PREFIX:
        return (
            is_known or is_mixed or len(first) == ID_LENGTH
        )  # a mistyped id must not reach another run
    if is_known and is_mixed and len(rest) > 1:
        raise RoError(
            f"`{first}` may be an id or a word. Quote the follow-up, with `{first}` or after it."
        )
    return is_known and is_mixed


def is_long_id(root: Path, word: str) -> bool:
    return len(word) >= SURE_PREFIX and bool(records.matching(root, word))


def _which(root: Path, words: list[str]) -> tuple[RunRecord, list[str]]:
    """The run that is meant, and the follow-up."""
    if begins_with_id(root, words):
        return records.find(root, words[0]), words[1:]
    if words:
        return records.find(root, None, "kind = 'task'", "task"), words
    return records.find(root, None, "kind != 'undo'"), words


def _left_changes(task: RunRecord) -> bool:
    """Whether an unfinished task may have changed files. Its check must then pass, even if no more is done."""
    died = task.before and not task.after
    return bool(died or task.changed or task.edited_files() or task.request.get("unproved_changes"))


def _as_last_resumed(record: RunRecord) -> RunRecord:
    """An earlier id must not pay again for the steps that were finished since."""
    while later := records.select("parent = ? AND kind = ?", (record.id, record.kind), 1):
        record = later[0]
    return record


def _require_unfinished(record: RunRecord) -> None:
    if record.exit_code == 0:
        advice = f' Add a follow-up: ro resume {record.id} "..."' if record.kind == "task" else ""
        raise RoError(f"Run {record.id} has nothing left to do.{advice}")
    if record.kind == "workflow" and record.details.get("finished"):
        is_kept = record.details["patches"] and not record.details["applied"]
        advice = (
            f"`ro flow apply {record.id}` applies its patch."
            if is_kept
            else "Start a new run for what is open."
        )
        raise RoError(
            f"Run {record.id} took all its steps, and would end the same way again.\n{advice}"
        )
