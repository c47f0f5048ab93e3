"""The settings for every run."""

from ro.config.setting import Setting, at_most, count, one_of, seconds, text

ACCESS_LEVELS = ("read", "write", "network", "full")

ACCESS = Setting(
    "access",
    "write",
    one_of(*ACCESS_LEVELS),
    "What an agent may do: read, write, network or full. A project can only lower it.",
    narrows=lambda project, user: ACCESS_LEVELS.index(project) <= ACCESS_LEVELS.index(user),
    trustable=False,
)
VERIFY = Setting("verify", "", text, "The shell command that proves the work.")
RETRIES = Setting(
    "retries", 2, count(0, 20), "Repair attempts after `verify` fails.", narrows=at_most
)
TIMEOUT = Setting(
    "timeout", 3600.0, seconds, "Time for a whole run.", env=("RO_TIMEOUT",), narrows=at_most
)
IDLE_TIMEOUT = Setting(
    "idle_timeout",
    600.0,
    seconds,
    "How long a provider may be silent with no command running.",
    narrows=at_most,
)
PATIENCE = Setting(
    "patience",
    60.0,
    seconds,
    "How long a failing provider may retry once work is under way, or with nobody to take over.",
    narrows=at_most,
)
PARALLEL = Setting(
    "parallel", 4, count(1, 32), "Calls at once to one provider, in one run.", narrows=at_most
)
