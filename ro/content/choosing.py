"""Which plugins a task gets: a few loaded whole, and a few more offered for the model to open."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ro.config.keys import plugins as keys
from ro.config.layers import Config
from ro.content import frontmatter, index, ranking, skill
from ro.errors import RoError


class Pick(NamedTuple):
    name: str
    description: str
    folder: Path
    file: Path
    body: str  # "" for one that is only offered
    why: str


class Choice(NamedTuple):
    loaded: list[Pick]
    offered: list[Pick]
    notes: list[str]


def choose(config: Config, task: str, named: Iterable[str] = ()) -> Choice:
    """The `named` plugins always load; the task's words decide on the others."""
    entries, notes = index.available(config.root)
    asked = list(dict.fromkeys(_find(name, entries) for name in named))
    loaded = [
        _pick(name, entries[name], "named with --plugin")
        for name in asked
        if not entries[name].problem
    ]
    offered: list[Pick] = []
    most_loaded = max(config[keys.LOAD], len(loaded))
    candidates = {
        name: (entry.name_terms, entry.terms)
        for name, entry in entries.items()
        if not (entry.manual or entry.problem or name in asked)
    }
    for match in ranking.rank(task, candidates) if candidates else ():
        loads = match.confident and len(loaded) < most_loaded
        if not loads and len(offered) == config[keys.OFFER]:
            break
        why = f"{'confident' if match.confident else 'plausible'} match on {', '.join(match.words[:8])}"
        pick = _pick(match.name, entries[match.name], why)
        if not skill.is_manual_for_codex(pick.folder):
            (loaded if loads else offered).append(pick)
    return Choice(_with_bodies(loaded, config[keys.BUDGET], notes), offered, notes)


def _find(name: str, entries: Mapping[str, index.Entry]) -> str:
    name = name.strip()
    if name in entries:
        return name
    if alike := [known for known in entries if known.casefold() == name.casefold()]:
        return alike[0]
    import difflib

    near = "".join(
        f" Did you mean `{known}`?" for known in difflib.get_close_matches(name, entries, 1)
    )
    raise RoError(
        f"No plugin `{name}` is installed.{near}\nSee `ro plugin list` and `ro plugin search`."
    )


def _pick(name: str, entry: index.Entry, why: str) -> Pick:
    file = Path(entry.file)
    return Pick(name, entry.description, file.parent, file, "", why)


def _with_bodies(picks: list[Pick], room: int, notes: list[str]) -> list[Pick]:
    """Short bodies go in whole, and the long ones share what is left of `room` bytes."""
    bodies = {}
    for pick in picks:
        try:
            bodies[pick.name] = (
                frontmatter.split(skill.text_of(pick.file))[1] or pick.description
            ).encode()
        except (ValueError, OSError) as error:
            notes.append(f"Plugin `{pick.name}` is skipped: {error} ({pick.folder}).")
    fitted = {}
    readable = [pick for pick in picks if pick.name in bodies]
    for done, pick in enumerate(sorted(readable, key=lambda pick: len(bodies[pick.name]))):
        body, share = bodies[pick.name], room // (len(readable) - done)
        fitted[pick.name] = (
            body.decode() if len(body) <= share else _beginning(body[:share], pick.file)
        )
        room -= min(len(body), share)
    return [pick._replace(body=fitted[pick.name]) for pick in readable]


def _beginning(start: bytes, file: Path) -> str:
    from ro import templates

    whole_lines = start.rpartition(b"\n")[0] or start
    return templates.render(
        "prompts/skill_cut.md", start=whole_lines.decode(errors="ignore").rstrip(), file=file
    )
