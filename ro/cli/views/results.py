"""Prints the result of a run that has ended, in the form for its kind."""

from ro import masking
from ro.cli import output
from ro.cli.views import summary
from ro.providers import denials
from ro.runs.records import RunRecord
from ro.runs.requests import ConsultRequest, PlanReviewRequest, ReviewRequest, TaskRequest
from ro.tasks.result import TaskResult

VERIFY_LINES = 20
MAX_DENIAL = 200


def show(record: RunRecord) -> None:
    """Print the result on stdout, and the lines that close every run on stderr."""
    masking.watch_project(record.project)  # for the names of files, which are stored as they are
    match record.request:
        case TaskRequest():
            _show_answer(record)
            _show_task(record)
        case ReviewRequest():
            from ro.cli.views import review

            review.show(record)
        case PlanReviewRequest():
            from ro.cli.views import plan

            plan.show(record)
        case ConsultRequest():
            from ro.cli.views import consult

            consult.show(record)
        case _:
            _show_answer(record)
    for line in summary.closing_lines(record):
        output.say(line)


def _show_answer(record: RunRecord) -> None:
    if record.answer:
        output.show_markdown(record.answer)


def _show_task(record: RunRecord) -> None:
    result = record.details_as(TaskResult) or TaskResult(mode="", access="")
    if result.verify and not result.verify.passed:
        lines = result.verify.output.rstrip().split("\n")
        output.say("\n".join(lines[-VERIFY_LINES:]))
    for denial in result.denials or ():
        output.say(f"Denied: {' '.join(denial.split())[:MAX_DENIAL]}")
    for advice in result.denial_advice or ():
        if advice == denials.NEEDS_WRITE and result.mode == "analyze":
            advice = "`ro build` can change files."
        output.say(advice)
    edited = [path for path in record.changed if path not in (result.first_files or ())]
    remembered = [path for path in edited if path.lower().startswith("memory/")]
    if remembered:
        output.say(f"Memory updated: {summary.list_names(remembered)}")
