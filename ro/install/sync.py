"""Install, update, uninstall and the refresh of plugin links.

Each makes one plan and carries it out, under one lock.
"""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.errors import UNAVAILABLE, RoError
from ro.hosts import homes as host_homes
from ro.hosts.homes import HostHome
from ro.install import apply, chat_plugin, desired_state, loading, removal, render
from ro.install.conflict import InstallConflict
from ro.install.desired_state import DesiredState
from ro.install.plan import InstallPlan, make_plan
from ro.install.record import Adoption, InstallRecord, load_record
from ro.predecessors import codex_os


class InstallOutcome(NamedTuple):
    """A plan, and all that the user should hear of it."""

    plan: InstallPlan
    record: InstallRecord  # as it is once the plan is carried out
    # With the user's own agents and skills at other paths, which the plan does not see.
    clashes: Sequence[InstallConflict] = ()
    notes: Sequence[str] = ()
    stuck: Sequence[Path] = ()  # the files from which an uninstall cannot take our part
    refused: Sequence[InstallConflict] = ()  # what the user asked for and could not get
    orphaned: Collection[Path] = ()  # where what is removed may be the last copy of the user's work

    @property
    def conflicts(self) -> list[InstallConflict]:
        return [*self.clashes, *self.plan.conflicts.values()]

    @property
    def remarks(self) -> list[str]:
        return list(dict.fromkeys([*self.notes, *map(str, [*self.conflicts, *self.refused])]))


def install(host_names: list[str], dry_run: bool = False) -> InstallOutcome:
    """Add these hosts, or those that are present, and bring every installed one up to date."""
    added = list(map(host_homes.named_home, host_names)) or host_homes.present_homes()

    return _carry_out(lambda old: _prepare_install(added, old, dry_run), dry_run)


def adopt(adoptions: list[Adoption], dry_run: bool = False) -> InstallOutcome:
    """Install, with copies of these originals from now on."""
    added = [home for each in adoptions for home in (each.source, each.target)]

    def prepare(old: InstallRecord) -> InstallOutcome:
        by_key = {each.key: each for each in (*old.adopted, *adoptions)}
        return _prepare_install(added, old._replace(adopted=tuple(by_key.values())), dry_run)

    return _carry_out(prepare, dry_run)


def disown(names: set[str], dry_run: bool = False) -> InstallOutcome:
    """Install, without the adopted copies of these names from now on."""

    def prepare(old: InstallRecord) -> InstallOutcome:
        adopted = tuple(each for each in old.adopted if each.name not in names)
        outcome = _prepare_install([], old._replace(adopted=adopted), dry_run)
        conflicts = outcome.plan.conflicts
        left = [each for each in outcome.plan.written if each.path / each.name in conflicts]
        stuck = [each.path for each in left if {each.name, each.path.name, each.path.stem} & names]
        return outcome._replace(stuck=stuck)

    return _carry_out(prepare, dry_run)


def uninstall(host_names: list[str], dry_run: bool = False) -> InstallOutcome:
    """Take everything out of these hosts, or out of all."""
    named = list(map(host_homes.named_home, host_names))

    def prepare(old: InstallRecord) -> InstallOutcome:
        leaving = named or [*old.homes, *host_homes.all_homes()]
        planned = removal.plan_uninstall(leaving, old)
        return InstallOutcome(planned.plan, planned.record, stuck=planned.stuck)

    return _carry_out(prepare, dry_run)


def refresh_plugin_links(new: Collection[str] = ()) -> list[str]:
    """Bring the plugin links up to date, and nothing else. Returns notes for the user.

    With no install, the hosts that are present get the `new` plugins, and none that an uninstall
    took out.
    """

    def prepare(old: InstallRecord) -> InstallOutcome:
        state = DesiredState(old.written)
        installed = old.existing_homes()
        others = old.plugin_only_homes() if installed else host_homes.present_homes()
        desired_state.add_plugins(state, installed, others, new)
        kept = {entry: digests for entry, digests in old.written.items() if entry.kind != "plugin"}
        plan = make_plan(state.entries, state.preview, old.written, kept)
        return InstallOutcome(plan, old._replace(written=plan.written), state.clashes)

    return _carry_out(prepare, dry_run=False).remarks


