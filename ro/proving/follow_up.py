"""Does `ro review --prove` and `--fix`: rounds of review, with a workflow's steps between them."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

from ro import templates
from ro.config.layers import Config
from ro.config.settings import REVIEW_MAX_CALLS
from ro.errors import FAILED, RoError
from ro.proving import cast, prover
from ro.review import code_review, ledger
from ro.review.findings import REFUTED, Finding
from ro.review.plan_choice import PlannedChange
from ro.review.result import FixResult, FollowUpResult, ReviewResult
from ro.review.subject import Subject
from ro.review.verdict import Round
from ro.runs.context import Run, RunResult
from ro.runs.requests import KeptPatch, ReviewRequest, WorkflowRequest
from ro.snapshots import capture, checkouts
from ro.testing import proof_tests
from ro.workflows import delivery, engine
from ro.workflows.budget import CallBudget
from ro.workflows.code_spans import quote_names
from ro.workflows.context import HaltWorkflow, WorkflowContext, open_context
from ro.workflows.options import FlowOptions
from ro.workflows.state import RESULT_PATCH, WorkState
from ro.workflows.steps import report, review
from ro.workflows.tree_store import TreeStore

T = TypeVar("T")

CYCLES = review.CYCLES.default


def describe_calls(config: Config, request: ReviewRequest) -> str:
    """Say how many calls may follow the first round."""
    parts = []
    if request.prove:
        parts.append("one call to prove each blocking finding, and a round to hear refutations")
    if request.fix:
        parts.append(f"up to {CYCLES - 1} fixes, each with a round of review")
    most = templates.format_count(config[REVIEW_MAX_CALLS], "model call")
    return f"After the review: {'; '.join(parts)}. At most {most} in all (--max-calls)."


def require_possible(config: Config, request: ReviewRequest, subject: Subject) -> None:
    """Refuse to fix a change that is not in the user's files, or to run one that may do harm."""
    working_tree = capture.working_tree(config.root).tree
    if not request.fix:
        proof_tests.require_confinement(config, subject, working_tree)
        return
    trees = TreeStore(config.root, run_id="")
    changed = trees.changed_paths(subject.old, subject.new)
    differing = set(trees.changed_paths(subject.new, working_tree)).intersection(changed)
    if differing:
        raise RoError(
            f"--fix changes your files, and those differ from {subject.title}: "
            f"{quote_names(sorted(differing))}. Check that change out, or review the working tree."
        )


def execute(run: Run, request: ReviewRequest) -> RunResult:
    """Review, prove and fix. Even an interrupted run has its latest round, and its patches."""
    checkouts.sweep("copies")
    budget = CallBudget(run, REVIEW_MAX_CALLS)
    run.before_call = budget.spend
    flow = WorkflowRequest(
        "review", (), request.flow_options, request.focus, test_command=request.test_command
    )
    with ExitStack() as cleanup:
        try:
            context = open_context(run, flow, cleanup)
            work = FollowUp(context, request)
            ending, is_finished = engine.carry_out(context, budget, work.take_steps)
        except RoError as error:
            return code_review.to_refusal(run, error)
        return work.conclude(ending, is_finished, budget.count_spent())


