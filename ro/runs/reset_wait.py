"""Waits for a provider's limit to reset, when all are out and the user asked for that."""

import time
from collections import Counter
from collections.abc import Sequence

from ro import templates
from ro.config.settings import MAX_WAIT
from ro.process import cancellation
from ro.providers.protocol import Outcome, Reply
from ro.runs.context import Run

MARGIN_SECONDS = 3  # the provider's clock is not ours
TICK_SECONDS = 0.2
_LIMITS = (Outcome.LIMIT, Outcome.QUOTA)


class ResetWait:
    """The waits of one call. Only a reset that the provider stated is waited for."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._without_reset: Counter[str] = Counter()  # failures in a row that stated none
        self._waited_for: set[str] = set()

    def wait(self, failures: Sequence[Reply]) -> bool:
        """Wait for the earliest reset of these. Return False if there is none within the bound."""
        run = self._run
        for reply in failures:
            if reply.outcome in _LIMITS and reply.resets_at and not reply.is_reset_guessed:
                del self._without_reset[reply.provider]
            elif reply.outcome is not Outcome.COOLING:
                self._without_reset[reply.provider] += 1
        resets = {each.provider: each.resets_at for each in failures if each.resets_at}
        resets = {name: at for name, at in resets.items() if self._is_worth_waiting(name)}
        if not resets:
            run.say("Not waiting: no provider has said when its limit resets.")
            return False
        name = min(resets, key=resets.__getitem__)
        until = resets[name] + MARGIN_SECONDS
        seconds = until - time.time()
        bound = f"`usage.max_wait` is {templates.format_span(run.config[MAX_WAIT])}"
        reset = f"{name} resets at {templates.format_time(until)}"
        if run.time_limit.waited + seconds > run.config[MAX_WAIT]:
            run.say(f"Not waiting: {reset}, and {bound}.")
            return False
        run.say(f"Waiting {templates.format_span(seconds)}: {reset} ({bound}).")
        self._waited_for.add(name)
        with run.time_limit.paused():
            while time.time() < until:  # on the wall clock, which goes on while the machine sleeps
                cancellation.check()
                time.sleep(TICK_SECONDS)
        return True

    def _is_worth_waiting(self, provider: str) -> bool:
        """A reset can take effect late, so one that was waited for gets one more try."""
        return self._without_reset[provider] <= int(provider in self._waited_for)
