"""`ro plan` and its subcommands."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ro import codec, project
from ro.api import plans
from ro.cli import output, piped, run_options
from ro.cli.launch import Launch
from ro.cli.options import Json, expand_option_groups, new_app
from ro.cli.run_options import LaunchOptions, ModelOptions, Timeout
from ro.cli.views import plan as view
from ro.config.layers import Config
from ro.config.settings import TIMEOUT
from ro.review import plan_sources, reviewers
from ro.review.plan_sources import Draft
from ro.runs.caller import Caller

Words = Annotated[list[str] | None, Argument(metavar="[FILE] [FOCUS]", help="`-` reads the plan.")]
Fresh = Annotated[bool, Option("--fresh", help="Start over, without the earlier findings.")]
FileOrId = Annotated[str | None, Argument(metavar="[FILE|ID]", help="By default this chat's plan.")]
Revoke = Annotated[bool, Option("--revoke", help="Take the approval back.")]
PlanId = Annotated[str | None, Argument(metavar="[ID]", help="By default this chat's latest.")]
TextOnly = Annotated[
    bool, Option("--text", help="Print the plan: the approved text, if there is one.")
]

app = new_app()


@app.callback(invoke_without_command=True)
def plan(context: Context, json: Json = False) -> None:
    """Review a plan, approve it, and have `ro review` hold the code to it.

    Example: ro plan review docs/plan.md "the migration"
    """
    if not context.invoked_subcommand:
        show(json=json)


@app.command()
@expand_option_groups
def review(
    words: Words = None,
    *,
    fresh: Fresh = False,
    models: ModelOptions,
    timeout: Timeout = None,
    launch: LaunchOptions,
) -> Launch:
    """Have the other model review a plan. Run it again for the next round.

    With no file it takes piped text, or else this chat's own plan.

    Example: ro plan review docs/plan.md "the migration"
    """
    caller = Caller.from_environment()
    caller.refuse_if_nested_or_sandboxed()
    models = models._replace(provider=reviewers.expand_all(models.provider))
    config = run_options.configure(models, {TIMEOUT: timeout})
    focus = list(words or ())
    source = focus.pop(0) if focus and _is_source(focus[0]) else None
    draft = plans.require_draft(config.root, caller, _read_draft(source))
    config = run_options.ask_for_trust(config)
    new_run = plans.prepare(config, caller, draft, " ".join(focus).strip(), fresh)
    return Launch(new_run, caller, launch)


@app.command()
def approve(which: FileOrId = None, revoke: Revoke = False, json: Json = False) -> None:
    """Freeze a plan as it is now. From then on, `ro review` checks the code against that text.

    Example: ro plan approve
    """
    config = Config(project.find_root())
    caller = Caller.from_environment()
    plan_id = None if which is None or _is_source(which) else which
    if revoke:
        state = plans.revoke(config, caller, plan_id)
    elif plan_id is not None:
        state = plans.approve_stored(config, caller, plan_id)
    else:
        state = plans.approve_draft(config, caller, _read_draft(which))
    output.result(json, codec.encode(state), view.format_summary(state))


@app.command()
def show(plan_id: PlanId = None, text: TextOnly = False, json: Json = False) -> None:
    """Show a plan's state, its findings and the decisions on them.

    Example: ro plan show --text
    """
    config = Config(project.find_root())
    caller = Caller.from_environment()
    state = plans.find_state(config, caller, plan_id)
    if not state:
        shown = "No plan has been reviewed here. Run: ro plan review"
    elif text:
        shown = state.text.rstrip()
    else:
        shown = view.format_details(state, plans.list_others(config.root, caller, state.id))
    output.result(json, codec.encode(state), shown)


def _is_source(word: str) -> bool:
    return word == "-" or plan_sources.names_a_file(word)


def _read_draft(source: str | None) -> Draft | None:
    """Read the plan from this file or from stdin. With no source, stdin may have none."""
    if source and source != "-":
        return plan_sources.from_file(Path(os.path.expanduser(source)))
    text = piped.read(always_wait=source == "-")
    if text or source:
        return plan_sources.from_text(text)
    return None
