"""The closing report. Every figure in it comes from the record."""

from ro import templates
from ro.providers.protocol import Json, Outcome
from ro.review.findings import LIVE
from ro.runs.context import step_title
from ro.testing import verdict
from ro.workflows import budget, delivery
from ro.workflows.job import Job


def details(job: Job) -> Json:
    work = _work(job.run.id)
    providers = sorted({call["provider"] for call in work if call["outcome"] == Outcome.OK})
    return {
        "run": job.run.id,
        "flow": job.request.flow,
        "finished": job.is_finished,
        "start_tree": job.start,
        "tree": job.tree,
        "files": job.code.changed(job.start, job.tree),
        "applied": job.is_applied,
        "left_out": sorted(job.left_out),
        "patches": delivery.keep_patches(job),
        "work": work,
        "providers": providers,
        "cross_model": len(providers) > 1
        and not (len(job.checkers) == 1 and job.checkers == job.authors.keys()),
        "authors": list(job.authors),
        "plan": job.plan,
        "spec": job.spec,
        "last_words": job.last_words,
        "test_command": job.tests.command,
        "tested": job.tested,
        "test_runs": job.tests.log,
        "frozen": sorted(job.frozen),
        "races": job.races,
        "parts": [vars(part) for part in job.parts],
        "reviews": job.reviews,
        "caught": job.caught,
        "attacks": [attack.as_json() for attack in job.attacks],
        "findings": job.findings,
        "open": job.problems + job.unchecked,
        "unchecked": job.unchecked,
        "notes": job.notes,
    }


def report(details: Json) -> str:
    live = [finding for finding in details["findings"] if finding["status"] in LIVE]
    return templates.render(
        "prompts/flow_report.md", **details, live=live, plain=verdict.quoted
    ).strip()


def _work(run_id: str) -> list[Json]:
    """Who was asked for what."""
    asked = [attempt for attempt in budget.attempts(run_id) if attempt.outcome != Outcome.COOLING]
    return [
        {"step": step_title(a.step), "provider": a.provider, "outcome": a.outcome} for a in asked
    ]
