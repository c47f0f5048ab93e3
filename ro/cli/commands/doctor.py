"""`ro doctor` and `ro setup`."""

from typing import Annotated

from typer import Option

from ro import project
from ro.cli import output
from ro.cli.options import Json
from ro.errors import FAILED, OK, RoError
from ro.gate import control
from ro.hosts.checks import BROKEN
from ro.install import doctor
from ro.runs.caller import Caller

EnableGate = Annotated[bool, Option("--enable-review-gate", help="First do `ro gate on`.")]
DisableGate = Annotated[bool, Option("--disable-review-gate", help="First do `ro gate off`.")]


def command(json: Json = False) -> int:
    """Check the providers, the config and what the hosts load, without a model call. Exits 1 if
    something is broken.

    Example: ro doctor --json
    """
    checks = doctor.run_checks(project.find_root())
    rows = []
    for check in checks:
        rows.append((check.status, check.name, " ".join(check.detail.splitlines())))
        if check.fix:
            rows.append(("", "", f"Fix: {check.fix}"))
    healthy = all(check.status != BROKEN for check in checks)
    value = {"ok": healthy, "checks": [check._asdict() for check in checks]}
    output.result(json, value, output.table(rows))
    return OK if healthy else FAILED


def setup(enable: EnableGate = False, disable: DisableGate = False, json: Json = False) -> int:
    """Check the providers, the config and what the hosts load, as `ro doctor` does. It can turn
    the gate on or off first.

    Example: ro setup --enable-review-gate
    """
    if enable and disable:
        raise RoError("Give --enable-review-gate or --disable-review-gate, not both.")
    if enable or disable:
        caller = Caller.from_environment()
        control.set_enabled(project.find_root(), caller, is_on=enable, everywhere=False)
        output.say(f"The gate is {'on' if enable else 'off'} for this project.")
    return command(json)
