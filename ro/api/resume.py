"""Prepares the run that continues another."""

from pathlib import Path
from typing import NamedTuple

from ro import masking, templates
from ro.api import runs, tasks
from ro.config.layers import Config, Flags
from ro.config.setting_types import Setting
from ro.config.settings import REVIEW_MAX_CALLS, WORKFLOW_MAX_CALLS
from ro.errors import RoError
from ro.review.result import ReviewResult
from ro.runs import records, typed_secrets
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.runs.requests import ApplyPatchRequest, TaskRequest, WorkflowRequest
from ro.workflows.result import read_workflow_result


class TaskAdditions(NamedTuple):
    """What the command line adds to a task that goes on."""

    images: tuple[str, ...] = ()
    extra_folders: tuple[str, ...] = ()
    commit: bool = False


NO_ADDITIONS = TaskAdditions()


def find_folder(parent: RunRecord) -> Path:
    """Return the folder whose settings will hold: a task's own, and else the current one."""
    if isinstance(parent.request, TaskRequest):
        return parent.project / parent.request.folder
    return Path.cwd()


def find_parent(root: Path, caller: Caller, run_id: str | None, has_follow_up: bool) -> RunRecord:
    """Return the run to continue from, or raise RoError if it cannot be continued now."""
    default = records.TASKS if has_follow_up else records.RESUMABLE
    named = runs.find(root, caller, run_id, default)
    if named.kind == "chat":
        raise RoError(f"Run {named.id} records what a chat changed, so go on in that chat.")
    parent = named if named.kind in ("task", "undo") else _last_resumption(named)
    if parent.ended is None:
        raise RoError(f"Run {parent.id} is still going. Wait for it: ro status {parent.id} --wait")
    if not parent.project.is_dir():
        raise RoError(f"Run {parent.id} belongs to {parent.project}, which no longer exists.")
    return parent


def call_limit_setting(parent: RunRecord) -> Setting[int]:
    """Return the setting that --max-calls stands for in this kind of run."""
    return WORKFLOW_MAX_CALLS if parent.kind == "workflow" else REVIEW_MAX_CALLS


def inherited_flags(parent: RunRecord, has_new_verify: bool = False) -> Flags:
    """Return the flags that the parent had, which the new command line adds to."""
    masking.watch_project(parent.project)
    return parent.flags if has_new_verify else typed_secrets.restore_flags(parent)


def prepare(
    parent: RunRecord,
    config: Config,
    words: str = "",
    piped: str = "",
    *,
    background: bool = False,
    added: TaskAdditions = NO_ADDITIONS,
) -> NewRun:
    """Return the run that goes on from `parent`.

    For a task, the words and the piped input are a follow-up, and for a workflow the words steer
    it. Any other run takes words only to get back a secret that was typed for it.
    """
    if isinstance(parent.request, TaskRequest):
        task = parent.request._replace(
            words=words,
            piped=piped,
            unproved_changes=False,
            is_attended=False,
            images=added.images,
            extra_folders=added.extra_folders,
            commit=parent.request.commit or added.commit,
        )
        if words or piped:
            return tasks.prepare(config, task, parent=parent, background=background)
        _require_unfinished(parent)
        task = task._replace(
            words=templates.render("prompts/carry_on.md"),
            unproved_changes=parent.request.unproved_changes or _may_have_changed_files(parent),
        )
        new_run = tasks.prepare(config, task, parent=parent, background=background)
        return new_run._replace(title=parent.title)
    if added != NO_ADDITIONS:
        raise RoError(f"--image, --add-dir and --commit are for a task. {parent.id} is not one.")
    if words and isinstance(parent.request, WorkflowRequest):
        return _steer_workflow(parent, config, words)
    if parent.kind == "undo" or (words and not typed_secrets.had_any(parent)):
        raise RoError(
            f"Run {parent.id} is of kind `{parent.kind}`, which takes no follow-up. "
            "Give the id of a task or a workflow."
        )
    _require_unfinished(parent)
    return NewRun(parent.title, typed_secrets.restore_request(parent, words), config, parent)


def _steer_workflow(parent: RunRecord, config: Config, words: str) -> NewRun:
    """Continue a workflow with more words or, if it has finished, start it again on its result."""
    from ro.workflows import journal, steering  # they bring all of the workflows' code

    request = typed_secrets.restore_request(parent, words)
    assert isinstance(request, WorkflowRequest)
    if typed_secrets.had_any(parent) and words in typed_secrets.typed_text(request, parent.flags):
        _require_unfinished(parent)
        return NewRun(parent.title, request, config, parent)
    result = read_workflow_result(parent)
    if not (result and result.finished):
        steered = steering.add(request, words, journal.find_last_position(parent))
        return NewRun(parent.title, steered, config, parent)
    if result.files and not (result.applied or _is_applied_later(parent)):
        raise RoError(
            f"Run {parent.id} took all its steps, and its work is not in the project. "
            f"`ro flow apply {parent.id}` applies it; then this goes on from there."
        )
    is_unproved = parent.exit_code != 0 and not parent.undone
    return NewRun(parent.title, steering.restart(request, words, result, is_unproved), config)


def _is_applied_later(workflow: RunRecord) -> bool:
    """Whether `ro flow apply` has brought one of its patches into the project."""
    where = "kind = ? AND exit_code = 0 AND number > ?"
    requests = [each.request for each in records.select(where, ("workflow", workflow.number))]
    return any(
        isinstance(each, ApplyPatchRequest) and each.source == workflow.id for each in requests
    )


def _last_resumption(record: RunRecord) -> RunRecord:
    """Follow a run's resumptions, so that an earlier id does not pay again for finished steps."""
    while later := records.select("parent = ? AND kind = ?", (record.id, record.kind), 1):
        record = later[0]
    return record


def _may_have_changed_files(task: RunRecord) -> bool:
    has_died = task.before and not task.after
    return bool(has_died or task.changed or task.edited_files())


def _require_unfinished(record: RunRecord) -> None:
    if record.exit_code == 0:
        message = f"Run {record.id} has nothing left to do."
        if record.kind == "task":
            message += f' Add a follow-up: ro resume {record.id} "..."'
        raise RoError(message)
    workflow = read_workflow_result(record)
    if workflow and workflow.finished:
        advice = f'Say what to do about it: ro resume {record.id} "..."'
        if workflow.patches and not workflow.applied:
            advice = f"`ro flow apply {record.id}` applies its patch."
        raise RoError(
            f"Run {record.id} took all its steps, and would end the same way again.\n{advice}"
        )
    review = record.details_as(ReviewResult) if record.kind == "review" else None
    follow_up = review.follow_up if review else None
    if follow_up and follow_up.fix and follow_up.finished:
        raise RoError(f"Run {record.id} took all its steps. `ro review --fix` starts from here.")
