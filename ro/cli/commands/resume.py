"""`ro resume`."""

from typing import Annotated, NamedTuple

from typer import Argument, Option

from ro import project
from ro.api import resume
from ro.cli import piped, run_ids, run_options
from ro.cli.launch import Launch
from ro.cli.run_options import (
    NO_TURN_OPTIONS,
    LaunchOptions,
    ModelOptions,
    TurnOptions,
    WorkOptions,
)
from ro.config.settings import WORKER_TIMEOUT
from ro.errors import RoError
from ro.providers import working_folder
from ro.runs.caller import Caller

Words = Annotated[
    list[str] | None, Argument(metavar="[ID] [FOLLOW-UP]", help="By default the latest run.")
]
MaxCalls = Annotated[
    str | None,
    Option(
        "--max-calls",
        metavar="N",
        help="A new limit on a workflow's or review's model calls, counting those so far.",
    ),
]
WorkerTimeout = Annotated[
    str | None,
    Option(
        "--worker-timeout",
        metavar="TIME",
        help="The time limit of each agent that works beside others.",
    ),
]


class FlowLimits(NamedTuple):
    max_calls: MaxCalls = None
    worker_timeout: WorkerTimeout = None


def command(
    models: ModelOptions,
    work: WorkOptions,
    limits: FlowLimits,
    launch: LaunchOptions,
    words: Words = None,
    turn: TurnOptions = NO_TURN_OPTIONS,
) -> Launch:
    """Continue a run, with the access, model and effort that it had.

    A task goes on in its own conversation. Any other run goes on after its last finished step, and
    words after a workflow's id steer it. If what you typed for it held a secret, which is never
    stored, give those words again after its id.

    Example: ro resume "now add a test for it"
    """
    root = project.find_root()
    caller = Caller.from_environment()
    words = list(words or ())
    run_id = words.pop(0) if run_ids.begins_with_id(root, words) else None
    parent = resume.find_parent(root, caller, run_id, has_follow_up=bool(words))

    has_work_options = work.max_cost is not None or work.wait_for_reset
    if has_work_options and parent.kind not in ("task", "workflow"):
        raise RoError(
            f"--max-cost and --wait-for-reset are for a task or a workflow. {parent.id} is neither."
        )
    settings = work.as_settings()
    settings[resume.call_limit_setting(parent)] = limits.max_calls
    settings[WORKER_TIMEOUT] = limits.worker_timeout
    inherited = resume.inherited_flags(parent, has_new_verify=work.verify is not None)
    config = run_options.configure(models, settings, parent.project, inherited)
    with working_folder.using(resume.find_folder(parent)):
        config = run_options.ask_for_trust(config)

    if parent.kind == "task":
        given = piped.read_with_words(words)
    else:
        given = piped.GivenText(" ".join(words), "")
    added = resume.TaskAdditions(tuple(turn.image or ()), tuple(turn.add_dir or ()), turn.commit)
    new_run = resume.prepare(
        parent, config, given.typed, given.piped, background=launch.background, added=added
    )
    return Launch(new_run, caller, launch)