def plan_install(homes: list[HostHome], old: InstallRecord) -> InstallOutcome:
    """Work out what it takes for exactly these homes to have today's content."""
    content = loading.load_content()
    state = DesiredState(old.written)
    takeover = codex_os.take_over(homes, [agent.name for agent in content.agents], state.preview)
    adopted, adoption_notes = _add_adopted(state, homes, old)
    desired_state.add_content(state, homes, content)
    plugin_notes = chat_plugin.add_chat_plugin(state, homes)
    plugin_only = [home for home in old.plugin_only_homes() if home not in homes]
    desired_state.add_plugins(state, homes, plugin_only)
    _add_configured_servers(state, homes)
    plan = make_plan(state.entries, state.preview, old.written, state.kept)
    record = old._replace(
        homes=homes,
        written=plan.written,
        displaced=old.displaced | takeover.displaced,
        unfinished=frozenset(),
        adopted=adopted,
    )
    notes = [*content.notes, *takeover.notes, *plugin_notes, *adoption_notes]
    notes += render.describe_excess(content)
    clashes = [*content.clashes, *state.clashes]
    refused = [*content.refused, *state.refused]
    return InstallOutcome(plan, record, clashes, notes, refused=refused, orphaned=state.orphaned)


def find_obstacles(homes: list[HostHome]) -> list[str]:
    """Say what keeps these homes from loading an install, and how to mend it."""
    checks = host_homes.check_overrides(homes) + codex_os.check_shim()
    return [f"{check.detail} {check.fix}" for check in checks]


def _prepare_install(added: list[HostHome], old: InstallRecord, dry_run: bool) -> InstallOutcome:
    homes = list(dict.fromkeys([*old.existing_homes(), *added]))
    homes = codex_os.with_dependent_homes(homes)
    if not homes:
        commands = host_homes.install_commands()
        raise RoError(f"Found no host to install into. Get one with {commands}.", UNAVAILABLE)
    plugin_notes = [] if dry_run else _adopt_codex_os_plugins(homes)
    outcome = plan_install(homes, old)
    return outcome._replace(notes=[*outcome.notes, *plugin_notes])


def _add_adopted(
    state: DesiredState, homes: list[HostHome], old: InstallRecord
) -> tuple[tuple[Adoption, ...], list[str]]:
    """Want the adopted copies. Returns the adoptions that go on, and notes for the user."""
    if not old.adopted:
        return (), []
    from ro.install import adopted  # most users adopt nothing

    result = adopted.add_adopted(state, [each for each in old.adopted if each.target in homes])
    return tuple(result.adoptions), result.notes


def _add_configured_servers(state: DesiredState, homes: list[HostHome]) -> None:
    config = paths.config_dir() / "config.yaml"
    if config.is_file() and b"mcp" in config.read_bytes().replace(b"\0", b"").lower():
        from ro.install import servers  # it loads the settings and a YAML parser

        servers.add_configured(state, homes)


def _adopt_codex_os_plugins(homes: list[HostHome]) -> list[str]:
    notes = []
    for system in filter(None, map(codex_os.find_system, homes)):
        # Imported late: it loads all that fetches and checks plugins.
        from ro.predecessors.codex_os_plugins import adopt_plugins

        notes += adopt_plugins(system)
    return notes


def _carry_out(prepare: Callable[[InstallRecord], InstallOutcome], dry_run: bool) -> InstallOutcome:
    if dry_run:
        return prepare(load_record())
    with files.locked("install"):
        old = load_record()
        apply.remove_drafts(old)
        outcome = prepare(old)
        apply.back_up_orphans(outcome.plan.changes, outcome.orphaned)
        apply.apply_changes(outcome.plan.changes, old, outcome.record)
        return outcome
