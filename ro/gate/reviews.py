"""Lists what a turn has to have reviewed, and runs each review within the gate's time limit."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ro import files, masking
from ro.api import runs
from ro.config.layers import Config
from ro.config.settings import TIMEOUT
from ro.gate import messages, turn_diff, turns
from ro.gate.turn_diff import TurnDiff
from ro.gate.turns import Turn, TurnStart
from ro.review import (
    digests,
    git_cache,
    plan_review,
    plan_sources,
    private_words,
    purpose,
    reflog,
    rules_base,
)
from ro.review.plan_sources import Draft
from ro.runs.caller import Caller
from ro.runs.context import Run
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.runs.requests import Request, ReviewRequest, TurnTrees

GRACE_SECONDS = 20  # after the time limit, for a review that is stuck outside a model call


class ReviewItem(NamedTuple):
    """One thing to review: a plan, or the turn's code."""

    kind: str  # of its run
    digest: str  # the same for the same content
    content: Draft | TurnDiff
    closing_message: str = ""  # what the agent says of its code


class EndedReview(NamedTuple):
    record: RunRecord
    is_out_of_time: bool

    @property
    def error(self) -> str | None:
        if self.is_out_of_time:  # the record would only say that it was cancelled
            return "The time limit was reached."
        return self.record.error


class _DigestedVersion(NamedTuple):
    """A file's version as 0.1.0 spelled it in a digest, so that its stored turns still match."""

    mode: int
    oid: str

    def __repr__(self) -> str:
        return f"Entry(mode={self.mode}, oid={self.oid!r})"


def list_items(
    root: Path, presented: Draft | None, diff: TurnDiff | None, closing_message: str
) -> list[ReviewItem]:
    """Return the presented plan, the plan files that the turn wrote, and last its code."""
    plans = [presented] if presented else []
    if diff:
        plans += _read_plan_files(root, diff)
    items = [ReviewItem("plan", digests.digest(plan.text.strip()), plan) for plan in plans]
    if diff and (diff.files or diff.skipped):
        items.append(ReviewItem("review", _digest_code(diff), diff, closing_message))
    return items


def run_review(turn: Turn, item: ReviewItem, config: Config, caller: Caller) -> EndedReview:
    """Review an item. The turn is saved with the run's id first, so that a waiver can cancel it."""
    started: list[Run] = []

    @contextlib.contextmanager
    def observe(run: Run) -> Iterator[None]:
        started.append(run)
        turns.save(turn._replace(run_id=run.id))
        with _interrupt_after(config[TIMEOUT] + GRACE_SECONDS):
            yield

    title = f"gate: {messages.SUBJECTS[item.kind]}"
    new_run = NewRun(title, _build_request(turn, item, config, caller), config)
    record = runs.start(new_run, caller, observe)
    return EndedReview(record, is_out_of_time=started[0].seconds_left <= 0)


def _read_plan_files(root: Path, diff: TurnDiff) -> Iterator[Draft]:
    for path in diff.plans:
        file = root / path
        if files.is_own_file(file, root) and files.read_text(file).strip():
            yield plan_sources.from_file(file)


def _digest_code(diff: TurnDiff) -> str:
    versions = [
        (change.path, _DigestedVersion(*change.new) if change.new else None)
        for change in diff.files
    ]
    return digests.digest(versions, diff.skipped)


def _build_request(turn: Turn, item: ReviewItem, config: Config, caller: Caller) -> Request:
    content = item.content
    if isinstance(content, Draft):
        return plan_review.build_request(config.root, caller, content)
    old_tree = turn_diff.build_old_tree(config, content)
    assert turn.start
    rules_tree = _find_rules_tree(turn.root, turn.start)
    masking.watch_project(turn.root)
    request, claim = private_words.mask([turn.request, item.closing_message[: purpose.MAX_MASKED]])
    trees = TurnTrees(old_tree, content.tree, content.skipped, rules_tree, request, claim)
    return ReviewRequest(turn=trees)


def _find_rules_tree(root: Path, start: TurnStart) -> str:
    """Return what had landed when the turn began, so that no turn writes the rules for the next."""
    if not start.head_position:
        return start.tree
    head = reflog.parse_line(start.head_position[0]).commit
    return git_cache.resolve_tree(root, rules_base.find_landed(root, head))


@contextlib.contextmanager
def _interrupt_after(seconds: float) -> Iterator[None]:
    alarm = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT))
    alarm.daemon = True
    alarm.start()
    try:
        yield
    finally:
        alarm.cancel()
