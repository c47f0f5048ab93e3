"""Does a run of kind `workflow`: its steps, one after another."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from ro.committing import commit
from ro.committing.result import CommitResult
from ro.errors import CANCELLED, FAILED, OK, UNAVAILABLE, USAGE, Cancelled, RoError
from ro.runs.context import Run, RunResult
from ro.runs.cost_limit import CostLimitReached
from ro.runs.fallback import NoAnswer
from ro.runs.requests import WorkflowRequest
from ro.snapshots import checkouts
from ro.workflows import steering, summary
from ro.workflows.budget import CallBudget, CallLimitReached
from ro.workflows.context import HaltWorkflow, WorkflowContext, open_context
from ro.workflows.options import FlowOptions
from ro.workflows.state import WorkflowLog
from ro.workflows.steps.table import LAST_STEP, STEP_KINDS


def execute(run: Run, request: WorkflowRequest) -> RunResult:
    """Take the steps. Even an interrupted workflow has a result, with patches of its work."""
    checkouts.sweep("copies")  # those of a killed run, even if this one needs none
    budget = CallBudget(run)
    run.before_call = budget.spend
    with ExitStack() as cleanup:
        context = open_context(run, request, cleanup)
        ending, is_finished = carry_out(context, budget, partial(_take_steps, context))
        made = None
        if request.commit and is_finished:
            ending, made = _commit(context, ending)
        result = summary.build_result(context, is_finished, budget.count_spent())
        result = result._replace(commit=made)
    return ending._replace(
        answer=summary.render_report(result), provider=context.work.first_author, details=result
    )


def carry_out(
    context: WorkflowContext, budget: CallBudget, work: Callable[[], None]
) -> tuple[RunResult, bool]:
    """Do the work. Return the run's exit code and error, and whether the work came to its end."""
    try:
        work()
    except Cancelled:
        return _fail(CANCELLED, f"Cancelled. `ro resume {context.run.id}` continues it."), False
    except RoError as error:
        if error.exit_code == USAGE and not budget.count_spent():
            raise  # a refusal to start leaves nothing to report
        return _end_interrupted(context, error), False
    return _end_finished(context.log), True


def _take_steps(context: WorkflowContext) -> None:
    describe_baseline(context)
    steps = steering.list_steps(context.request)
    is_halted = False
    for position, step in enumerate(steps, 1):
        if is_halted and step.kind != LAST_STEP:
            continue
        context.journal.enter_step(position)
        context.run.say(f"Step {position} of {len(steps)}: {step.kind}")
        try:
            if step.kind == steering.STEP:
                steering.carry_out(context)
            else:
                STEP_KINDS[step.kind].run(context, FlowOptions(step.options))
        except HaltWorkflow as halt:
            is_halted = True
            if halt.args:
                context.log.mark_failed(str(halt))
        context.side_work.clear_pending()


def describe_baseline(context: WorkflowContext) -> None:
    """Test the project as it was before the work, and note what limits the later verdicts."""
    if not context.tests.command:
        return
    baseline = context.tests.run_baseline()
    context.log.add_flaky_tests(baseline.flaky)
    if not baseline.itemized:
        context.log.note(
            f"`{context.tests.command}` reported no single tests, so only its exit code counts: "
            "new failures and old ones could not be told apart, and a lost test cannot be seen."
        )


def _commit(context: WorkflowContext, ending: RunResult) -> tuple[RunResult, CommitResult | None]:
    work = context.work
    ending = ending._replace(answer=work.last_words, provider=work.first_author)
    try:
        committed, made = commit.commit_work(context.run, ending)
    except Cancelled:
        return _fail(CANCELLED, "Cancelled while committing. The work is in your files."), None
    if ending.exit_code == OK and not made and context.log.is_applied:
        advice = f'Commit it yourself, or have it mended first: ro resume {context.run.id} "..."'
        committed = committed._replace(error=f"{committed.error} {advice}")
    return committed, made


def _end_finished(log: WorkflowLog) -> RunResult:
    message = " ".join(log.problems + log.unchecked)
    if log.problems:
        return _fail(FAILED, message)
    if log.unchecked:
        return _fail(UNAVAILABLE, message)
    return RunResult(exit_code=OK)


def _end_interrupted(context: WorkflowContext, error: RoError) -> RunResult:
    resume = f"ro resume {context.run.id}"
    if isinstance(error, CallLimitReached):
        advice = f"`{resume} --max-calls N` continues it, with a higher limit."
        return _fail(FAILED, f"{error}\n{advice}")
    message = str(error)
    if context.journal.has_progress and not isinstance(error, CostLimitReached):  # it says how
        message += f"\n`{resume}` continues it."
    is_out_of_time = isinstance(error, NoAnswer) and error.out_of_time
    if is_out_of_time or context.log.blocking_findings:
        return _fail(FAILED, message)
    return _fail(error.exit_code, message)


def _fail(exit_code: int, error: str) -> RunResult:
    return RunResult(exit_code=exit_code, error=error)