class FollowUp:
    """One run's rounds. `context.run` reviews and applies; the agents have their own settings."""

    def __init__(self, context: WorkflowContext, request: ReviewRequest) -> None:
        self._context = context
        self._request = request
        self._change = self._resolve()
        self._latest = code_review.no_round(context.run.config)
        self._tried: set[str] = set()  # the findings that an agent was asked to prove

    def take_steps(self) -> None:
        context = self._context
        if self._change.note:
            context.run.say(self._change.note)
        context.run.say(describe_calls(context.run.config, self._request))
        first = self._review_and_prove(1)
        if not (self._request.fix and self._latest.blocking):
            return
        fixing = self._open_for_fixers()
        engine.describe_baseline(fixing)
        try:
            review.review_and_fix(
                fixing,
                CYCLES,
                lambda cycle, is_first: [first if is_first else self._review_and_prove(cycle)],
            )
        except HaltWorkflow as halt:
            if halt.args:
                context.log.mark_failed(str(halt))
        if context.log.reviewed_tree != context.work.tree:
            context.log.note("The last fix was not reviewed.")
        report.judge_work(fixing)
        for change in context.log.changed_tests:
            context.log.note(f"The fix changes the test `{change.test}`; ruling: {change.ruling}.")
        subject = self._find_subject()
        report.apply_work(context, FlowOptions({report.APPLY.key: subject.new != subject.old}))

    def conclude(self, ending: RunResult, is_finished: bool, calls: int) -> RunResult:
        """Return the latest round as the run's result, which `ending` can only make worse."""
        context = self._context
        if not is_finished:  # some agents may have got through
            root = context.run.root
            self._update([ledger.get_finding(root, each.id) for each in self._latest.findings])
        plan = self._change.plan
        result = code_review.to_run_result(self._latest, plan.id if plan else None)
        assert isinstance(result.details, ReviewResult)
        follow_up = FollowUpResult(
            is_finished, calls, self._write_patches(), context.log.notes, self._describe_fix()
        )
        result = result._replace(details=result.details._replace(follow_up=follow_up))
        if context.log.is_applied:  # a later review asks the run who wrote these files
            result = result._replace(provider=context.work.first_author)
        if not ending.error:
            return result
        if is_finished and self._latest.blocking:
            return result._replace(exit_code=FAILED, error=ending.error)
        return result._replace(exit_code=ending.exit_code, error=ending.error)

    def _resolve(self) -> PlannedChange:
        run = self._context.run

        def resolve() -> PlannedChange:
            change = code_review.resolve_request(run.config, run.caller, self._request)
            require_possible(run.config, self._request, change.subject)
            self._context.trees.pin(change.subject.old, change.subject.new)
            return change

        return self._record("target", PlannedChange, resolve)

    def _record(self, name: str, result_type: type[T], work: Callable[[], T]) -> T:
        """A resumed fix goes on where it was. Without one, the code is reviewed as it is then."""
        if not self._request.fix:
            return work()
        return self._context.journal.record(name, self._context.work.tree, result_type, work)

    def _review_and_prove(self, cycle: int) -> ReviewResult:
        subject = self._find_subject()
        if cycle > 1 and subject.new == subject.old:
            raise HaltWorkflow("The fix takes the whole change back, so it was not applied.")
        self._review(f"review {cycle}", subject)
        wanted = [each for each in self._latest.blocking if self._is_to_prove(each)]
        if wanted:
            self._announce(wanted)
            self._tried.update(finding.id for finding in wanted)
            proved = prover.prove(self._open_for_provers(subject), subject, wanted)
            self._update(proved)
            if any(each.proof == REFUTED and each.status == "disputed" for each in proved):
                self._review(f"review {cycle}, of refutations", subject)
        return self._latest.to_result()

    def _find_subject(self) -> Subject:
        """Return the change with the fixes so far, which are reviewed whatever --path says."""
        context = self._context
        subject = review.with_fixes(context, self._change.subject)
        fixed = context.trees.changed_paths(context.start.tree, context.work.tree)
        return subject._replace(
            author=context.work.first_author or subject.author,
            paths=(*subject.paths, *(path for path in fixed if not subject.covers(path))),
        )

    def _review(self, step: str, subject: Subject) -> None:
        def do_review() -> Round:
            change = self._change._replace(subject=subject)
            retest = partial(proof_tests.retest, is_checked_out=self._request.fix)
            verdict = code_review.review_change(self._context.run, change, retest)
            if verdict.is_cut_short:
                self._set_latest(verdict)
                # The step is not recorded, so `ro resume` asks again.
                raise RoError(verdict.to_result().why_incomplete(), verdict.exit_code)
            return verdict

        self._set_latest(self._record(step, Round, do_review))

    def _is_to_prove(self, finding: Finding) -> bool:
        return self._request.prove and prover.needs_proof(finding) and finding.id not in self._tried

    def _announce(self, findings: list[Finding]) -> None:
        ids = templates.format_names([finding.id for finding in findings], 6)
        rulings = max(1, len(self._latest.coverage.reviewers))
        self._context.run.say(
            f"Proving {ids} may take {len(findings) + rulings} model calls: "
            f"one for each finding, and {rulings} to hear refutations."
        )

    def _set_latest(self, verdict: Round) -> None:
        self._latest = verdict
        self._context.log.add_review(verdict.to_result(), self._context.work.tree)

    def _update(self, changed: list[Finding]) -> None:
        by_id = {finding.id: finding for finding in (*self._latest.findings, *changed)}
        self._set_latest(self._latest._replace(findings=list(by_id.values())))

    def _open_for_agents(self) -> WorkflowContext:
        run = self._context.run
        config = cast.configure_agents(run.config, self._latest.coverage)
        return self._context._replace(run=run.with_config(config))

    def _open_for_provers(self, subject: Subject) -> WorkflowContext:
        context = self._open_for_agents()
        if self._request.fix or subject.new == context.start.tree:
            return context
        # This is not the user's working tree, so none of it may run outside the sandbox.
        context.tests.adopt_command(context.tests.command, subject.new)
        return context._replace(base_tree=subject.new, work=WorkState(context.trees, subject.new))

    def _open_for_fixers(self) -> WorkflowContext:
        context = self._open_for_agents()
        subject = self._change.subject
        context.work.set_plan(subject.plan, subject.is_plan_approved)
        titles = [f"- {finding.claim.title}" for finding in self._latest.blocking]
        task = "\n".join([f"Fix what blocks in the review of {subject.title}. At first:", *titles])
        return context._replace(request=context.request._replace(task=task))

    def _describe_fix(self) -> FixResult | None:
        if not self._request.fix:
            return None
        context = self._context
        return FixResult(
            providers=list(context.work.authors),
            files=context.trees.changed_paths(context.start.tree, context.work.tree),
            applied=context.log.is_applied,
            tested=context.log.final_tests if context.tests.command else "",
            reviewed=context.log.reviewed_tree == context.work.tree,
            changed_tests=context.log.changed_tests,
            excused_tests=context.log.excused_tests,
        )

    def _write_patches(self) -> list[KeptPatch]:
        """Keep the work and the tests that are not in the project."""
        context = self._context
        add_test = partial(proof_tests.add_to_tree, context.trees.objects)
        now = context.work.tree if context.log.is_applied else context.start.tree
        for finding in self._latest.findings:
            if not finding.test or finding.test.fault or finding.status == "withdrawn":
                continue
            with suppress(RoError):  # it has no place in these files; the finding still has it
                if add_test(now, finding.test) != now:
                    with_test = add_test(context.start.tree, finding.test)
                    context.side_work.add_alternative(finding.id.lower(), with_test)
        patches = delivery.write_patches(context)
        if context.log.is_applied:
            return [patch for patch in patches if patch.name != RESULT_PATCH]
        return patches
