"""`ro trust`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ro import project, trust
from ro.api import settings
from ro.cli import output, trust_prompt
from ro.cli.options import DryRun, Json, Yes
from ro.config.layers import Config
from ro.errors import FAILED, RoError
from ro.escaping import escape_controls
from ro.runs.caller import Caller

Revoke = Annotated[bool, Option("--revoke", help="Take the trust back.")]
OwnAccount = Annotated[
    bool,
    Option(
        "--own-account",
        help="Trust nothing, and use your own account instead of the project's route.",
    ),
]


def command(
    revoke: Revoke = False,
    own_account: OwnAccount = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Let this project's own commands, host settings and spending apply, as they are now.

    Example: ro trust
    """
    root = project.find_root()
    items = settings.trust_items(Config(root))
    if dry_run:
        pass
    elif revoke:
        settings.revoke_trust(root)
    elif own_account:
        settings.use_own_account(root, Caller.from_environment())
        output.say(
            "This project's code goes to your own account from now on. "
            "`ro trust` takes its route instead."
        )
    else:
        _grant(root, [item for item in items if not trust.granted(root, item)], yes)
    granted = {item.shown: trust.granted(root, item) for item in items}
    rows = [
        ("trusted" if is_granted else "not trusted", escape_controls(shown, one_line=True))
        for shown, is_granted in granted.items()
    ]
    text = output.table(rows) or "This project has nothing that needs trust."
    output.result(json, {"project_root": str(root), "trusted": granted}, text)


def _grant(root: Path, items: list[trust.TrustItem], yes: bool) -> None:
    if not items:
        return
    caller = Caller.from_environment()
    settings.require_a_person(caller)
    question = f"{trust_prompt.list_items(items)}\nTrust these?"
    if output.can_ask() and not output.confirm(question, yes):
        raise RoError("Nothing was trusted.", FAILED)
    settings.record_trust(root, caller, items, granted=True)
