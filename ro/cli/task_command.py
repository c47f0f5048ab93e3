"""The command behind `ro "task"`, `ro build`, `ro write` and `ro analyze`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ro import secrets
from ro.cli import launch, output, piped, run_options
from ro.cli.options import DryRun, Json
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
from ro.config.layers import Config
from ro.errors import OK, RoError
from ro.providers import registry
from ro.providers.protocol import paragraphs
from ro.runs import fallback
from ro.tasks import prompt, runner
from ro.tasks.prompt import Task

Words = Annotated[
    list[str] | None, Argument(metavar="[TASK]", help="What to do; `-` waits for piped input.")
]
Plugins = Annotated[
    list[str] | None, Option("--plugin", metavar="A,B", help="Always load these plugins.")
]
Contexts = Annotated[
    list[str] | None, Option("--context", metavar="PATH", help="Read another project's memory.")
]
Shares = Annotated[
    list[str] | None,
    Option("--share", metavar="PATH", help="The same, and keep a copy in memory/."),
]
MemoryMode = Annotated[
    str | None,
    Option("--memory-mode", metavar="MODE", help="deterministic or auto (Claude's own)."),
]


def for_mode(mode: str, doc: str) -> Callable[..., int]:
    def command(
        words: Words = None,
        provider: Provider = None,
        model: Model = None,
        effort: Effort = None,
        access: Access = None,
        verify: Verify = None,
        retries: Retries = None,
        timeout: Timeout = None,
        plugin: Plugins = None,
        context: Contexts = None,
        share: Shares = None,
        memory_mode: MemoryMode = None,
        background: Background = False,
        wait: Wait = False,
        dry_run: DryRun = False,
        json: Json = False,
    ) -> int:
        given = {
            "access": access,
            "verify": verify,
            "retries": retries,
            "timeout": timeout,
            "memory.mode": memory_mode,
        }
        config = run_options.configure(provider, model, effort, {**given})
        plugins = [name for names in plugin or () for name in names.split(",") if name.strip()]
        wanted = Task("", "", mode, plugins, _anchored(context), _anchored(share))
        if (
            not words
            and mode == "auto"
            and output.can_ask()
            and not (json or dry_run or background)
        ):
            from ro.cli import repl

            return repl.run(run_options.trusted(config), wanted)
        wanted = with_input(wanted, words or [])
        if not (wanted.words or wanted.piped):
            raise RoError('There is no task. Give one, as in: ro "fix the failing test"')
        if dry_run:
            return _preview(config, wanted, json)
        config = run_options.trusted(config)
        check(config, wanted, thorough=background)
        request = {"task": wanted._asdict()}
        title = wanted.words or wanted.piped
        return launch.start(
            "task", title, config, request, json=json, background=background, wait=wait
        )

    command.__doc__ = doc
    return command


def with_input(wanted: Task, words: list[str]) -> Task:
    typed = " ".join(word for word in words if word != "-").strip()
    return wanted._replace(words=typed, piped=piped.read(always_wait="-" in words))


def check(config: Config, wanted: Task, thorough: bool) -> None:
    """Refuse wrong usage before there is a run. A worker's errors come too late, so it is checked in full."""
    runner.verify_command(config, wanted.mode)
    for name in fallback.agents(config):
        registry.locate(name, config)
    if thorough or wanted.plugins or wanted.contexts or wanted.shares:
        prompt.build_prompt(config, wanted)


def _anchored(paths: list[str] | None) -> list[str]:
    """A worker, or a later resume, starts in another folder."""
    return [
        str(Path(path).resolve()) if path and Path(path).exists() else path for path in paths or ()
    ]


def _preview(config: Config, wanted: Task, json: bool) -> int:
    provider = fallback.likely_order(config, fallback.agents(config))[0]
    shaped = prompt.build_prompt(config, wanted, runner.verify_command(config, wanted.mode))
    parts = shaped.parts + wanted.quoted
    whole = paragraphs(secrets.mask(prompt.join_parts(parts), sparing=wanted.words), shaped.closing)
    facts = {
        "project_root": str(config.root),
        "mode": wanted.mode,
        "project_type": shaped.project_type,
        "provider": provider,
        "access": prompt.access(config, wanted.mode),
    }
    value = facts | {
        "plugins_loaded": [pick.name for pick in shaped.plugins.loaded],
        "plugins_offered": [pick.name for pick in shaped.plugins.offered],
        "parts": [{"title": part.title, "why": part.why} for part in parts],
        "prompt": whole,
    }
    reasons = output.table([(f"  {part.title}", part.why) for part in parts])
    text = (
        f"{output.table(list(facts.items()))}\n\nIn the prompt:\n{reasons}\n\n{'-' * 40}\n{whole}"
    )
    output.result(json, value, text)
    for note in config.notes + shaped.notes:
        output.say(note)
    return OK
