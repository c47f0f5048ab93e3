import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ro import project
from ro.cli import output, piped, run_options
from ro.cli.launch import Launch
from ro.cli.options import Json, new_app
from ro.cli.run_options import (
    Background,
    Effort,
    LaunchOptions,
    Model,
    ModelOptions,
    Provider,
    Timeout,
    Wait,
)
from ro.cli.views import plan as view
from ro.config.layers import Config
from ro.config.settings import TIMEOUT
from ro.errors import RoError
from ro.review import plans
from ro.review.planning import plan_review, plan_sources
from ro.review.planning.plan_sources import Draft
from ro.review.sending import reviewers
from ro.runs import chat
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun

app = new_app()


@app.callback(invoke_without_command=True)
def plan(context: Context, json: Json = False) -> None:
    """Review a plan, approve it, and have `ro review` hold the code to it.

    Example: ro plan review docs/plan.md "the migration"
    """
    if not context.invoked_subcommand:
        show(json=json)


@app.command()
def review(
    words: Annotated[
        list[str] | None, Argument(metavar="[FILE] [FOCUS]", help="`-` reads the plan.")
    ] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Start over, without the earlier findings.")
    ] = False,
    provider: Provider = None,
    model: Model = None,
    effort: Effort = None,
    timeout: Timeout = None,
    background: Background = False,
    wait: Wait = False,
    json: Json = False,
) -> Launch | int:
    """Have the other model review a plan. Run it again for the next round.

    With no file it takes piped text, or else this chat's own plan.

    Example: ro plan review docs/plan.md "the migration"
    """
    chat.require_room_to_run()
    config = run_options.configure(
        ModelOptions(reviewers.spelled_out(provider), model, effort), {TIMEOUT: timeout}
    )
    words = words or []
    file = words.pop(0) if words and _is_a_source(words[0]) else None
    if not (draft := _given(file) or plans.own_draft(config.root)):
        raise RoError("There is no plan here. Name its file, or pipe its text to: ro plan review -")
    config = run_options.ask_for_trust(config)
    request = plan_review.request(config.root, draft, " ".join(words).strip(), fresh)
    title = f"plan {request.plan}: {view.title(draft.text)}"
    return Launch(
        NewRun(title, request, config),
        Caller.from_environment(),
        LaunchOptions(background, wait, json),
    )


@app.command()
def approve(
    which: Annotated[
        str | None, Argument(metavar="[FILE|ID]", help="By default this chat's plan.")
    ] = None,
    revoke: Annotated[bool, Option("--revoke", help="Stop holding the code to it.")] = False,
    json: Json = False,
) -> None:
    """Freeze a plan as it is now. From then on, `ro review` checks the code against that text.

    Example: ro plan approve
    """
    config = Config(project.find_root())
    named = None if which is None or _is_a_source(which) else plans.find(config.root, which)
    if revoke:
        found = plans.revoke(named or _only(plans.approved(config.root, None), "approve --revoke"))
    elif not named and (draft := _given(which) or plans.own_draft(config.root)):
        found = plans.approve(config.root, draft)
    else:
        named = named or _only(plans.within_reach(config.root), "approve")
        found = plans.approve(config.root, plans.as_it_is(named), named.chat)
    state = view.state(config, found)
    output.result(json, state, "\n".join(view.standing(state)))


@app.command()
def show(
    plan_id: Annotated[
        str | None, Argument(metavar="[ID]", help="By default this chat's latest.")
    ] = None,
    text: Annotated[
        bool, Option("--text", help="Print the plan: the approved text, if there is one.")
    ] = False,
    json: Json = False,
) -> None:
    """Show a plan's state, its findings and the decisions on them.

    Example: ro plan show --text
    """
    config = Config(project.find_root())
    known = plans.within_reach(config.root)
    if not (found := plans.find(config.root, plan_id) if plan_id else next(iter(known), None)):
        return output.result(json, None, "No plan has been reviewed here. Run: ro plan review")
    state = view.state(config, found)
    others = [other for other in known if other.number != found.number]
    return output.result(
        json, state, state["text"].rstrip() if text else view.in_full(state, others)
    )


def _is_a_source(word: str) -> bool:
    return word == "-" or plan_sources.names_a_file(word)


def _given(file: str | None) -> Draft | None:
    if file and file != "-":
        return plan_sources.of_file(Path(os.path.expanduser(file)))
    text = piped.read(always_wait=file == "-")
    return plan_sources.of_text(text) if text or file else None


def _only(found: list[plans.Plan], verb: str) -> plans.Plan:
    if not found:
        raise RoError(
            "There is no such plan here. `ro plan show` lists them; `ro plan review FILE` adds one."
        )
    if len({plan.chat for plan in found}) > 1:
        raise RoError(
            f"Several chats have a plan here. Name one, as in: ro plan {verb} {found[0].id}"
        )
    return found[0]
