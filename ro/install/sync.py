"""Install, update, uninstall and the refresh of plugin links: one plan each, made and applied under one lock."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.content import library, plugins
from ro.errors import UNAVAILABLE, RoError
from ro.install import apply, chat_plugin, codex_os, hosts, record, render, wanted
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

    @property
    def remarks(self) -> list[str]:
        return [*self.notes, *map(str, [*self.clashes, *self.plan.conflicts.values()])]


def install(chosen: list[str], dry_run: bool = False) -> Outcome:
    """Add these hosts, or those that are present, and bring every installed one up to date."""
    added = list(map(hosts.home, chosen)) or hosts.present()

    def prepare(old: Record) -> Outcome:
        homes = codex_os.with_dependants(list(dict.fromkeys([*still_there(old), *added])))
        if not homes:
            raise RoError(f"Found no host to install into. Get one with {hosts.how_to_get()}.", UNAVAILABLE)
        systems = [] if dry_run else filter(None, map(codex_os.their_system, homes))
        adopted = [note for system in systems for note in plugins.adopt_codex_os(system)]
        outcome = planned(homes, old)
        outcome.notes.extend(adopted)
        return outcome

    return _carry_out(prepare, dry_run)


def uninstall(chosen: list[str], dry_run: bool = False) -> Outcome:
    """Take everything out of these hosts, or out of all."""
    leaving = list(map(hosts.home, chosen))

    def prepare(old: Record) -> Outcome:
        if leaving and (staying := [home for home in still_there(old) if home not in leaving]):
            return planned(staying, old, leaving)
        wish = wanted.Wish(Preview(), old.written)
        if leaving:
            wanted.add_plugins(wish, [home for home in _plugins_only(old) if home not in leaving], {})
        result = plan(wish.entries, wish.actual, old.written)
        codex_os.put_back(old.displaced, wish.actual)
        return Outcome(result, Record([], result.written, {}, old.folders), [], [])

    return _carry_out(prepare, dry_run)


def refresh() -> list[str]:
    """Bring the plugin links up to date, and nothing else. Returns notes for the user.

    The links go into the installed hosts or, if `ro install` was never run, into those that are present.
    """

    def prepare(old: Record) -> Outcome:
        links = {entry: marks for entry, marks in old.written.items() if entry.kind == "plugin"}
        others = {entry: marks for entry, marks in old.written.items() if entry not in links}
        wish = wanted.Wish(Preview(), old.written)
        homes = [*still_there(old), *_plugins_only(old)] if still_there(old) else hosts.present()
        wanted.add_plugins(wish, homes, _own_skills() if old.homes else {})
        result = plan(wish.entries, wish.actual, links)
        return Outcome(result, old._replace(written=others | result.written), wish.clashes, [])

    return _carry_out(prepare, dry_run=False).remarks


def planned(homes: list[Home], old: Record, leaving: Sequence[Home] = ()) -> Outcome:
    """What it takes for exactly these homes to have today's content."""
    content, wish = render.load(), wanted.Wish(Preview(), old.written)
    displaced = codex_os.take_over(homes, [agent.name for agent in content.agents], wish.actual, content.notes)
    wanted.add_content(wish, homes, content)
    chat_plugin.add(wish, homes, content.notes)
    with_plugins = [*homes, *(home for home in _plugins_only(old) if home not in [*homes, *leaving])]
    wanted.add_plugins(wish, with_plugins, _own_skills())
    result = plan(wish.entries, wish.actual, old.written)
    new = Record(homes, result.written, old.displaced | displaced, old.folders)
    return Outcome(result, new, wish.clashes, content.notes)


def _plugins_only(old: Record) -> list[Home]:
    """The homes that got plugin links without an install."""
    linked = {entry.path.parent for entry in old.written if entry.kind == "plugin"}
    others = [home for home in map(hosts.home, hosts.layouts()) if home not in old.homes]
    return [home for home in others if (home.folder / "skills").resolve() in linked]


def _own_skills() -> dict[str, Path]:
    return {name: file.parent for name, file in library.sources("skills").items()}


def still_there(old: Record) -> list[Home]:
    return [home for home in old.homes if home.folder.is_dir()]


def _carry_out(prepare: Callable[[Record], Outcome], dry_run: bool) -> Outcome:
    if dry_run:
        return prepare(record.load())
    with files.locked("install"):
        old = record.load()
        apply.sweep(old)
        outcome = prepare(old)
        apply.apply(outcome.plan.changes, old, outcome.record)
        return outcome
