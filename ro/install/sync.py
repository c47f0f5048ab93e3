"""Install, update, uninstall and the refresh of plugin links: one plan each, made and applied under one lock."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.errors import UNAVAILABLE, RoError
from ro.install import apply, chat_plugin, codex_os, hosts, record, removal, render, wanted
from ro.install.disk import Preview
from ro.install.entries import Conflict
from ro.install.hosts import Home
from ro.install.plan import Plan, plan
from ro.install.record import Record


class Outcome(NamedTuple):
    plan: Plan
    record: Record  # as it is once the plan is carried out
    clashes: list[Conflict]  # with the user's own at other paths, which the plan does not see
    notes: list[str]
    stuck: Sequence[Path] = ()  # the files from which an uninstall cannot take our part

    @property
    def remarks(self) -> list[str]:
        return [*self.notes, *map(str, [*self.clashes, *self.plan.conflicts.values()])]


def install(chosen: list[str], dry_run: bool = False) -> Outcome:
    """Add these hosts, or those that are present, and bring every installed one up to date."""
    added = list(map(hosts.home, chosen)) or hosts.present()

    def prepare(old: Record) -> Outcome:
        homes = codex_os.with_dependants(list(dict.fromkeys([*old.still_there(), *added])))
        if not homes:
            raise RoError(
                f"Found no host to install into. Get one with {hosts.how_to_get()}.", UNAVAILABLE
            )
        systems = [] if dry_run else filter(None, map(codex_os.their_system, homes))
        adopted = [note for system in systems for note in _adopt_plugins(system)]
        outcome = planned(homes, old)
        outcome.notes.extend(adopted)
        return outcome

    return _carry_out(prepare, dry_run)


def uninstall(chosen: list[str], dry_run: bool = False) -> Outcome:
    """Take everything out of these hosts, or out of all."""
    named = list(map(hosts.home, chosen))

    def prepare(old: Record) -> Outcome:
        found = removal.planned(named or [*old.homes, *map(hosts.home, hosts.layouts())], old)
        return Outcome(found.plan, found.record, [], [], found.stuck)

    return _carry_out(prepare, dry_run)


def refresh(new: Collection[str] = ()) -> list[str]:
    """Bring the plugin links up to date, and nothing else. Returns notes for the user.

    With no install, the hosts that are present get the `new` plugins, and none that an uninstall took out.
    """

    def prepare(old: Record) -> Outcome:
        wish, installed = wanted.Wish(Preview(), old.written), old.still_there()
        others = old.plugins_only() if installed else hosts.present()
        wanted.add_plugins(wish, installed, others, new)
        kept = {entry: marks for entry, marks in old.written.items() if entry.kind != "plugin"}
        result = plan(wish.entries, wish.actual, old.written, kept)
        return Outcome(result, old._replace(written=result.written), wish.clashes, [])

    return _carry_out(prepare, dry_run=False).remarks


def planned(homes: list[Home], old: Record) -> Outcome:
    """What it takes for exactly these homes to have today's content."""
    content, wish = render.load(), wanted.Wish(Preview(), old.written)
    displaced = codex_os.take_over(
        homes, [agent.name for agent in content.agents], wish.actual, content.notes
    )
    wanted.add_content(wish, homes, content)
    chat_plugin.add(wish, homes, content.notes)
    wanted.add_plugins(wish, homes, [home for home in old.plugins_only() if home not in homes])
    result = plan(wish.entries, wish.actual, old.written)
    new = Record(homes, result.written, old.displaced | displaced, old.folders)
    return Outcome(result, new, wish.clashes, content.notes)


def _adopt_plugins(system: Path) -> list[str]:
    from ro.content.plugins.codex_os import adopt_codex_os

    return adopt_codex_os(system)


def _carry_out(prepare: Callable[[Record], Outcome], dry_run: bool) -> Outcome:
    if dry_run:
        return prepare(record.load())
    with files.locked("install"):
        old = record.load()
        apply.sweep(old)
        outcome = prepare(old)
        apply.apply(outcome.plan.changes, old, outcome.record)
        return outcome
