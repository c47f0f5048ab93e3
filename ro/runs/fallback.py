"""Getting an answer from the first provider that can give one."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ro import templates
from ro.config.keys.providers import EFFORT, HOSTS, MODEL, PROVIDERS
from ro.config.keys.runs import ACCESS
from ro.config.layers import Config
from ro.errors import UNAVAILABLE, USAGE, RoError
from ro.process import clock, signals, tree
from ro.providers import registry, routes
from ro.providers.protocol import Call, Outcome, Reply
from ro.runs import attempt, call_masking, chat, cooldowns, recording
from ro.runs.context import Run

MAX_MESSAGE = 600


class NoAnswer(RoError):
    """Nobody answered. `replies` has each provider's failure."""

    def __init__(self, replies: list[Reply], out_of_time: bool) -> None:
        self.replies, self.out_of_time = replies, out_of_time
        lines = [f"  {reply.provider} ({reply.outcome}): {_explained(reply)}" for reply in replies]
        heading = (
            "The time limit was reached; --timeout raises it."
            if out_of_time
            else "No provider could answer."
        )
        outcomes = {reply.outcome for reply in replies}
        is_misuse = Outcome.USAGE in outcomes and outcomes <= {Outcome.USAGE, Outcome.MISSING}
        super().__init__("\n".join([heading, *lines]), USAGE if is_misuse else UNAVAILABLE)


def named(config: Config) -> list[str]:
    """Whom `--provider` names, if it was given. A single name pins; the project's list binds the rest."""
    if PROVIDERS.key not in config.flags:
        return []
    names = config[PROVIDERS]
    return list(names) if len(names) == 1 else _some(config.permitted(names))


def agents(config: Config, first: str | None = None) -> list[str]:
    """Who may work in a project, in order. A role's choice comes `first` unless the user gave an order."""
    if names := named(config):
        if consultants := [name for name in names if name not in HOSTS]:
            raise RoError(
                f"{consultants[0]} only gives opinions (`ro consult`). Choose from: {', '.join(HOSTS)}."
            )
        return names
    names = _some([name for name in config.permitted(config[PROVIDERS]) if name in HOSTS])
    return sorted(names, key=lambda name: name != first)


def likely_order(config: Config, providers: Sequence[str]) -> list[str]:
    """For a dry run: whoever is cooling down or not installed comes last."""
    cooling = cooldowns.active(config)
    return sorted(providers, key=lambda name: (not registry.locate(name, config), name in cooling))


def call_with_fallback(
    run: Run,
    providers: Sequence[str],
    call: Call,
    changed: Callable[[], list[str]] = list,
    continuing: tuple[Reply, Call] | None = None,
) -> Reply:
    """Try each provider in turn, and raise NoAnswer if none answers.

    Whoever takes over is told which files have `changed`. With `continuing`, the provider of that reply
    gets that shorter call in its own conversation; `call` must then stand alone, for any other.
    """
    binaries = {name: binary for name in providers if (binary := registry.locate(name, run.config))}
    routes.require_choice(run.root, binaries)
    cooling = cooldowns.active(run.config) if len(binaries) > 1 else {}
    queue = [name for name in binaries if name not in cooling]
    resting = sorted(binaries.keys() & cooling.keys(), key=lambda name: cooling[name].until)
    if continuing:
        queue.sort(key=lambda name: name != continuing[0].provider)
    failures: list[Reply] = []
    earlier = continuing[0] if continuing else None
    while (queue or resting) and clock.now() < min(run.deadline, call.deadline):
        if not queue:
            if any(failure.outcome in cooldowns.OUT for failure in failures):
                break
            queue.append(resting.pop(0))  # nobody else can: try the one who is back soonest
        name = queue.pop(0)
        for skipped in resting if not failures else ():
            run.say(f"{skipped}: skipped: {cooling[skipped]}")
        if continuing and name == continuing[0].provider and continuing[0].session and not failures:
            reply = _try(
                run,
                name,
                binaries[name],
                continuing[1]._replace(session=continuing[0].session),
                bool(queue),
            )
            if reply.outcome in (
                Outcome.ERROR,
                Outcome.CONTEXT,
            ):  # the conversation is gone or full
                queue.insert(0, name)
        else:
            reply = _try(
                run, name, binaries[name], _handed_over(call, earlier, changed), bool(queue)
            )
        if reply.outcome is Outcome.OK:
            return reply
        run.say(f"{name}: {reply.outcome}: {reply.message}")
        failures.append(reply)
        earlier = reply if reply.answer or not earlier else earlier
    unasked = [
        Reply(Outcome.COOLING, cooling[name].message, resets_at=cooling[name].until, provider=name)
        for name in resting
    ]
    unasked += [
        Reply(Outcome.MISSING, "Not installed.", provider=name)
        for name in providers
        if name not in binaries
    ]
    for reply in unasked:
        recording.end_attempt(
            recording.start_attempt(run.number, run.current_step, reply.provider), reply
        )
    raise NoAnswer(failures + unasked, out_of_time=clock.now() >= min(run.deadline, call.deadline))


