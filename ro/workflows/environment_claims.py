"""Checks a builder's claim that tests fail because of the machine, and not of the code."""

import re
from typing import NamedTuple

from ro.errors import UNAVAILABLE, RoError
from ro.testing.purposes import SuitePurpose
from ro.workflows import judging
from ro.workflows.code_spans import quote, quote_names
from ro.workflows.context import WorkflowContext
from ro.workflows.state import AgentWork

_CLAIM_LINE = r"(?m)^\W{0,4}ENVIRONMENT[`*]*:[* ]*+(?!(?i:none|n/a|ok|fine)\W*$)(\S.{0,500})"


class EnvironmentCheck(NamedTuple):
    run_id: str
    failing: list[str]  # with the work and without it; empty if the claim does not hold


def check_claim(context: WorkflowContext, step: str, built: AgentWork, is_repair: bool) -> bool:
    """Stop the workflow if the builder makes that claim, and the untouched code bears it out.

    Return whether it stopped here before and has been resumed, so that the tests begin afresh.
    """
    claim = re.search(_CLAIM_LINE, built.answer)
    if not (claim and context.tests.command):
        return False
    if not is_repair and context.tests.run_baseline().failed:
        return False  # those failures may be the task, so the builder sees their output first
    said = f"In `{step}`, {built.provider} said that the environment is broken: {quote(claim[1])}."
    found = context.journal.record(
        f"{step}, environment",
        built.tree,
        EnvironmentCheck,
        lambda: EnvironmentCheck(context.run.id, _list_shared_failures(context, step, built.tree)),
    )
    if not found.failing:
        context.log.mark_environment_sound()
        context.log.note(f"{said} ro's own test runs do not bear that out.")
        return False
    if found.run_id == context.run.id:
        raise RoError(
            f"{said} The same tests fail on the untouched code, so the work could not be checked: "
            f"{quote_names(found.failing)}.",
            UNAVAILABLE,
        )
    context.tests.start_over(found.run_id)
    return True


def _list_shared_failures(context: WorkflowContext, step: str, tree: str) -> list[str]:
    """Return the work's failures, if the code as it was before the work has them all now."""
    verdict = judging.test_tree(context, tree, f"after {step}")
    failing = [test for test in verdict.failing if test not in context.work.required]
    if not verdict.failing:
        return []
    now = context.tests.run_on(
        context.base_tree,
        "the untouched code",
        repeat=f"after {step}",
        purpose=SuitePurpose.BASELINE,
    )
    is_whole_run_broken = bool(now.failed) and not (now.itemized or verdict.results.itemized)
    if is_whole_run_broken or (failing and now.failed.keys() >= set(failing)):
        return failing or verdict.failing
    return []
