"""Finds out who wrote a change, and picks who reviews it."""

import os
from collections import Counter
from pathlib import Path

from ro import project
from ro.config.layers import Config
from ro.config.settings import MODEL, PROVIDERS, REVIEW_MODEL
from ro.errors import RoError
from ro.git import revisions
from ro.providers import registry, specs
from ro.review import git_cache
from ro.runs import provider_choice, records
from ro.runs.caller import Caller

MAX_RUNS = 30

# One place on the panel: the provider that fills it, and then those that may stand in.
ReviewerChain = tuple[str, ...]


def pick_panel(config: Config, author: str | None) -> list[ReviewerChain]:
    """Return a chain for each provider that `--provider` names, or else one of all checkers."""
    pinned = provider_choice.pinned_providers(config)
    if pinned:
        return [(name,) for name in pinned]
    checkers = provider_choice.pick_checkers(config, author)
    if author is None:
        # The order of `providers` says who should write. It has no say in who reviews.
        checkers.sort(key=lambda name: name != specs.AGENTS[0])
    return [tuple(checkers)]


def expand_all(typed: list[str] | None) -> list[str] | None:
    """Replace `all` in `--provider` with those that are enabled, permitted and installed."""
    names = [name.strip().lower() for name in ",".join(typed or ()).split(",")]
    if "all" not in names:
        return typed
    config = Config(project.find_root())
    enabled = config.permitted(config[PROVIDERS]) or provider_choice.allowed_agents(config)
    everyone = [name for name in enabled if registry.find_binary(name, config)] or enabled
    return [*everyone, *(name for name in names if name != "all")]


def with_review_model(config: Config) -> Config:
    """Return the config with the models that are set for reviewing. A typed --model still wins."""
    for name, setting in REVIEW_MODEL.items():
        if config[setting]:
            config = config.with_flag(MODEL[name], config[setting])
    return config


def find_author(root: Path, caller: Caller, files: set[str], tree: str) -> str | None:
    """Return the agent that wrote most of these files. A chat wrote what no run of ours did."""
    writers = dict.fromkeys(files, caller.provider)
    marks = ", ".join("?" * len(specs.AGENTS))
    condition = f"project = ? AND changed != '[]' AND NOT undone AND provider IN ({marks})"
    for record in reversed(records.select(condition, (os.fsencode(root), *specs.AGENTS), MAX_RUNS)):
        touched = files.intersection(record.changed)
        if not (record.after and touched):
            continue
        # A run from before a commit counts only for the files that are still as it left them.
        if record.after.head != git_cache.find_commit(root, "HEAD"):
            touched = _unchanged_files(root, touched, record.after.tree, tree)
        writers |= dict.fromkeys(touched, record.provider)
    counts = Counter(name for name in writers.values() if name and name in specs.AGENTS)
    return max(sorted(counts), key=counts.__getitem__, default=None)


def _unchanged_files(root: Path, files: set[str], then: str, now: str) -> set[str]:
    try:
        return files - {change.path for change in revisions.list_changes(root, then, now)}
    except RoError:  # the run's snapshot is gone
        return set()