def _try(run: Run, name: str, binary: Path, call: Call, has_successor: bool) -> Reply:
    call = call._replace(
        model=call.model or run.config[MODEL[name]],
        effort=run.config[EFFORT[name]] or call.effort,
        project=run.root,
        is_access_chosen=run.config.is_chosen(ACCESS),
        env={**chat.child_environment(), **tree.new_mark(), **call.env},
    )
    with run.calling(name):
        signals.check()
        number = recording.start_attempt(run.number, run.current_step, name)
        run.say(f"{name}: working")
        reply = attempt.make(
            run, name, binary, call_masking.mask_call(call, run.request), has_successor, number
        )
    reply = call_masking.mask_reply(reply, call, run.request)
    reply = reply._replace(provider=name, message=reply.message[:MAX_MESSAGE])
    recording.end_attempt(number, reply)
    if clock.now() < min(
        run.deadline, call.deadline
    ):  # our own limit says nothing about the provider
        reply = reply._replace(resets_at=cooldowns.note(reply, call.model))
    return reply


def _handed_over(call: Call, earlier: Reply | None, changed: Callable[[], list[str]]) -> Call:
    files = changed() if earlier else []
    if not earlier or call.schema or not (files or earlier.answer):
        return call
    values = {
        "prompt": call.prompt,
        "provider": earlier.provider,
        "changed": files,
        "said": earlier.answer,
    }
    return call._replace(prompt=templates.render("prompts/handover.md", **values).strip())


def _explained(reply: Reply) -> str:
    provider, message = registry.load(reply.provider), " ".join(reply.message.split())
    if reply.resets_at and reply.outcome in (*cooldowns.OUT, Outcome.COOLING):
        advice_on_model = (
            " Its other models may still answer; --model chooses one."
            if reply.is_model_only
            else ""
        )
        return f"{cooldowns.Cooldown(reply.resets_at, message)}{advice_on_model}"
    if reply.outcome is Outcome.LOGIN and "credentials" in message:
        return f"{message} Log in to that cloud with its own tools."
    if reply.outcome is Outcome.USAGE and "managed settings" in message:
        return message
    advice = {
        Outcome.MISSING: f"Get it with: {provider.INSTALL}",
        Outcome.LOGIN: f"Log in with: {provider.LOGIN}",
        Outcome.SANDBOX: "Its sandbox cannot start here (see `ro doctor`); a task can do without it: --access full.",
        Outcome.CONTEXT: "Send less, or choose a larger model with --model.",
        Outcome.USAGE: f"Check --model and --effort, `model.{reply.provider}` in `ro config`, and its own settings.",
    }
    return f"{message} {advice.get(reply.outcome, '')}".strip()


def _some(names: list[str]) -> list[str]:
    if not names:
        raise RoError(
            "No provider is left: the project's `providers` list allows none of yours. See `ro config`."
        )
    return names
