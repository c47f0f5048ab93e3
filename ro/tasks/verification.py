"""Runs a task's --verify command, and asks the agent for repairs while it fails."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from ro import templates
from ro.config.settings import RETRIES, VERIFY
from ro.errors import FAILED, UNAVAILABLE, RoError
from ro.process import child
from ro.providers.protocol import Call, Reply, paragraphs
from ro.runs import fallback, recording, verify_loop
from ro.runs.changed_tests import REFUSED, ChangedTest
from ro.runs.context import Run
from ro.runs.fallback import Continuation
from ro.runs.requests import TaskRequest
from ro.snapshots import capture
from ro.tasks import folder_stamps
from ro.tasks.result import VerifyResult

MAX_OUTPUT = 16_000
MAX_NAMED_TESTS = 10


class GuardedCheck(NamedTuple):
    """A run of the command and, if that passed, the tests that were changed on the way."""

    result: VerifyResult
    changed_tests: Sequence[ChangedTest] = ()

    @property
    def refused(self) -> list[ChangedTest]:
        return [change for change in self.changed_tests if change.ruling == REFUSED]


class Verification(NamedTuple):
    last_reply: Reply
    last_check: GuardedCheck
    error: str | None = None
    exit_code: int = FAILED  # if there is an error


def verify(
    run: Run, task: TaskRequest, providers: list[str], call: Call, reply: Reply, command: str
) -> Verification:
    """Check the work that `reply` reports, and have it repaired within the `retries` setting."""
    replies = [reply]
    checks: list[GuardedCheck] = []
    script = _build_script(run, task, command)

    def check(repairs: int) -> GuardedCheck:
        step = f"verify {repairs + 1}"
        recording.start_step(run.number, step)
        has_passed = False
        created: list[str] = []  # --commit leaves out what the check leaves behind
        try:
            before = capture.take_snapshot(run.root).tree if task.commit else None
            checks.append(GuardedCheck(_run_command(run, command, script)))
            if before:
                created = _list_created(run, before)
            if checks[-1].result.passed:
                changed = _judge_changed_tests(run, task, script, replies[-1].provider)
                checks[-1] = checks[-1]._replace(changed_tests=changed)
            has_passed = not _has_failed(checks[-1])
        finally:
            recording.end_step(run.number, step, "succeeded" if has_passed else "failed", created)
        run.say("verify: passed" if has_passed else "verify: failed")
        return checks[-1]

    def take_state() -> tuple[str, object]:
        return capture.take_snapshot(run.root).tree, folder_stamps.take_stamp(task.extra_folders)

    def repair(number: int, failed: GuardedCheck) -> bool:
        before = take_state()
        replies.append(_ask_for_repair(run, providers, call, replies[-1], failed))
        return take_state() != before

    max_repairs = 0 if call.access == "read" else run.config[RETRIES]
    try:
        end = verify_loop.check_and_repair(check, _needs_repair, repair, max_repairs)
    except RoError as failure:
        if not checks:
            raise
        cause = str(failure).removesuffix(".")
        if not _has_failed(checks[-1]):
            error = f"`{command}` passes with changed tests, and nobody could rule. {cause}."
            return Verification(replies[-1], checks[-1], error, UNAVAILABLE)
        why = f"it could not be repaired. {cause}"
    else:
        why = _why_given_up(end)
    return Verification(replies[-1], checks[-1], _describe_failure(checks[-1], why))


def whole_answer(first: Reply, last: Reply) -> str:
    """Join the reply that answers the task with the last repair's, which is about the check."""
    if last.answer == first.answer:
        return first.answer
    return paragraphs(first.answer, "**After the check failed:**", last.answer)


def _build_script(run: Run, task: TaskRequest, command: str) -> str:
    """Return the check for a shell at the root. A typed one runs where the task was typed."""
    if not (task.folder and run.config.has_flag(VERIFY)):
        return command
    return f"cd {shlex.quote(f'./{task.folder}')} || exit; {command}"


def _run_command(run: Run, command: str, script: str) -> VerifyResult:
    run.say(f"verify: $ {command}", is_command=True)
    environment = run.caller.child_environment()
    finished = child.run(["/bin/sh", "-c", script], run.root, run.seconds_left, environment)
    output = recording.mask_for_store(finished.output)[-MAX_OUTPUT:]
    return VerifyResult(command, finished.code == 0, finished.code, output)


def _list_created(run: Run, before: str) -> list[str]:
    changes = capture.list_changes(run.root, before, capture.take_snapshot(run.root).tree)
    return [change.path for change in changes if change.status == "added"]


def _judge_changed_tests(
    run: Run, task: TaskRequest, command: str, author: str
) -> list[ChangedTest]:
    from ro.tasks import verify_guard  # it brings the code for copies and reviews

    changed = verify_guard.judge(run, task, command, author)
    for change in changed[:MAX_NAMED_TESTS]:
        run.say(f"verify: {change.test}: {change.describe()}")
    return changed


def _has_failed(check: GuardedCheck) -> bool:
    return not check.result.passed or bool(check.refused)


def _needs_repair(check: GuardedCheck) -> bool:
    return _has_failed(check) and check.result.code is not None


def _ask_for_repair(
    run: Run, providers: list[str], call: Call, last: Reply, failed: GuardedCheck
) -> Reply:
    words = templates.render("prompts/repair.md", check=failed.result, refused=failed.refused)
    whole = call._replace(prompt=paragraphs(call.prompt, words))
    continuation = Continuation(last, fallback.continue_with(call, words))
    return fallback.call_with_fallback(run, providers, whole, run.changed_files, continuation)


def _why_given_up(end: verify_loop.LoopEnd[GuardedCheck]) -> str:
    code = end.last_check.result.code
    if code is None:
        return "the time limit was reached"
    if end.is_stuck:
        return "the repair changed nothing"
    return f"exit code {code} after {templates.format_count(end.repairs, 'repair')}"


def _describe_failure(check: GuardedCheck, why: str) -> str | None:
    command = check.result.command
    if check.refused:
        names = ", ".join(change.test for change in check.refused[:MAX_NAMED_TESTS])
        return (
            f"`{command}` passes only with a change to tests that the task does not call for: "
            f"{names}. If it does, add --edit-tests."
        )
    return None if check.result.passed else f"`{command}` still fails: {why}."
