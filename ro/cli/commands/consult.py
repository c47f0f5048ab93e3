"""`ro consult`."""

from typing import Annotated

from typer import Argument, Option

from ro import codec
from ro.api import consultations
from ro.api.consultations import ConsultPreview, ConsultQuestion
from ro.cli import output, piped, run_options
from ro.cli.launch import Launch
from ro.cli.options import DryRun
from ro.cli.run_options import LaunchOptions, ModelOptions, Timeout
from ro.config.settings import TIMEOUT
from ro.errors import OK, RoError
from ro.review import reviewers
from ro.runs.caller import Caller

Words = Annotated[list[str] | None, Argument(metavar="QUESTION", help="`-` waits for piped input.")]
Paths = Annotated[
    list[str] | None,
    Option("--path", metavar="PATH", help="Send these files, not the current change."),
]


def command(
    words: Words = None,
    *,
    path: Paths = None,
    models: ModelOptions,
    timeout: Timeout = None,
    dry_run: DryRun = False,
    launch: LaunchOptions,
) -> Launch | int:
    """Ask other models for a second opinion.

    They get the question and the current change, without its secrets, and nothing else of the
    project. Without --provider, the consultants in your `providers` setting are asked (opencode,
    hermes, agy); if it has none, Codex or Claude, whichever is not this chat.

    Example: ro consult --provider opencode,hermes --path src/cache.py "Can two writers race here?"
    """
    models = models._replace(provider=reviewers.expand_all(models.provider))
    config = run_options.configure(models, {TIMEOUT: timeout})
    given = piped.read_with_words(words or [])
    if not (given.typed or given.piped):
        raise RoError(
            "There is no question. "
            'Give one, as in: ro consult "Is this migration safe to run twice?"'
        )
    question = ConsultQuestion(given.typed, given.piped, path or ())
    caller = Caller.from_environment()
    if dry_run:
        preview = consultations.preview(config, caller, question)
        output.result(launch.json, codec.encode(preview), _format_preview(preview))
        return OK
    config = run_options.ask_for_trust(config)
    return Launch(consultations.prepare(config, caller, question), caller, launch)


def _format_preview(preview: ConsultPreview) -> str:
    def label(name: str) -> str:
        if name in preview.not_installed:
            return f"{name} (not installed)"
        return name

    asked = "; ".join(map(label, preview.providers))
    facts = [("To", ", else ".join([asked, *map(label, preview.fallback)]))]
    facts += [("Sent", file) for file in preview.files]
    facts += [("Not sent", f"{item.file} ({item.reason})") for item in preview.left_out]
    return f"{output.table(facts)}\n\n{'-' * 40}\n{preview.prompt}"
