from typing import Annotated

from typer import Option

from ro.cli import output, trust_prompt
from ro.cli.options import DryRun, Json, Yes
from ro.config import trust
from ro.config.layers import Config
from ro.errors import FAILED, OK, RoError
from ro.providers import routes
from ro.runs import chat
from ro.workspace import project

GROUP = "Set-up"


def command(
    revoke: Annotated[bool, Option("--revoke", help="Take the trust back.")] = False,
    own_account: Annotated[
        bool,
        Option(
            "--own-account",
            help="Trust nothing, and use your own account instead of the project's route.",
        ),
    ] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """Let this project's own commands, host settings and spending apply, as they are now.

    Example: ro trust
    """
    root = project.find_root()
    found = trust_prompt.items(Config(root))
    new = [item for item in found if not trust.granted(root, item)]
    if revoke and not dry_run:
        trust.revoke(root)
    elif own_account and not dry_run:
        if not (named := routes.of_project(root)):
            raise RoError(
                "This project names no route of its own, so your own account is used already."
            )
        _require_a_person()
        routes.pass_over(root, named)
        output.say(
            "This project's code goes to your own account from now on. `ro trust` takes its route instead."
        )
    elif new and not dry_run:
        _require_a_person()
        if output.can_ask() and not output.confirm(
            f"{trust_prompt.listed(new)}\nTrust these?", yes
        ):
            return output.fail(["--json"] * json, "Nothing was trusted.", FAILED)
        trust.record(root, new, granted=True)
    granted = {item.shown: trust.granted(root, item) for item in found}
    rows = [
        ("trusted" if state else "not trusted", shown.replace("\n", "\\n"))
        for shown, state in granted.items()
    ]
    text = output.table(rows) or "This project has nothing that needs trust."
    output.result(json, {"project_root": str(root), "trusted": granted}, text)
    return OK


def _require_a_person() -> None:
    if chat.depth():
        raise RoError(
            "An agent that ro started cannot grant trust. Run `ro trust` in your own terminal."
        )
    if chat.current():
        raise RoError(
            "Trust cannot be granted from a chat's shell. Ask the user to run `ro trust` in a terminal."
        )
