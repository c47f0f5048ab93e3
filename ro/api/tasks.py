"""Prepares and previews tasks."""

from collections.abc import Sequence
from typing import NamedTuple

from ro import masking
from ro.config.layers import Config
from ro.errors import RoError
from ro.providers.protocol import paragraphs
from ro.runs import provider_choice
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest
from ro.tasks import prompt, runner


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
    runner.verify_command(config, task.mode)
    provider_choice.require_usable_binaries(config)
    # A worker's errors would come too late, so for it the whole prompt is tried first.
    if background or task.plugins or task.contexts or task.shares:
        prompt.build_prompt(config, task)
    request = task._replace(follows=parent.id if parent else None)
    return NewRun(task.words or task.piped, request, config, parent)


def preview(config: Config, task: TaskRequest) -> tuple[TaskPreview, list[str]]:
    """Return what the task would send, and notes on what was left out of it."""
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
        plugins_offered=[pick.name for pick in built.plugins.offered],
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
