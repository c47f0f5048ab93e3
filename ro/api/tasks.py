"""Prepares and previews tasks."""

import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ro import masking
from ro.config.layers import Config
from ro.errors import RoError
from ro.providers import working_folder
from ro.providers.protocol import paragraphs
from ro.runs import provider_choice
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest
from ro.tasks import built_plan, prompt, runner

# The sandboxes keep these read-only, but not for an agent that starts in one.
PROTECTED_FOLDERS = (".git", ".codex", ".claude", ".agents")


class PartReason(NamedTuple):
    """Why a part is in the prompt."""

    title: str
    why: str


class TaskPreview(NamedTuple):
    """What a task would send, and to whom. `--dry-run --json` prints these fields."""

    project_root: str
    mode: str
    project_type: str
    provider: str
    access: str
    plugins_loaded: Sequence[str]
    plugins_offered: Sequence[str]
    parts: Sequence[PartReason]
    prompt: str


def prepare(
    config: Config, task: TaskRequest, *, parent: RunRecord | None = None, background: bool = False
) -> NewRun:
    """Refuse wrong usage before there is a run. With a `parent`, the task is a follow-up to it."""
    if not parent:
        task = built_plan.settle(config.root, task)
    title = task.words or task.piped
    task = _settle(config, task, parent)
    runner.verify_command(config, task.mode)
    provider_choice.require_usable_binaries(config)
    if task.commit:
        from ro.committing import commit

        is_read_only = prompt.access(config, task.mode) == "read"
        commit.require_possible(config.root, is_read_only=is_read_only)
    # A worker's errors would come too late, so for it the whole prompt is tried first.
    if background or task.plugins or task.contexts or task.shares:
        prompt.build_prompt(config, task)
    request = task._replace(follows=parent.id if parent else None)
    return NewRun(title, request, config, parent)


def preview(config: Config, task: TaskRequest) -> tuple[TaskPreview, list[str]]:
    """Return what the task would send, and notes on what was left out of it."""
    task = _settle(config, built_plan.settle(config.root, task), None)
    providers = provider_choice.likely_order(config, provider_choice.allowed_agents(config))
    built = prompt.build_prompt(config, task, runner.verify_command(config, task.mode))
    parts = built.parts + prompt.piped_parts(task)
    masked = masking.mask(prompt.join_parts(parts), sparing=task.words)
    found = TaskPreview(
        project_root=str(config.root),
        mode=task.mode,
        project_type=built.project_type,
        provider=providers[0],
        access=prompt.access(config, task.mode),
        plugins_loaded=[pick.name for pick in built.plugins.loaded],
        plugins_offered=list(built.plugins.offer.lines),
        parts=[PartReason(part.title, part.why) for part in parts],
        prompt=paragraphs(masked, prompt.closing(task)),
    )
    return found, config.notes + built.notes


def pick_rescuer(config: Config, caller: Caller) -> str:
    """Return the agent to which a chat hands a task: the first that is of another family."""
    rescuer = provider_choice.pick_checkers(config, caller.provider)[0]
    if provider_choice.is_same_family(rescuer, caller.provider):
        raise RoError("The `providers` setting allows no other family here. See `ro config`.")
    return rescuer


def _settle(config: Config, task: TaskRequest, parent: RunRecord | None) -> TaskRequest:
    """Fix what depends on the current folder. A follow-up keeps its conversation's folders."""
    if task.images or task.extra_folders or "@" in task.words:
        task = _check_attachments(config.root, task)
    if not (parent and isinstance(parent.request, TaskRequest)):
        return task._replace(folder=_find_start_folder(config.root))
    kept = filter(os.path.isdir, parent.request.extra_folders)
    extra_folders = list(dict.fromkeys([*kept, *task.extra_folders]))
    return task._replace(folder=parent.request.folder, extra_folders=extra_folders)


def _check_attachments(root: Path, task: TaskRequest) -> TaskRequest:
    from ro.tasks import attachments

    words, images = attachments.check_all(task.words, task.images, root)
    return task._replace(
        words=words,
        images=images,
        extra_folders=attachments.check_folders(task.extra_folders, root),
    )


def _find_start_folder(root: Path) -> str:
    """Return the current folder, unless the agent would get to write where it must not."""
    parts = Path(working_folder.find(root)).parts
    return "/".join(takewhile(lambda name: name not in PROTECTED_FOLDERS, parts))
