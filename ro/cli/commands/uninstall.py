"""`ro uninstall`."""

from ro import paths
from ro.cli import installing
from ro.cli.options import DryRun, Json
from ro.errors import FAILED, OK
from ro.install import sync


def command(host: installing.Hosts = None, dry_run: DryRun = False, json: Json = False) -> int:
    """Take ro's content out of the hosts. What you wrote there stays, as do your config, plugins
    and history.

    Exits 1 if ro's block or hooks have to stay in a file of yours.

    Example: ro uninstall
    """
    outcome = sync.uninstall(installing.parse_host_names(host), dry_run)
    kept = (
        f"Kept: your config and own rules in {paths.short(paths.config_dir())}, "
        f"plugins and backups in {paths.short(paths.data_dir())}, "
        f"history in {paths.short(paths.state_path())}."
    )
    installing.print_outcome(outcome, _summary(outcome), [*outcome.remarks, kept], dry_run, json)
    return FAILED if outcome.stuck else OK


def _summary(outcome: sync.InstallOutcome) -> str:
    if outcome.stuck:
        stuck = ", ".join(map(paths.short, outcome.stuck))
        return f"Not fully uninstalled: ro's part is still in {stuck}."
    return "Uninstalled." if outcome.plan.changes else "Nothing to remove."
