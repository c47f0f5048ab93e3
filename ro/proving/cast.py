"""Chooses who proves and who fixes a review's findings."""

from ro.config.layers import Config
from ro.config.settings import PROVIDERS, ROLES
from ro.providers import specs
from ro.review.result import Coverage
from ro.runs import provider_choice


def configure_agents(config: Config, coverage: Coverage) -> Config:
    """Return the settings under which the author's family fixes.

    If the author is unknown, `roles.fixer` does, or else another family than the reviewer's.
    """
    config = _widen_panel(config, coverage.author)
    reviewer = next(iter(coverage.reviewers), None)
    fixer = provider_choice.pick_checkers(config, reviewer)[0]
    if coverage.author in provider_choice.allowed_agents(config):
        fixer = coverage.author
    elif config.is_set(ROLES["fixer"]):
        fixer = config[ROLES["fixer"]]
    return config.with_flag(ROLES["fixer"], fixer).with_flag(ROLES["builder"], fixer)


def _widen_panel(config: Config, author: str | None) -> Config:
    """`--provider` names the reviewers. Of all others, only the author gets the code."""
    panel = provider_choice.pinned_providers(config)
    if not panel:
        return config
    flags = config.command_line
    values = {key: value for key, value in flags.values.items() if key != PROVIDERS.key}
    unpinned = Config(config.root, flags._replace(values=values))
    names = [name for name in panel if name in specs.AGENTS]
    if author in unpinned.permitted(unpinned[PROVIDERS]) and author not in names:
        names.append(author)
    if not names:  # consultants cannot edit
        return unpinned
    return unpinned.with_flag(PROVIDERS, ",".join(names))
