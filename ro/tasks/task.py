"""The run of kind `task`."""

from collections.abc import Callable
from functools import cache

from ro.config import trust
from ro.config.keys.memory import MODE
from ro.config.keys.runs import VERIFY
from ro.config.layers import Config
from ro.content import shelves
from ro.errors import FAILED, OK
from ro.memory import scaffold
from ro.providers import registry
from ro.providers.protocol import Call, Json, Reply, paragraphs
from ro.runs import asking
from ro.runs.active import Result, Run
from ro.tasks import prompt
from ro.tasks.prompt import Part, Task
from ro.workspace import project


def verify_command(config: Config, mode: str) -> str:
    """A task that cannot write has nothing to prove, unless the command line asks for it."""
    applies = prompt.access(config, mode) != "read" or VERIFY.key in config.flags
    return config.command(VERIFY) if applies else ""


def execute(run: Run) -> Result:
    config, task = run.config, Task(**run.request["task"])
    providers, verify = asking.agents(config), verify_command(config, task.mode)
    _write_own_files(run, providers, task)
    details: Json = {"mode": task.mode, "access": prompt.access(config, task.mode)}

    @cache
    def parts() -> list[Part]:
        shaped = _prepare(run, task, verify)
        details["prompt_parts"] = [part.digest for part in shaped]
        return shaped

    call = Call(
        prompt.joined(task.quoted),
        run.root,
        task.closing,
        preamble=lambda: prompt.joined(parts()),
        access=details["access"],
        readable=(shelves.users().folder, shelves.projects(run.root).folder),
        commands=trusted_commands(config, verify),
        own_memory=config[MODE] == "auto",
    )
    try:
        call, reply = _ask(run, providers, call, parts)
        denials, error = reply.denials, None
        if denials and task.mode != "analyze" and not run.has_written():
            error = "The task changed nothing, and was denied what it tried."
        elif verify:
            from ro.tasks import verifying

            reply, checked, why = verifying.until_proved(run, providers, call, reply, verify)
            details["verify"] = {"command": verify, "passed": not why, **checked._asdict()}
            error = f"`{verify}` still fails: {why}." if why else None
    except asking.NoAnswer as failure:
        return Result(None, None, FAILED if failure.out_of_time else failure.exit_code, str(failure), details)
    details["denials"] = list(dict.fromkeys(denials + reply.denials))
    return Result(reply.answer, reply.provider, FAILED if error else OK, error, details)


def trusted_commands(config: Config, verify: str) -> tuple[str, ...]:
    """What an agent may run even without a sandbox."""
    item = project.test_command_item(config.root)
    detected = project.test_command(config.root) if item and trust.granted(config.root, item) else ""
    return tuple(filter(None, (verify, detected)))


def _write_own_files(run: Run, providers: list[str], task: Task) -> None:
    """Before the snapshot, so that they do not count as the agent's work."""
    writes = prompt.access(run.config, task.mode) != "read"
    can_start = any(registry.locate(name, run.config) for name in providers)
    if writes and can_start and (created := scaffold.on_first_task(run.config)):
        run.say(f"Created {', '.join(created)} (`ro config set memory.auto_init false` turns this off).")
    for path in task.shares:
        from ro.memory import sharing

        run.say(f"Kept {sharing.keep(run.root, path).relative_to(run.root)}.")


def _prepare(run: Run, task: Task, verify: str) -> list[Part]:
    """While the CLI starts and waits for its prompt, git takes the snapshot and Python shapes the prompt."""
    protect = run.protect if prompt.access(run.config, task.mode) != "read" else lambda: None
    _, shaped = run.together([protect, lambda: prompt.shape(run.config, task, verify)])
    assert shaped
    for note in shaped.notes:
        run.say(note)
    return shaped.parts


def _ask(run: Run, providers: list[str], call: Call, parts: Callable[[], list[Part]]) -> tuple[Call, Reply]:
    """The call that tells the whole story to a provider that comes in later, and the reply."""
    if not (parent := run.request.get("follows")):
        return call, asking.ask(run, providers, call, run.changed_files)
    from ro.tasks import conversation

    earlier = conversation.before(parent)

    def news() -> str:
        return prompt.joined([part for part in parts() if not (part.is_background and part.digest in earlier.seen)])

    def changed() -> list[str]:
        return sorted({*earlier.changed, *run.changed_files()})

    whole = call._replace(prompt=paragraphs(prompt.joined([earlier.retold]), call.prompt))
    short = call._replace(preamble=news, prompt=paragraphs(prompt.joined(earlier.missed), call.prompt))
    return whole, asking.ask(run, providers, whole, changed, (earlier.last, short))
