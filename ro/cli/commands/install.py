from ro.cli import installing
from ro.cli.options import DryRun, Json
from ro.install import loading, sync

GROUP = "Set-up"


def command(host: installing.Hosts = None, dry_run: DryRun = False, json: Json = False) -> None:
    """Give Codex and Claude Code ro's rules, agents and skills, and your own. Run it again to update.

    Your instruction files stay in force; ours join them as a marked block.

    Example: ro install --dry-run
    """
    outcome = sync.install(installing.named(host), dry_run)
    homes = outcome.record.homes
    titles = " and ".join(dict.fromkeys(home.layout.title for home in homes))
    if outcome.clashes or outcome.plan.conflicts:
        titles += ", except as noted"
    summary = (
        f"Installed for {titles}. New chats will load it."
        if outcome.plan.changes
        else f"Up to date: {titles}."
    )
    obstacles = [
        f"{check.detail} {check.fix}" for check in (*loading.hidden(homes), *loading.shim())
    ]
    installing.report(outcome, summary, outcome.remarks + obstacles, dry_run, json)
