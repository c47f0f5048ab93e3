"""The page about a whole project: its open findings, its usage and its runs."""

from pathlib import Path

from ro.api.usage import list_usage
from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.predecessors import codex_os_history
from ro.predecessors.codex_os_history import CodexOsRun, ListedRun
from ro.providers.protocol import Usage
from ro.report import headline, page, redaction, spending
from ro.report.headline import Headline
from ro.review import findings, ledger
from ro.review.result import FindingView, view_finding
from ro.runs import history, lifecycle, records
from ro.runs.caller import Caller

MAX_RUNS = 200


def render(root: Path, caller: Caller) -> str:
    """Return the page's HTML."""
    lifecycle.reap_dead_runs()
    config = Config(root)
    open_findings = _list_open_findings(config, caller)
    wanted = history.HistoryFilter(root)
    runs, notes = codex_os_history.search_both(root, wanted, MAX_RUNS + 1)
    usage = history.usage_by_provider(wanted)
    partial = spending.list_with_unknown_cost(root)
    return page.render(
        "project",
        project=redaction.redact_folder_name(root),
        runs=[_describe(run) for run in runs[:MAX_RUNS]],
        has_more=len(runs) > MAX_RUNS,
        notes=[redaction.redact_and_cut(note) for note in notes],
        calls=history.calls_by_provider(wanted),
        usage=usage,
        quotas=[redaction.redact_record(quota) for quota in list_usage(config)],
        partial=partial,
        caveats=[spending.explain_partial_cost(name, usage.get(name, Usage())) for name in partial],
        total_usage=records.total_usage(usage.values()),
        findings=[redaction.redact_record(finding) for finding in open_findings],
        in_chat=bool(caller.chat),
    )


def _list_open_findings(config: Config, caller: Caller) -> list[FindingView]:
    fail_on = config[FAIL_ON]
    live = []
    for thread in ledger.visible_threads(config.root, caller):
        live += [finding for finding in ledger.list_findings(thread.number) if finding.is_live]
    return [view_finding(finding, fail_on) for finding in findings.sort_by_urgency(live)]


def _describe(run: ListedRun) -> Headline:
    if isinstance(run, CodexOsRun):
        return headline.describe_old_run(run)
    return headline.describe_run(run, headline.read_review_result(run))
