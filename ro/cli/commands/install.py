"""`ro install`."""

from ro.cli import installing
from ro.cli.options import DryRun, Json
from ro.install import sync


def command(host: installing.Hosts = None, dry_run: DryRun = False, json: Json = False) -> None:
    """Give Codex and Claude Code ro's rules, agents and skills, and your own. Run it again to
    update.

    Your instruction files stay in force; ours join them as a marked block.

    Example: ro install --dry-run
    """
    outcome = sync.install(installing.parse_host_names(host), dry_run)
    notes = outcome.remarks + sync.find_obstacles(outcome.record.homes)
    installing.print_outcome(outcome, _summary(outcome), notes, dry_run, json)


def _summary(outcome: sync.InstallOutcome) -> str:
    titles = " and ".join(dict.fromkeys(home.host.title for home in outcome.record.homes))
    if outcome.conflicts:
        titles += ", except as noted"
    if outcome.plan.changes:
        return f"Installed for {titles}. New chats will load it."
    return f"Up to date: {titles}."
