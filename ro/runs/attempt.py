"""One call to one provider: watching it, and deciding when to stop waiting."""

import math
import os
from pathlib import Path

from ro.config.keys.runs import IDLE_TIMEOUT, PATIENCE
from ro.process import clock
from ro.process.child import Child
from ro.providers import registry
from ro.providers.protocol import Activity, Call, Event, Notice, Outcome, Refused, Reply, Retry, Started
from ro.runs import recording
from ro.runs.active import Run

# Codex reports its first failure after about 3 s, and the next provider must be asked within 5 s.
QUICK_SECONDS = 2.5
LOGIN_RETRIES = 3  # enough to refresh a token


class Watch:
    """Judges by the CLI's own retry events, because silence may just be a model thinking."""

    def __init__(self, patience: float, has_successor: bool) -> None:
        self._patience, self._has_successor = patience, has_successor
        self._started = self._trouble_since = clock.now()
        self._worked, self._retries = False, 0

    def saw_work(self) -> None:
        self._worked, self._retries = True, 0

    def gives_up(self, retry: Retry) -> bool:
        now = clock.now()
        if not self._retries:
            self._trouble_since = now
        self._retries += 1
        next_try = now + retry.delay
        if retry.outcome is Outcome.LOGIN and self._retries >= LOGIN_RETRIES:
            return True
        if self._has_successor and not self._worked:
            return retry.outcome in (Outcome.LIMIT, Outcome.QUOTA) or next_try - self._started > QUICK_SECONDS
        return next_try - self._trouble_since > self._patience


def make(run: Run, name: str, binary: Path, call: Call, has_successor: bool, number: int) -> Reply:
    provider, watch = registry.load(name), Watch(run.config[PATIENCE], has_successor)
    reader, idle = provider.reader(call), run.config[IDLE_TIMEOUT]
    stopped: Reply | None = None
    try:
        with (
            provider.launch(binary, call) as command,
            Child(command.argv, command.cwd, {**call.env, **command.env}, command.reads_stderr) as child,
        ):
            stdin = command.stdin() if callable(command.stdin) else command.stdin
            heard = clock.now()
            for line in child.lines(stdin.encode(errors="replace")):
                now = clock.now()
                heard = now if line or reader.busy else heard
                for event in reader.read(line) if line else ():
                    _report(run, name, call, event, number)
                    if isinstance(event, Activity):
                        watch.saw_work()
                    elif isinstance(event, Retry) and watch.gives_up(event):
                        stopped = Reply(event.outcome, event.message)
                if now - heard > idle:
                    stopped = Reply(Outcome.TIMEOUT, f"Silent for {idle:g} s (the `idle_timeout` setting).")
                elif now > min(run.deadline, call.deadline):
                    stopped = Reply(Outcome.TIMEOUT, "The time ran out.")
                if stopped and child.code is None:
                    break
            else:
                return reader.finish(child.code, child.stderr)
    except Refused as refusal:
        return Reply(refusal.outcome, str(refusal))
    except OSError as error:
        if error.filename != str(binary):
            raise
        return Reply(Outcome.MISSING, f"{binary} cannot be started: {error.strerror}.")
    return reader.finish(None, child.stderr)._replace(outcome=stopped.outcome, message=stopped.message)


def _report(run: Run, name: str, call: Call, event: Event, number: int) -> None:
    match event:
        case Started(session):
            recording.note_session(number, session)
        case Activity(text, files):
            if text.strip():
                run.say(f"{name}: {text.replace(f'{call.cwd}{os.sep}', '')}")
            if files:
                run.name_files(call.cwd / path for path in files)
                run.say(f"{name}: edit {', '.join(path.removeprefix(f'{call.cwd}{os.sep}') for path in files)}")
        case Retry(_, message, delay) if delay < math.inf:
            run.say(f"{name}: retrying: {message}")
        case Notice(text):
            run.say(f"{name}: {text}")
