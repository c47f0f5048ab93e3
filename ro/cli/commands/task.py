"""`ro "task"`, `ro build`, `ro write` and `ro analyze`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Argument, Context, Option

from ro import codec
from ro.api import tasks
from ro.cli import output, piped, run_options
from ro.cli.launch import Launch
from ro.cli.options import DryRun
from ro.cli.run_options import LaunchOptions, ModelOptions, TurnOptions, WorkOptions
from ro.config.layers import Config
from ro.config.settings import MEMORY_MODE
from ro.errors import OK, RoError
from ro.runs.caller import Caller
from ro.runs.requests import TaskRequest

Words = Annotated[
    list[str] | None, Argument(metavar="[TASK]", help="What to do; `-` waits for piped input.")
]
Plugins = Annotated[
    list[str] | None,
    Option("--plugin", metavar="A,B", help="Always load these plugins, or `none`."),
]
Contexts = Annotated[
    list[str] | None, Option("--context", metavar="PATH", help="Read another project's memory.")
]
Shares = Annotated[
    list[str] | None,
    Option("--share", metavar="PATH", help="Like --context, and also keep a copy in memory/."),
]
MemoryMode = Annotated[
    str | None,
    Option(
        "--memory-mode",
        metavar="MODE",
        help="deterministic, or auto to leave Claude Code's own memory on.",
    ),
]
EditTests = Annotated[
    bool, Option("--edit-tests", help="Accept changes to existing tests without a ruling.")
]
Plan = Annotated[
    str | None, Option("--plan", metavar="ID", help="Build this approved plan, or `current`.")
]


class NewTaskOptions(NamedTuple):
    """The options that only a new task takes, and not a resumed one."""

    plugin: Plugins = None
    context: Contexts = None
    share: Shares = None
    memory_mode: MemoryMode = None
    edit_tests: EditTests = False
    plan: Plan = None
    dry_run: DryRun = False


class TaskOptions(NamedTuple):
    models: ModelOptions
    work: WorkOptions
    turn: TurnOptions
    new: NewTaskOptions
    launch: LaunchOptions
    words: Words = None


def auto(invocation: Context, options: TaskOptions) -> Launch | int:
    """Run a task; the word `auto` can be left out. With no task, start the prompt loop.

    Example: pytest 2>&1 | ro "fix this" --verify pytest
    """
    is_scripted = options.launch.json or options.launch.background or options.new.dry_run
    if options.words or is_scripted or not output.can_ask():
        return start_task("auto", options)
    from ro.cli import repl

    run_options.ask_for_trust(_configure(options))
    return repl.start(invocation)


def build(options: TaskOptions) -> Launch | int:
    """Run a task in the builder role.

    Example: ro build "add a --quiet flag" --verify "npm test"
    """
    return start_task("build", options)


def write(options: TaskOptions) -> Launch | int:
    """Run a task in the writer role, with the prose skill.

    Example: ro write "draft the release notes"
    """
    return start_task("write", options)


def analyze(options: TaskOptions) -> Launch | int:
    """Run a task as planner and architect. It cannot change files.

    Example: ro analyze "where would a cache help most?"
    """
    return start_task("analyze", options)


BY_MODE: dict[str, Callable[..., Launch | int]] = {
    "auto": auto,
    "build": build,
    "write": write,
    "analyze": analyze,
}


def start_task(mode: str, options: TaskOptions) -> Launch | int:
    """Return the launch of a task in this mode, or print its dry run."""
    config = _configure(options)
    given = piped.read_with_words(options.words or [])
    task = _empty_task(mode, options)._replace(words=given.typed, piped=given.piped)
    if not (task.words or task.piped or task.plan):
        raise RoError('There is no task. Give one, as in: ro "fix the failing test"')
    if options.new.dry_run:
        _show_preview(config, task, options.launch.json)
        return OK
    config = run_options.ask_for_trust(config)
    new_run = tasks.prepare(config, task, background=options.launch.background)
    return Launch(new_run, Caller.from_environment(), options.launch)


def _configure(options: TaskOptions) -> Config:
    settings = options.work.as_settings() | {MEMORY_MODE: options.new.memory_mode}
    return run_options.configure(options.models, settings)


def _empty_task(mode: str, options: TaskOptions) -> TaskRequest:
    """Return a task with these options and no words yet."""
    plugins = ",".join(options.new.plugin or ()).split(",")
    return TaskRequest(
        words="",
        mode=mode,
        plugins=[name for name in plugins if name.strip()],
        contexts=[_absolute(path) for path in options.new.context or ()],
        shares=[_absolute(path) for path in options.new.share or ()],
        edit_tests=options.new.edit_tests,
        images=options.turn.image or (),
        extra_folders=options.turn.add_dir or (),
        commit=options.turn.commit,
        plan=options.new.plan,
    )


def _absolute(path: str) -> str:
    """Resolve a path that exists, since a worker or a later resume starts in another folder."""
    return str(Path(path).resolve()) if path and Path(path).exists() else path


def _show_preview(config: Config, task: TaskRequest, as_json: bool) -> None:
    preview, notes = tasks.preview(config, task)
    facts = [
        ("project_root", preview.project_root),
        ("mode", preview.mode),
        ("project_type", preview.project_type),
        ("provider", preview.provider),
        ("access", preview.access),
    ]
    reasons = output.table([(f"  {part.title}", part.why) for part in preview.parts])
    text = f"{output.table(facts)}\n\nIn the prompt:\n{reasons}\n\n{'-' * 40}\n{preview.prompt}"
    output.result(as_json, codec.encode(preview), text)
    for note in notes:
        output.say(note)
