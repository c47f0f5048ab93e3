from ro.config.setting import Setting, at_most, seconds

MAX_SECONDS = 1800  # the hosts' own limit, in installers/plugin/hooks/hooks.json, is a little above


def review_time(value: object) -> float:
    if (found := seconds(value)) > MAX_SECONDS:
        raise ValueError(f"expected at most {MAX_SECONDS // 60}m")
    return found


GATE_TIMEOUT = Setting(
    "gate.timeout", 600.0, review_time, "How long the gate waits for a review.", narrows=at_most
)
