"""The settings for the gate."""

from ro.config.setting import Setting, at_most, seconds

# The hosts' own limit, in installers/plugin/hooks/hooks.json, is a little above this.
MAX_SECONDS = 1800


def review_time(value: object) -> float:
    """Parse a time for which a host will wait for the gate."""
    duration = seconds(value)
    if duration > MAX_SECONDS:
        raise ValueError(f"expected at most {MAX_SECONDS // 60}m")
    return duration


GATE_TIMEOUT = Setting(
    "gate.timeout", 600.0, review_time, "How long the gate waits for a review.", narrows=at_most
)
