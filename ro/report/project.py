"""The page about a whole project."""

import os
from pathlib import Path

from ro import store
from ro.config.keys.review import FAIL_ON
from ro.config.layers import Config
from ro.report import page, text
from ro.review import findings, ledger
from ro.runs import chat, history

MAX_RUNS = 200


class _EveryChat(history.Filter):
    def sql(self) -> tuple[str, list[object]]:
        return "project = ?", [os.fsencode(self.root)]


def html(root: Path) -> str:
    wanted, fail_on = _EveryChat(root), Config(root)[FAIL_ON]
    where, values = wanted.sql()
    runs, notes = history.runs(wanted, MAX_RUNS + 1)
    calls = store.query(
        "SELECT provider, sum(outcome = 'ok') AS answered, "
        "sum(outcome NOT IN ('ok', 'running', 'cancelled')) AS failed "
        f"FROM attempts WHERE run IN (SELECT number FROM runs WHERE {where}) AND outcome NOT IN ('cooling', 'missing') "
        "GROUP BY provider",
        values,
    )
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
        usage=history.totals(wanted),
        findings=text.shown([finding.as_json(fail_on) for finding in findings.ranked(live)]),
        in_chat=bool(chat.current()),
    )
