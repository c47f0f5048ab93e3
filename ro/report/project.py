"""The page about a whole project."""

from pathlib import Path

from ro.config.layers import Config
from ro.config.settings import FAIL_ON
from ro.predecessors import codex_os_history
from ro.report import page, text
from ro.review import findings, ledger
from ro.runs import chat, history

MAX_RUNS = 200


def html(root: Path) -> str:
    wanted, fail_on = history.HistoryFilter(root), Config(root)[FAIL_ON]
    listed, notes = codex_os_history.search_both(root, wanted, MAX_RUNS + 1)
    runs = [run.as_json() for run in listed]
    calls = history.calls_by_provider(wanted)
    live = [
        finding
        for work in ledger.current(root)
        for finding in ledger.of(work.number)
        if finding.is_live
    ]
    return page.render(
        "project",
        project=text.name(root),
        runs=text.shown([run | {"answer": None} for run in runs[:MAX_RUNS]]),
        has_more=len(runs) > MAX_RUNS,
        notes=text.shown(notes),
        calls=calls,
        usage=history.usage_by_provider(wanted),
        findings=text.shown([finding.as_json(fail_on) for finding in findings.ranked(live)]),
        in_chat=bool(chat.current()),
    )
