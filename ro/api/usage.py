"""What is known of each provider's quota, without asking any of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ro.config.layers import Config
from ro.config.settings import RESERVE
from ro.providers import specs
from ro.providers.protocol import QuotaWindow
from ro.runs import cooldowns, quota
from ro.runs.cooldowns import Cooldown

WARNING_PERCENT = 10  # a workflow takes many calls, so it is warned before the reserve is reached


class ProviderUsage(NamedTuple):
    """One entry of `ro usage --json`."""

    provider: str
    windows: Sequence[QuotaWindow]  # those that have not reset since they were read
    read_at: float | None  # of the latest reading
    reset_since: Sequence[str]  # the names of the other windows, of which nothing is known now
    cooldown: Cooldown | None


def list_usage(config: Config) -> list[ProviderUsage]:
    """Return every agent's quota, and that of any other provider which is cooling down."""
    cooling = cooldowns.active(config)
    found = []
    for name in dict.fromkeys([*specs.AGENTS, *cooling]):
        windows = quota.read_windows(name)
        current = [window for window in windows if not quota.has_reset(window)]
        read_at = max((window.read_at for window in windows), default=None)
        reset = [window.name for window in windows if window not in current]
        found.append(ProviderUsage(name, current, read_at, reset, cooling.get(name)))
    return found


def warn_if_nearly_spent(config: Config, providers: Sequence[str]) -> Iterator[str]:
    for name in providers:
        window = quota.find_nearly_spent(name, max(config[RESERVE], WARNING_PERCENT))
        if window:
            yield f"Warning: {name} is nearly spent: {quota.describe(window)}. See `ro usage`."
