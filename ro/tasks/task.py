"""The run of kind `task`."""

from ro.config import trust
from ro.config.keys.memory import MODE
from ro.config.keys.runs import VERIFY
from ro.config.layers import Config
from ro.errors import FAILED
from ro.memory import scaffold
from ro.providers import registry
from ro.providers.protocol import Call, Json, Reply
from ro.runs import asking
from ro.runs.active import Result, Run
from ro.tasks import prompt
from ro.tasks.prompt import Prompt, Task
from ro.workspace import project, snapshots


def verify_command(config: Config, mode: str) -> str:
    """A task that cannot write has nothing to prove, unless the command line asks for it."""
    applies = prompt.access(config, mode) != "read" or VERIFY.key in config.flags
    return config.command(VERIFY) if applies else ""


def execute(run: Run) -> Result:
    config, task = run.config, Task(**run.request["task"])
    providers, verify = asking.agents(config), verify_command(config, task.mode)
    shaped = _prepare(run, providers, task, verify)
    call = Call(
        prompt.joined(shaped.parts),
        run.root,
        shaped.closing,
        prompt.access(config, task.mode),
        readable=shaped.readable,
        commands=trusted_commands(config, verify),
        own_memory=config[MODE] == "auto",
    )
    details: Json = {"mode": task.mode, "access": call.access, "prompt_parts": [p.digest for p in shaped.parts]}
    try:
        call, reply = _ask(run, providers, call, shaped)
        denials = reply.denials
        run.after = snapshots.take(run.root) if run.before else None
        error = None
        if denials and task.mode != "analyze" and not run.changed_files():
            error = "The task changed nothing, and was denied what it tried."
        elif verify:
            from ro.tasks import verifying

            run.after = None
            reply, checked, why = verifying.until_proved(run, providers, call, reply, verify)
            details["verify"] = {"command": verify, "passed": not why, **checked._asdict()}
            error = f"`{verify}` still fails: {why}." if why else None
    except asking.NoAnswer as failure:
        return Result(None, None, FAILED if failure.out_of_time else failure.exit_code, str(failure), details)
    details["denials"] = list(dict.fromkeys(denials + reply.denials))
    return Result(reply.answer, reply.provider, FAILED if error else 0, error, details)


def trusted_commands(config: Config, verify: str) -> tuple[str, ...]:
    """What an agent may run even without a sandbox."""
    item = project.test_command_item(config.root)
    detected = project.test_command(config.root) if item and trust.granted(config.root, item) else ""
    return tuple(filter(None, (verify, detected)))


def _prepare(run: Run, providers: list[str], task: Task, verify: str) -> Prompt:
    writes = prompt.access(run.config, task.mode) != "read"
    can_start = any(registry.locate(name, run.config) for name in providers)
    if writes and can_start and (created := scaffold.on_first_task(run.config)):
        run.say(f"Created {', '.join(created)} (`ro config set memory.auto_init false` turns this off).")
    for path in task.shares:
        from ro.memory import sharing

        run.say(f"Kept {sharing.keep(run.root, path).relative_to(run.root)}.")
    # git takes the snapshot while Python shapes the prompt.
    shaped, _ = run.together([lambda: prompt.shape(run.config, task, verify), run.protect if writes else lambda: None])
    assert shaped
    for note in shaped.notes:
        run.say(note)
    return shaped


def _ask(run: Run, providers: list[str], call: Call, shaped: Prompt) -> tuple[Call, Reply]:
    """The reply, and the call that tells the whole story to a provider that comes in later."""
    if not (parent := run.request.get("follows")):
        return call, asking.ask(run, providers, call, run.changed_files)
    from ro.tasks import conversation

    earlier = conversation.before(parent)
    news = [part for part in shaped.parts if not (part.is_background and part.digest in earlier.seen)]
    whole = call._replace(prompt=prompt.joined([*shaped.parts, earlier.retold]))
    continuing = earlier.last, call._replace(prompt=prompt.joined(news))
    return whole, asking.ask(
        run, providers, whole, lambda: sorted({*earlier.changed, *run.changed_files()}), continuing
    )
