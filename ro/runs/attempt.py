"""Follows one call to one provider, and decides when to stop waiting for it."""

import os
from collections.abc import Iterable
from pathlib import Path

from ro.config.settings import IDLE_TIMEOUT, PATIENCE
from ro.process import clock
from ro.process.child import Child
from ro.providers import specs
from ro.providers.protocol import (
    Activity,
    Call,
    CheckSandbox,
    Event,
    LaunchCommand,
    Notice,
    Outcome,
    OutputReader,
    Refused,
    Reply,
    Retry,
    Started,
    Stop,
    TurnFinished,
)
from ro.runs import recording
from ro.runs.context import Run

# Codex reports its first failure after about 3 s, and the next provider must be asked within 5 s.
QUICK_SECONDS = 2.5
LOGIN_RETRIES = 3  # enough to refresh a token
LINGER_SECONDS = 3  # from its result to its exit, for the user's end-of-session hooks


class Watch:
    """Decides when a CLI has retried enough. Silence is no sign, since a model may be thinking."""

    def __init__(self, patience: float, has_successor: bool) -> None:
        self._patience = patience
        self._has_successor = has_successor
        self._started = clock.now()
        self._trouble_since = self._started
        self._has_worked = False
        self._retries = 0

    def saw_work(self) -> None:
        self._has_worked = True
        self._retries = 0

    def gives_up(self, retry: Retry) -> bool:
        """Count a retry, and return whether to stop the CLI rather than wait for it."""
        now = clock.now()
        if not self._retries:
            self._trouble_since = now
        self._retries += 1
        next_try = now + retry.delay
        if retry.outcome is Outcome.LOGIN and self._retries >= LOGIN_RETRIES:
            return True
        if self._has_successor and not self._has_worked:
            is_out = retry.outcome in (Outcome.LIMIT, Outcome.QUOTA)
            return is_out or next_try - self._started > QUICK_SECONDS
        return next_try - self._trouble_since > self._patience


class Attempt:
    """Follows a running CLI until it ends, or must be stopped."""

    def __init__(self, run: Run, name: str, call: Call, has_successor: bool, number: int) -> None:
        self._run = run
        self._name = name
        self._call = call
        self._number = number
        self._watch = Watch(run.config[PATIENCE], has_successor)
        self._idle = run.config[IDLE_TIMEOUT]
        self._heard = clock.now()
        self._finished: float | None = None  # when it gave its result
        self._has_fresh_trial = False
        self._stop: Stop | None = None  # stands whatever the CLI goes on to say
        self._given_up: Stop | None = None  # stands only if the CLI has not ended by itself

    def follow(self, command: LaunchCommand, reader: OutputReader) -> Reply:
        """Start the CLI, send it the prompt, and read its events until there is a reply."""

        def hear(events: Iterable[Event]) -> None:
            for event in events:
                self._handle(event, command)

        env = {**self._call.env, **command.env}
        with Child(
            command.argv,
            command.cwd,
            env,
            command.reads_stderr,
            on_stderr=lambda data: hear(reader.read_stderr(data)),
        ) as child:
            stdin = command.stdin() if callable(command.stdin) else command.stdin
            self._heard = clock.now()
            if self._run.save_watch:
                self._run.save_watch.begin_call()
            for line in child.lines(stdin.encode(errors="replace")):
                if self._run.save_watch:
                    self._run.save_watch.note(bool(line), reader.is_idle)
                if line or reader.busy:
                    self._heard = clock.now()
                if line:
                    hear(reader.read(line))
                if child.code is not None:
                    continue
                stop = self._stop or self._reason_to_give_up()
                if stop:
                    reply = reader.finish(None, child.stderr)
                    return reply._replace(outcome=stop.outcome, message=stop.message)
                if self._finished is not None and clock.now() - self._finished > LINGER_SECONDS:
                    return reader.finish(0, child.stderr)
            reply = reader.finish(child.code, child.stderr)
        if self._stop and reply.outcome is Outcome.OK:
            return reply._replace(outcome=self._stop.outcome, message=self._stop.message)
        return reply

    def _handle(self, event: Event, command: LaunchCommand) -> None:
        _report(self._run, self._name, self._call, event, self._number)
        match event:
            case Activity():
                self._watch.saw_work()
                self._heard = clock.now()
            case Started():
                self._finished = None  # Claude begins another turn
            case Retry() if self._watch.gives_up(event):
                self._given_up = Stop(event.outcome, event.message)
            case Stop():
                self._stop = event
            case TurnFinished():
                self._finished = clock.now()
                if self._run.save_watch:
                    self._run.save_watch.end_turn()
            case CheckSandbox(fresh) if command.sandbox_fault and not self._has_fresh_trial:
                self._has_fresh_trial = fresh
                fault = command.sandbox_fault(fresh)
                if fault:
                    self._stop = Stop(Outcome.SANDBOX, fault)

    def _reason_to_give_up(self) -> Stop | None:
        if self._finished is not None:
            return None
        if clock.now() - self._heard > self._idle:
            return Stop(
                Outcome.TIMEOUT, f"Silent for {self._idle:g} s (the `idle_timeout` setting)."
            )
        if clock.now() > self._call.deadline:
            return Stop(Outcome.TIMEOUT, "The time ran out.")
        return self._given_up


def run_provider(
    run: Run, name: str, binary: Path, call: Call, has_successor: bool, number: int
) -> Reply:
    """Make the call as the attempt with this number. A refusal to start is a reply too."""
    provider = specs.BY_NAME[name].load()
    attempt = Attempt(run, name, call, has_successor, number)
    try:
        with provider.launch(binary, call) as command:
            for notice in command.notices:
                run.say(f"{name}: {notice}")
            return attempt.follow(command, provider.reader(call))._replace(notices=command.notices)
    except Refused as refusal:
        return Reply(refusal.outcome, str(refusal))
    except OSError as error:
        if error.filename != str(binary):
            raise
        return Reply(Outcome.MISSING, f"{binary} cannot be started: {error.strerror}.")


def _report(run: Run, name: str, call: Call, event: Event, number: int) -> None:
    """Pass on to the run's record and progress what an event tells."""
    own_folder = f"{call.cwd}{os.sep}"
    match event:
        case Started(session):
            recording.note_session(number, session)
        case Activity(text, files):
            if text.startswith("$ "):
                command = text.replace(f"{call.start_folder}{os.sep}", "")
                run.note_command(command)
                run.say(f"{name}: {command}", is_command=True)
            elif text.strip():
                run.say(f"{name}: {text.replace(own_folder, '')}")
            if files:
                paths = [os.path.normpath(call.start_folder / path) for path in files]
                run.record_edits(paths)
                edited = ", ".join(path.removeprefix(own_folder) for path in paths)
                run.say(f"{name}: edit {edited}")
        case Retry(message=message):
            run.say(f"{name}: retrying: {message}")
        case Notice(text):
            run.say(f"{name}: {text}")
