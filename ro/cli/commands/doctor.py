"""`ro doctor`."""

from ro import project
from ro.cli import output
from ro.cli.options import Json
from ro.errors import FAILED, OK
from ro.hosts.checks import BROKEN
from ro.install import doctor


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
