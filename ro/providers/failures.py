"""Classifying a failure's message, for CLIs that give no category. Never apply it to an answer."""

import re
import time

from ro import secrets
from ro.providers.protocol import Outcome

# The first match wins. Status codes stand before wordings, which change more often.
_WORDINGS = (
    (
        Outcome.LOGIN,
        r"\b(load|find|locate|refresh|resolve|obtain|no|missing|expired)\b[\w ]{0,30} credentials",
    ),
    (
        Outcome.QUOTA,
        r"(?<!disk )(?<!disc )quota|credit balance|out of credits|spend(ing)? (cap|limit)",
    ),
    (Outcome.QUOTA, r"(status|http):? 402"),
    (Outcome.LIMIT, r"(status|http|error):? 429|\(429\)"),
    (Outcome.LOGIN, r"(status|http|error):? 40[13]"),
    (Outcome.OUTAGE, r"(status|http|error):? 5\d\d"),
    (
        Outcome.CONTEXT,
        r"context.(window|length)|(prompt|input|request|messages?)( is| was| are)? too (long|large)",
    ),
    (Outcome.CONTEXT, r"exceeds the maximum length"),
    (Outcome.LIMIT, r"(rate|usage).?limit|(hit|reached) your\b.{0,40}\blimit|too many requests"),
    (Outcome.LIMIT, r"(hour|hourly|daily|weekly|monthly|session) limit reached"),
    (Outcome.LOGIN, r"unauthori[sz]ed|not logged in|(log|sign) ?in\b|api.key|refresh token"),
    (Outcome.LOGIN, r"missing environment variable"),
    (
        Outcome.OUTAGE,
        r"high demand|at capacity|overloaded|disconnected|connection|network|timed out|unavailable",
    ),
    (
        Outcome.USAGE,
        r"model|unexpected argument|unknown (option|feature|config)|invalid|error loading|no longer",
    ),
)
# A crash, or a fault of this machine. Its words, such as a path or "temporarily unavailable", say nothing of an API.
_LOCAL = r"panicked|\(os error \d+\)|\bE(DQUOT|NOSPC|NAMETOOLONG|2BIG|MFILE|NFILE|NOMEM|AGAIN|ROFS|ACCES|PERM|NOENT)\b"
_NETWORK = r"connection|disconnected|network"


def classify(message: str, otherwise: Outcome = Outcome.ERROR) -> Outcome:
    message = message[:2000]
    if re.search(_LOCAL, message) and not re.search(_NETWORK, message, re.I):
        return Outcome.ERROR
    return next(
        (outcome for outcome, wording in _WORDINGS if re.search(wording, message, re.I)), otherwise
    )


def reset_time(message: str) -> float | None:
    """From "try again at 11:17 AM" or "at Jan 5th, 2027 9:17 AM", in local time, or "in 20s"."""
    if wait := re.search(r"try again in (\d{1,6}(?:\.\d+)?) ?(ms|[smhd])", message):
        return (
            time.time()
            + float(wait[1]) * {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}[wait[2]]
        )
    if at := re.search(
        r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", message, re.I
    ):
        day = f"{at[1]} {at[2]}" if at[1] else time.strftime("%b %d %Y")
        try:
            return (
                time.mktime(time.strptime(f"{day} {at[3]}", "%b %d %Y %I:%M %p")) + 59
            )  # seconds are cut off
        except (ValueError, OverflowError):
            return None
    return None


def last_words(stderr: str, code: int | None) -> str:
    """The cause of an exit that left no failure event."""
    lines = [line.strip() for line in stderr.splitlines() if line.strip()]
    errors = [at for at, line in enumerate(lines) if line.lower().startswith("error")]
    ending = f"was ended by signal {-code}" if code and code < 0 else f"exited with code {code}"
    cause = " ".join(lines[errors[-1] :][:2] if errors else lines[-2:])
    return secrets.mask(cause)[:500] or f"It {ending} and gave no answer."
