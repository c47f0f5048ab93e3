"""Running the command that proves the work, and asking for repairs while it fails."""

from ro import templates
from ro.config.keys.runs import RETRIES
from ro.process import child
from ro.process.child import Finished
from ro.providers.protocol import Call, Reply, paragraphs
from ro.runs import chat, fallback, recording
from ro.runs.context import Run
from ro.workspace import snapshots

MAX_OUTPUT = 16_000


def check(run: Run, command: str, step: str) -> Finished:
    recording.start_step(run.number, step)
    run.say(f"verify: $ {command}")
    finished = child.run(
        ["/bin/sh", "-c", command], run.root, run.seconds_left, chat.child_environment()
    )
    run.say(f"verify: {'passed' if finished.code == 0 else 'failed'}")
    recording.end_step(run.number, step, "succeeded" if finished.code == 0 else "failed")
    return finished._replace(output=recording.mask_for_store(finished.output)[-MAX_OUTPUT:])


def whole_answer(first: Reply, last: Reply) -> str:
    """The first reply answers the task; one from a repair speaks only of the check."""
    if last.answer == first.answer:
        return first.answer
    return paragraphs(first.answer, "**After the check failed:**", last.answer)


def until_proved(
    run: Run, providers: list[str], call: Call, reply: Reply, command: str
) -> tuple[Reply, Finished, str]:
    """The last reply, the last check and, if that failed, why there was no further repair."""
    repairs = 0 if call.access == "read" else run.config[RETRIES]
    is_stuck = False
    for done in range(repairs + 1):
        finished = check(run, command, f"verify {done + 1}")
        if finished.code == 0:
            return reply, finished, ""
        if finished.code is None:
            return reply, finished, "the time limit was reached"
        if is_stuck:
            return reply, finished, "the repair changed nothing"
        if done == repairs:
            break
        tree = snapshots.take(run.root).tree
        repair = templates.render(
            "prompts/repair.md", command=command, code=finished.code, output=finished.output
        )
        whole = call._replace(prompt=paragraphs(call.prompt, repair))
        continuing = reply, call._replace(preamble=str, prompt=repair, closing="")
        try:
            reply = fallback.call_with_fallback(
                run, providers, whole, run.changed_files, continuing
            )
        except fallback.NoAnswer as failure:
            return reply, finished, f"it could not be repaired. {str(failure).removesuffix('.')}"
        # It is checked once more all the same: a snapshot does not see an installed package or an ignored file.
        is_stuck = snapshots.take(run.root).tree == tree
    return (
        reply,
        finished,
        f"exit code {finished.code} after {templates.counted(repairs, 'repair')}",
    )
