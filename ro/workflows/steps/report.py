"""The last step of every workflow: the verdict, and bringing the work back."""

from ro.config.setting_types import Setting, parse_switch
from ro.errors import RoError
from ro.testing import verdict
from ro.testing.runner import WHOLE
from ro.testing.verdict import Verdict
from ro.workflows import delivery
from ro.workflows.job import Job
from ro.workflows.options import Options
from ro.workflows.steps import Outline

APPLY = Setting(
    "apply", True, parse_switch, "Bring the work into the project; else only keep its patch."
)
APPLY_FAILED = Setting(
    "apply-failed", True, parse_switch, "Do that also when the workflow has failed."
)
OPTIONS = (APPLY, APPLY_FAILED)


def outline(options: Options) -> Outline:
    return Outline()


def run(job: Job, options: Options) -> None:
    if job.tests.command and not (job.has_only_stubs and job.problems):
        _judge_tests(job)
    if blocking := [finding["id"] for finding in job.findings if finding["blocking"]]:
        job.problems.append(f"Blocking findings are open: {verdict.named(blocking)}.")
    has_failed = bool(job.problems)
    may_apply = options[APPLY] and (
        not has_failed or (options[APPLY_FAILED] and not job.has_only_stubs)
    )
    if may_apply and job.tree != job.start:
        try:
            delivery.apply_result(job)
        except RoError as error:
            job.problems.append(str(error))


def _judge_tests(job: Job) -> None:
    found = verdict.of(job, job.tree, "at the end")
    job.tested = found.results.summary
    if found.new:
        hint = (
            " If the task has to change existing tests, add --edit-tests." if job.restored else ""
        )
        job.problems.append(f"Tests fail: {_named(found, found.new)}.{hint}")
    if found.old:
        hint = " If that is unrelated, add --allow-old-failures." if found.results.itemized else ""
        since = " as they did before the work" if job.task or job.tree != job.start else ""
        job.problems.append(f"Tests fail{since}: {_named(found, found.old)}.{hint}")
    if found.excused:
        job.note(
            f"These failed before the work too, and are excused: {verdict.named(found.excused)}."
        )


def _named(found: Verdict, tests: list[str]) -> str:
    return found.reasons[WHOLE] if tests == [WHOLE] else verdict.named(tests)
