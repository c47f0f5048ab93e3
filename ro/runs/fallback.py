"""Gets an answer from the first provider that can give one. Every model call goes through here."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ro import hosts, templates
from ro.config.settings import ACCESS, ARGUMENTS, EFFORT, MODEL, WAIT_FOR_RESET
from ro.errors import UNAVAILABLE, USAGE, RoError
from ro.process import cancellation, clock
from ro.providers import registry, routes, specs
from ro.providers.protocol import Call, Outcome, Reply, Usage
from ro.runs import attempt, call_masking, cooldowns, cost_limit, quota, recording
from ro.runs.context import Run
from ro.runs.cooldowns import Cooldown
from ro.runs.reset_wait import ResetWait

MAX_MESSAGE = 600


class Continuation(NamedTuple):
    """A shorter call, for the provider of an earlier reply to get in that reply's conversation."""

    reply: Reply
    call: Call


class _TimeAllowed(NamedTuple):
    each: float
    in_all: float


class NoAnswer(RoError):
    """No provider answered. `replies` has the failure of each, and `reasons` explains them."""

    def __init__(self, replies: list[Reply], out_of_time: bool) -> None:
        self.replies = replies
        self.out_of_time = out_of_time
        self.reasons = [f"{each.provider} ({each.outcome}): {_explain(each)}" for each in replies]
        heading = "No provider could answer."
        if out_of_time:
            heading = "The time limit was reached; --timeout raises it."
        outcomes = {reply.outcome for reply in replies}
        is_misuse = Outcome.USAGE in outcomes and outcomes <= {Outcome.USAGE, Outcome.MISSING}
        super().__init__("\n  ".join([heading, *self.reasons]), USAGE if is_misuse else UNAVAILABLE)


def call_with_fallback(
    run: Run,
    providers: Sequence[str],
    call: Call,
    changed_files: Callable[[], list[str]] = list,
    continuation: Continuation | None = None,
    seconds_each: float = math.inf,
    seconds_in_all: float = math.inf,
) -> Reply:
    """Try each provider in turn, and raise NoAnswer if none answers.

    Whoever takes over is told the `changed_files`. With a `continuation`, `call` must still stand
    alone, for any other provider. `seconds_each` limits each try, so that one that hangs leaves
    time for the next, and `seconds_in_all` limits their sum. Neither counts the wait for a slot.
    """
    call = call._replace(project=run.root)
    earlier = [continuation.reply] if continuation else []
    allowed = _TimeAllowed(seconds_each, seconds_in_all)
    wait = ResetWait(run)
    while True:
        try:
            return _try_each(run, providers, call, changed_files, continuation, earlier, allowed)
        except NoAnswer as failure:
            if failure.out_of_time or not _waits_for_reset(run) or not wait.wait(failure.replies):
                raise
            continuation = _find_unfinished(call, failure.replies) or continuation


def continue_with(call: Call, words: str) -> Call:
    """Return the call that only adds these words to a conversation which has had `call`."""
    return call._replace(preamble=str, prompt=words, closing="", images=())


def _try_each(
    run: Run,
    providers: Sequence[str],
    call: Call,
    changed_files: Callable[[], list[str]],
    continuation: Continuation | None,
    earlier: list[Reply],
    allowed: _TimeAllowed,
) -> Reply:
    """Go through the providers once. Each failure is added to `earlier`, for the handovers."""
    binaries = _locate_all(run, providers)
    routes.require_choice(run.root, binaries)
    cooling = cooldowns.active(run.config) if len(binaries) > 1 else {}
    ready = [name for name in binaries if name not in cooling]
    resting = sorted(binaries.keys() & cooling.keys(), key=lambda name: cooling[name].until)
    if continuation:
        ready.sort(key=lambda name: name != continuation.reply.provider)

    failures: list[Reply] = []
    last_deadline = min(run.deadline, call.deadline)
    deadline = last_deadline
    seconds_left = allowed.in_all
    while (ready or resting) and clock.now() < last_deadline and seconds_left > 0:
        if not ready:
            is_out = any(failure.outcome in cooldowns.OUT for failure in failures)
            if is_out or _waits_for_reset(run):
                break
            ready.append(resting.pop(0))  # nobody else can: try the one who is back soonest
        name = _pick_next(run, ready, call)
        ready.remove(name)
        if not failures:
            for skipped in resting:
                run.say(f"{skipped}: skipped: {cooling[skipped]}")

        in_conversation = None if failures else _call_in_conversation(name, continuation)
        chosen = in_conversation or _with_handover(call, earlier, name, changed_files)
        # The slot is held until the outcome is recorded, so whoever is next in line knows it.
        with run.provider_slot(name):
            began = clock.now()
            deadline = min(last_deadline, began + min(allowed.each, seconds_left))
            chosen = chosen._replace(deadline=deadline)
            reply = _call_provider(run, name, binaries[name], chosen, has_successor=bool(ready))
            seconds_left -= clock.now() - began
        if reply.outcome is Outcome.OK:
            return reply

        run.say(f"{name}: {reply.outcome}: {reply.message}")
        if reply.outcome is Outcome.COST:
            raise cost_limit.CostLimitReached(run)
        failures.append(reply)
        earlier.append(reply)
        if in_conversation and reply.outcome in (Outcome.ERROR, Outcome.CONTEXT):
            ready.insert(0, name)  # the conversation is gone or full, so it gets the whole call

    missing = [name for name in providers if name not in binaries]
    unasked = _record_unasked(run, {name: cooling[name] for name in resting}, missing)
    raise NoAnswer(failures + unasked, out_of_time=clock.now() >= deadline)


def _waits_for_reset(run: Run) -> bool:
    return run.is_work and run.config[WAIT_FOR_RESET]


