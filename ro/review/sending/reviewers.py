"""Who wrote a change, and who reviews it."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from ro import project
from ro.config.layers import Config
from ro.config.settings import CODEX_MODEL, HOSTS, MODEL, PROVIDERS
from ro.errors import RoError
from ro.git import revisions
from ro.providers import registry
from ro.runs import chat, provider_choice, records

MAX_RUNS = 30

# One place on the panel: who fills it, then who may stand in.
Seat = tuple[str, ...]


def seats(config: Config, author: str | None) -> list[Seat]:
    if named := provider_choice.pinned_providers(config):
        return [(name,) for name in named]
    return [
        tuple(
            provider_choice.allowed_agents(config, first="claude" if author == "codex" else "codex")
        )
    ]


def spelled_out(typed: list[str] | None) -> list[str] | None:
    """`--provider`, in which `all` is those whom the user enabled, the project permits and this machine has."""
    names = [name.strip().lower() for listed in typed or () for name in listed.split(",")]
    if "all" not in names:
        return typed
    config = Config(project.find_root())
    enabled = config.permitted(config[PROVIDERS]) or provider_choice.allowed_agents(config)
    everyone = [name for name in enabled if registry.find_binary(name, config)] or enabled
    return [*everyone, *(name for name in names if name != "all")]


def with_review_model(config: Config) -> Config:
    """A typed --model still wins."""
    return config.with_flag(MODEL["codex"], config[CODEX_MODEL]) if config[CODEX_MODEL] else config


def author(root: Path, files: set[str], tree: str) -> str | None:
    """The family that wrote most of these files. In a chat, its host wrote what no run of ours did."""
    writers: dict[str, str | None] = dict.fromkeys(files, chat.host())
    hosts = ", ".join("?" * len(HOSTS))
    wrote = f"project = ? AND changed != '[]' AND NOT undone AND provider IN ({hosts})"
    for record in reversed(records.select(wrote, (os.fsencode(root), *HOSTS), MAX_RUNS)):
        if record.after and (touched := files.intersection(record.changed)):
            if record.after.head != revisions.find_commit(
                root, "HEAD"
            ):  # from before a commit: is it still as left?
                touched = _unchanged(root, touched, record.after.tree, tree)
            writers |= dict.fromkeys(touched, record.provider)
    counted = Counter(name for name in writers.values() if name in HOSTS)
    return max(sorted(counted), key=counted.__getitem__, default=None)


def _unchanged(root: Path, files: set[str], then: str, now: str) -> set[str]:
    with suppress(RoError):  # its snapshot is gone
        return files - {change.path for change in revisions.list_changes(root, then, now)}
    return set()
