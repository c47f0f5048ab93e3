"""Classifying a failure's message, for CLIs that give no category. Never apply it to an answer."""

import re
import time

from ro import masking
from ro.providers.protocol import Outcome

# The first match wins. Status codes come before wordings, which change more often.
_WORDINGS = (
    (Outcome.LOGIN, r"\b(load|find|locate|refresh|resolve|obtain)\b[\w ]{0,30} credentials"),
    (Outcome.LOGIN, r"\b(no|missing|expired)\b[\w ]{0,30} credentials"),
    (Outcome.QUOTA, r"(?<!disk )(?<!disc )quota|credit balance|out of credits"),
    (Outcome.QUOTA, r"spend(ing)? (cap|limit)"),
    (Outcome.QUOTA, r"(status|http):? 402"),
    (Outcome.LIMIT, r"(status|http|error):? 429|\(429\)"),
    (Outcome.LOGIN, r"(status|http|error):? 40[13]"),
    (Outcome.OUTAGE, r"(status|http|error):? 5\d\d"),
    (Outcome.CONTEXT, r"context.(window|length)|exceeds the maximum length"),
    (Outcome.CONTEXT, r"(prompt|input|request|messages?)( is| was| are)? too (long|large)"),
    (Outcome.LIMIT, r"(rate|usage).?limit|(hit|reached) your\b.{0,40}\blimit|too many requests"),
    (Outcome.LIMIT, r"(hour|hourly|daily|weekly|monthly|session) limit reached"),
    (Outcome.LOGIN, r"unauthori[sz]ed|not logged in|(log|sign) ?in\b|api.key|refresh token"),
    (Outcome.LOGIN, r"missing environment variable"),
    (Outcome.OUTAGE, r"high demand|at capacity|overloaded|unavailable"),
    (Outcome.OUTAGE, r"disconnected|connection|network|timed out"),
    (Outcome.USAGE, r"unexpected argument|unknown (option|feature|config)"),
    (Outcome.USAGE, r"model|invalid|error loading|no longer"),
)
# A crash, or a fault of this machine. Its words, such as a path or "temporarily unavailable",
# say nothing of an API.
_LOCAL_FAULT = (
    r"panicked|\(os error \d+\)"
    r"|\bE(DQUOT|NOSPC|NAMETOOLONG|2BIG|MFILE|NFILE|NOMEM|AGAIN|ROFS|ACCES|PERM|NOENT)\b"
)
_NETWORK = r"connection|disconnected|network"
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def classify(message: str, otherwise: Outcome = Outcome.ERROR) -> Outcome:
    """The outcome that a failure's words point to."""
    message = message[:2000]
    if re.search(_LOCAL_FAULT, message) and not re.search(_NETWORK, message, re.I):
        return Outcome.ERROR
    for outcome, wording in _WORDINGS:
        if re.search(wording, message, re.I):
            return outcome
    return otherwise


def classify_exit(message: str, code: int | None) -> Outcome:
    """Classify the failure of a CLI that exits with 2 when its command line is wrong."""
    return classify(message, Outcome.USAGE if code == 2 else Outcome.ERROR)


def parse_reset_time(message: str, said_at: float | None = None) -> float | None:
    """When a limit ends, from "try again in 20s", "at 11:17 AM" or "at Jan 5th, 2027 9:17 AM"."""
    said_at = said_at or time.time()
    wait = re.search(r"try again in (\d{1,6}(?:\.\d+)?) ?(ms|[smhd])", message)
    if wait:
        return said_at + float(wait[1]) * _UNIT_SECONDS[wait[2]]
    moment = re.search(
        r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", message, re.I
    )
    if not moment:
        return None
    day, year, clock_time = moment.groups()
    date = f"{day} {year}" if day else time.strftime("%b %d %Y", time.localtime(said_at))
    try:
        minute = time.mktime(time.strptime(f"{date} {clock_time}", "%b %d %Y %I:%M %p"))
    except (ValueError, OverflowError):
        return None
    return minute + 59  # the message cuts the seconds off


def describe_exit(stderr: str, code: int | None) -> str:
    """The cause of an exit that left no failure event: its last error, or its last lines."""
    lines = [line.strip() for line in stderr.splitlines() if line.strip()]
    cause = lines[-2:]
    for number, line in enumerate(lines):
        if line.lower().startswith("error"):
            cause = lines[number : number + 2]
    if cause:
        return masking.mask(" ".join(cause))[:500]
    if code and code < 0:
        return f"It was ended by signal {-code} and gave no answer."
    return f"It exited with code {code} and gave no answer."