def _pick_next(run: Run, ready: list[str], call: Call) -> str:
    """Return the first that is not down to its reserve. A call that checks work may use that."""
    if call.isolated or not run.is_work:
        return ready[0]
    passed_over = quota.find_passed_over(run.config, ready)
    for name, window in passed_over.items():
        run.say(f"{name}: passed over: {quota.describe(window)} (`usage.reserve`).")
    return ready[len(passed_over)]


def _find_unfinished(call: Call, failures: list[Reply]) -> Continuation | None:
    """Return the way back into the last conversation in which some work was done."""
    worked = [reply for reply in failures if reply.answer or reply.usage.output_tokens]
    if not worked or call.schema:
        return None
    words = templates.render("prompts/carry_on.md")
    return Continuation(worked[-1], continue_with(call, words))


def _locate_all(run: Run, providers: Sequence[str]) -> dict[str, Path]:
    """Return the program of each provider that is installed."""
    found = {name: registry.find_binary(name, run.config) for name in providers}
    return {name: binary for name, binary in found.items() if binary}


def _call_in_conversation(name: str, continuation: Continuation | None) -> Call | None:
    """Return the continuation's call, if it is this provider's conversation that goes on."""
    if continuation and continuation.reply.provider == name and continuation.reply.session:
        return continuation.call._replace(session=continuation.reply.session)
    return None


def _with_handover(
    call: Call, earlier: list[Reply], name: str, changed_files: Callable[[], list[str]]
) -> Call:
    if not earlier or call.schema:
        return call
    from ro.runs import handover

    return handover.add_to_call(call, earlier, name, changed_files)


def _call_provider(run: Run, name: str, binary: Path, call: Call, has_successor: bool) -> Reply:
    """Make one masked and recorded call, and start or end the provider's cool-down."""
    call = call._replace(
        model=call.model or run.config[MODEL[name]],
        effort=run.config[EFFORT[name]] or call.effort,
        project=run.root,
        is_access_chosen=run.config.is_chosen(ACCESS),
        max_cost=cost_limit.find_allowance(run),
        env={**run.caller.child_environment(), **run.processes.new_child_mark(), **call.env},
    )
    if run.is_work and not call.isolated:  # so that they cannot loosen a review
        call = call._replace(arguments=run.config[ARGUMENTS[name]])
    if call.folder and not _is_real_folder(call.start_folder):
        run.say(f"{name}: starts in the project's root, since the folder {call.folder} is gone.")
        call = call._replace(folder="")
    run.before_call()
    cancellation.check()
    number = recording.start_attempt(run.number, run.current_step, name)
    run.say(f"{name}: working")
    masked = call_masking.mask_call(call, run.typed_text)
    spent_before = _read_spent(name, call.session)
    reply = attempt.run_provider(run, name, binary, masked, has_successor, number)
    reply = call_masking.mask_reply(reply, call, run.typed_text)
    reply = reply._replace(provider=name, message=reply.message[:MAX_MESSAGE])
    recording.end_attempt(number, reply, spent_before if reply.session == call.session else None)
    quota.note_reply(reply)
    if clock.now() < call.deadline:  # our own limit says nothing about the provider
        until = cooldowns.update(reply, call.model)
        reply = reply._replace(resets_at=until, is_reset_guessed=until != reply.resets_at)
    return reply


def _is_real_folder(path: Path) -> bool:
    """Whether no agent has removed a folder, or made it a link that would lead the next one out."""
    return path.is_dir() and path.resolve() == path


def _read_spent(provider: str, session: str | None) -> Usage | None:
    """Return what a conversation has spent so far, with the turns that the user had in it."""
    reader = hosts.load_transcripts_of(provider) if session else None
    with suppress(OSError):
        return reader.read_usage(session) if reader and session else None
    return None


def _record_unasked(run: Run, cooling: Mapping[str, Cooldown], missing: list[str]) -> list[Reply]:
    """Record an attempt for each provider that was not even tried, and return them as replies."""
    replies = [
        Reply(Outcome.COOLING, cooldown.message, resets_at=cooldown.until, provider=name)
        for name, cooldown in cooling.items()
    ]
    replies += [Reply(Outcome.MISSING, "Not installed.", provider=name) for name in missing]
    for reply in replies:
        number = recording.start_attempt(run.number, run.current_step, reply.provider)
        recording.end_attempt(number, reply)
    return replies


def _explain(reply: Reply) -> str:
    """Return a failure's message, with what the user can do about it."""
    message = " ".join(reply.message.split())
    if reply.resets_at and reply.outcome in (*cooldowns.OUT, Outcome.COOLING):
        message = str(Cooldown(reply.resets_at, message))
        if reply.is_model_only:
            return f"{message} Its other models may still answer; --model chooses one."
        return message
    if reply.outcome is Outcome.LOGIN and "credentials" in message:
        return f"{message} Log in to that cloud with its own tools."
    names_its_cause = "managed settings" in message or message.startswith("`arguments.")
    names_its_cause |= "cannot apply the" in message
    if reply.outcome is Outcome.USAGE and names_its_cause:
        return message
    spec = specs.BY_NAME[reply.provider]
    advice = {
        Outcome.MISSING: f"Get it with: {spec.install_hint}",
        Outcome.LOGIN: f"Log in with: {spec.login_hint}",
        Outcome.SANDBOX: (
            "Its sandbox cannot start here (see `ro doctor`); "
            "a task can do without it: --access full."
        ),
        Outcome.CONTEXT: "Send less, or choose a larger model with --model.",
        Outcome.USAGE: (
            f"Check --model and --effort, `model.{spec.name}` in `ro config`, and its own settings."
        ),
    }
    return f"{message} {advice.get(reply.outcome, '')}".strip()
