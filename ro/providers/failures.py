"""Classifying a failure's message, for CLIs that give no category. Never apply it to an answer."""

import re
import time

from ro.providers.protocol import Outcome

# The first match wins. Status codes stand before wordings, which change more often.
_WORDINGS = (
    (Outcome.QUOTA, r"quota|credit balance|out of credits|spend(ing)? (cap|limit)|(status|http):? 402"),
    (Outcome.LIMIT, r"(status|http|error):? 429|\(429\)"),
    (Outcome.LOGIN, r"(status|http|error):? 40[13]"),
    (Outcome.OUTAGE, r"(status|http|error):? 5\d\d"),
    (Outcome.CONTEXT, r"context.(window|length)|too long|exceeds the maximum length"),
    (Outcome.LIMIT, r"(rate|usage).?limit|(hit|reached) your\b.{0,40}\blimit|limit reached|too many requests"),
    (Outcome.LOGIN, r"unauthori[sz]ed|not logged in|(log|sign) ?in\b|api.key|refresh token|environment variable"),
    (Outcome.OUTAGE, r"high demand|at capacity|overloaded|disconnected|connection|network|timed out|unavailable"),
    (Outcome.USAGE, r"model|unexpected argument|unknown (option|feature|config)|invalid|error loading|no longer"),
)
# What commands say in a sandbox. Claude reports a refused connection itself; in Codex's, sockets just fail.
_NO_WRITING = ("read-only file system", "operation not permitted")
_NO_NETWORK = (
    r"deny network-outbound \S+",
    "could not resolve host",
    "could(n't| not) connect to server",
    "failure in name resolution",
    "getaddrinfo EAI_AGAIN",
)


def classify(message: str, otherwise: Outcome = Outcome.ERROR) -> Outcome:
    return next((outcome for outcome, wording in _WORDINGS if re.search(wording, message[:2000], re.I)), otherwise)


def is_sandbox_failure(output: str) -> bool:
    return output.lstrip().removeprefix("Exit code 1").lstrip().startswith(("bwrap:", "sandbox-exec:"))


def blocked_line(output: str, access: str = "write") -> str:
    """The line of a failed command's output that shows the sandbox of this access stopped it, or ""."""
    signs = {"full": (), "network": _NO_WRITING}.get(access, _NO_WRITING + _NO_NETWORK)
    for sign in signs:
        if found := re.search(sign, output, re.I):
            return output[max(0, found.start() - 160) : found.end()].rpartition("\n")[2]
    return ""


def reset_time(message: str) -> float | None:
    """From "try again at 11:17 AM" or "at Jan 5th, 2027 9:17 AM", in local time, or "in 20s"."""
    if wait := re.search(r"try again in (\d{1,6}(?:\.\d+)?) ?(ms|[smhd])", message):
        return time.time() + float(wait[1]) * {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}[wait[2]]
    if at := re.search(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", message, re.I):
        day = f"{at[1]} {at[2]}" if at[1] else time.strftime("%b %d %Y")
        try:
            return time.mktime(time.strptime(f"{day} {at[3]}", "%b %d %Y %I:%M %p")) + 59  # seconds are cut off
        except (ValueError, OverflowError):
            return None
    return None


def last_words(stderr: str, code: int | None) -> str:
    """The cause of an exit that left no failure event."""
    lines = [line.strip() for line in stderr.splitlines() if line.strip()]
    errors = [at for at, line in enumerate(lines) if line.lower().startswith("error")]
    ending = f"was ended by signal {-code}" if code and code < 0 else f"exited with code {code}"
    return " ".join(lines[errors[-1] :][:2] if errors else lines[-2:])[:500] or f"It {ending} and gave no answer."
