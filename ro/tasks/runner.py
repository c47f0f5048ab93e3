"""The run of kind `task`."""

from collections.abc import Callable
from functools import cache

from ro import secrets, templates
from ro.config import trust
from ro.config.keys.memory import MODE
from ro.config.keys.runs import VERIFY
from ro.config.layers import Config
from ro.content import shelves
from ro.errors import FAILED, OK, RoError
from ro.memory import scaffold
from ro.providers.protocol import Call, Json, Reply, paragraphs
from ro.runs import fallback
from ro.runs.context import Run, RunResult
from ro.tasks import new_placeholders, prompt
from ro.tasks.prompt import PromptPart, Task
from ro.workspace import project, shadow, snapshots


def verify_command(config: Config, mode: str) -> str:
    """A task that cannot write has nothing to prove, unless the command line asks for it."""
    applies = prompt.access(config, mode) != "read" or VERIFY.key in config.flags
    return config.command(VERIFY) if applies else ""


def execute(run: Run) -> RunResult:
    task = Task(**run.request["task"])
    _keep_shares(run, task)
    wants_first_files = scaffold.is_wanted(run.config)
    result = _work(run, task)
    if wants_first_files and (created := _create_first_files(run)):
        return result._replace(details={**(result.details or {}), "first_files": created})
    return result


def _work(run: Run, task: Task) -> RunResult:
    config = run.config
    providers, verify = fallback.agents(config), verify_command(config, task.mode)
    details: Json = {"mode": task.mode, "access": prompt.access(config, task.mode)}

    @cache
    def parts() -> list[PromptPart]:
        shaped = _prepare(run, task, verify)
        details["prompt_parts"] = [part.digest for part in shaped]
        return shaped

    call = Call(
        prompt.join_parts(task.quoted),
        run.root,
        task.closing,
        preamble=lambda: prompt.join_parts(parts()),
        access=details["access"],
        readable=(shelves.users().folder, shelves.projects(run.root).folder),
        commands=trusted_commands(config, verify),
        own_memory=config[MODE] == "auto",
    )
    try:
        call, reply = _ask(run, providers, call, parts)
        first = reply
        answer = reply.answer
        error = None
        if first.denials and task.mode != "analyze" and not run.has_written():
            error = "The task changed nothing, and was denied what it tried."
        elif verify and not _needs_proof(run, task):
            run.say(f"verify: not run, because the task changed no files: {verify}")
            details["verify_skipped"] = verify
        elif verify:
            from ro.tasks import proof

            reply, checked, why = proof.until_proved(run, providers, call, first, verify)
            answer = proof.whole_answer(first, reply)
            details["verify"] = {"command": verify, "passed": not why, **checked._asdict()}
            error = f"`{verify}` still fails: {why}." if why else None
    except fallback.NoAnswer as failure:
        return RunResult(
            None, None, FAILED if failure.out_of_time else failure.exit_code, str(failure), details
        )
    error = error or _placeholder_fault(run)
    details["denials"] = list(dict.fromkeys(first.denials + reply.denials))
    details["denial_advice"] = list(dict.fromkeys(first.advice + reply.advice))
    return RunResult(answer, reply.provider, FAILED if error else OK, error, details)


def trusted_commands(config: Config, verify: str) -> tuple[str, ...]:
    """What an agent may run even without a sandbox."""
    item = project.test_command_item(config.root)
    detected = (
        project.test_command(config.root) if item and trust.granted(config.root, item) else ""
    )
    return tuple(filter(None, (verify, detected)))


def _needs_proof(run: Run, task: Task) -> bool:
    """A task that changed nothing may have been a question, which a failing check would turn into an edit."""
    if prompt.always_verifies(run.config, task.mode):
        return True
    return bool(run.request.get("unproved_changes")) or run.has_written()


def _placeholder_fault(run: Run) -> str | None:
    """An agent that was shown a placeholder may have written it where the value belongs."""
    shown = new_placeholders.from_other_processes(run.request)
    if not (run.before and (shown or secrets.has_masked())):
        return None
    store = shadow.of(run.root)
    changed = snapshots.real_differences(store, run.before.tree, snapshots.take(run.root).tree)
    written = new_placeholders.by_file(store, changed)
    if spoiled := [
        path for path, found in written.items() if found & shown or secrets.values_of(found)
    ]:
        return f"A placeholder for a secret was written into {templates.some(spoiled, 5)}. Put the value there yourself."
    return None


def _create_first_files(run: Run) -> list[str]:
    """As part of the run, so that undo takes them back. The task's result stands without them."""
    try:
        created = scaffold.after_first_task(run.config) if run.has_written() else []
    except (OSError, RoError) as error:
        run.say(
            f"Could not create the project's instruction and memory files; `ro init` tries again. {error}"
        )
        return []
    if created:
        run.record_edits(created)
        run.say(
            f"Created {', '.join(created)} (`ro config set memory.auto_init false` turns this off)."
        )
    return created


def _keep_shares(run: Run, task: Task) -> None:
    """Before the snapshot, so that they do not count as the agent's work."""
    for path in task.shares:
        from ro.memory import sharing

        run.say(f"Kept {sharing.keep(run.root, path).relative_to(run.root)}.")


def _prepare(run: Run, task: Task, verify: str) -> list[PromptPart]:
    """While the CLI starts and waits for its prompt, git takes the snapshot and Python shapes the prompt."""
    protect = (
        run.snapshot_before_edits
        if prompt.access(run.config, task.mode) != "read"
        else lambda: None
    )
    _, shaped = run.parallel([protect, lambda: prompt.build_prompt(run.config, task, verify)])
    assert shaped
    for note in shaped.notes:
        run.say(note)
    return shaped.parts


def _ask(
    run: Run, providers: list[str], call: Call, parts: Callable[[], list[PromptPart]]
) -> tuple[Call, Reply]:
    """The call that tells the whole story to a provider that comes in later, and the reply."""
    if not (parent := run.request.get("follows")):
        return call, fallback.call_with_fallback(run, providers, call, run.changed_files)
    from ro.tasks import conversation

    earlier = conversation.before(parent, run.request["task"]["words"])
    run.request = run.request | {
        "earlier": earlier.typed
    }  # so that these too are sent as they were typed

    def refuse() -> str:
        raise conversation.lacks_a_secret()

    def news() -> str:
        return prompt.join_parts(
            [part for part in parts() if not (part.is_background and part.digest in earlier.seen)]
        )

    def changed() -> list[str]:
        return sorted({*earlier.changed, *run.changed_files()})

    if earlier.retold:
        whole = call._replace(prompt=paragraphs(prompt.join_parts([earlier.retold]), call.prompt))
    else:
        whole = call._replace(preamble=refuse)  # the conversation itself still has the real words
    short = call._replace(
        preamble=news, prompt=paragraphs(prompt.join_parts(earlier.missed), call.prompt)
    )
    return whole, fallback.call_with_fallback(run, providers, whole, changed, (earlier.last, short))
