"""Works out a round's calls. Nothing here asks a model or writes to the ledger."""

import itertools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ro.config.layers import Config
from ro.config.settings import FAIL_ON, REVIEW_MAX_CALLS
from ro.errors import RoError
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference
from ro.providers import specs
from ro.review import (
    dedupe,
    digests,
    dismissals,
    evidence,
    exclusions,
    file_filter,
    git_cache,
    ledger,
    project_rules,
    purpose,
    review_prompt,
    reviewers,
    rules_base,
    seen_versions,
)
from ro.review.diff_chunks import MAX_CHUNK_BYTES, ChunkedDiff, DiffChunk
from ro.review.exclusions import ExclusionRules
from ro.review.findings import Finding
from ro.review.result import RoundRecord
from ro.review.review_prompt import PromptContext, ReviewCall
from ro.review.reviewers import ReviewerChain
from ro.review.seen_versions import SeenFiles
from ro.review.subject import Subject
from ro.runs.caller import Caller
from ro.runs.requests import Omission

SCHEMA_BYTES = 8000  # kept free for the schema that a consultant's adapter adds
MIN_CHUNK_BYTES = 10_000


class RoundFiles(NamedTuple):
    """The files of a round: those that are sent, and those that are not."""

    sent: list[TreeDifference]  # masked
    growth: Mapping[str, int]  # in bytes
    left_out: list[Omission]
    not_reviewed: list[Omission]
    is_hidden: Callable[[str], bool]  # from the reviewer's copy of the project
    is_unquotable: Callable[[str], bool]


class CallPlan(NamedTuple):
    """A round's calls, with all that is needed to make them and to record their answers."""

    config: Config
    subject: Subject
    store: ObjectStore
    started: float  # a dispute after this moment is still to be heard
    settings_hash: str
    earlier_rounds: list[RoundRecord]
    seen: Mapping[str, SeenFiles]  # by provider, before this round
    files: RoundFiles
    author: str | None
    panel: list[ReviewerChain]
    context: PromptContext
    calls: Sequence[ReviewCall] = ()
    renames: Mapping[str, str] = {}
    old_trees: Sequence[str] = ()  # of each diff; in a later round, that is the round before

    def prompt(self, call: ReviewCall) -> str:
        return review_prompt.render_prompt(self.context, call, self.store)


def plan_calls(
    config: Config,
    caller: Caller,
    subject: Subject,
    thread: int,
    changed: list[TreeDifference],
    dismissed: Sequence[Finding],
) -> CallPlan:
    """Plan the next round of a thread. A change that needs too many calls is a RoError.

    `dismissed` are the findings that were dismissed in other threads.
    """
    store = git_cache.open_store(config.root)
    started = time.time()
    settings_hash = digests.settings_hash(config, subject)
    earlier_rounds = ledger.list_rounds(thread)
    known = [finding for finding in ledger.list_findings(thread) if subject.concerns(finding)]
    seen = seen_versions.load(store, thread, settings_hash)
    files = _gather_files(config, subject, changed, known, seen)

    # Most of a branch may be one family's, and what is new in it another's.
    new_changes = seen_versions.unseen_changes(files.sent, list(seen.values())) or changed
    new_paths = {change.path for change in new_changes}
    author = subject.author or reviewers.find_author(config.root, caller, new_paths, subject.new)

    names = [change.path for change in files.sent]
    with evidence.open_checker(store, subject, files.is_unquotable) as checker:
        known = [dedupe.relocate(finding, {}, checker) for finding in known]
        standing = [each for each in known if not dedupe.has_lapsed(each, subject, checker)]
        code_now = {each.id: checker.code_at(each.claim) for each in known if each.is_live}
        dismissed = dismissals.select_for_prompt(dismissed, known, set(names), checker)
    rules_tree = rules_base.find_tree(config.root, subject)
    context = review_prompt.build_context(
        config,
        subject,
        round_number=len(earlier_rounds) + 1,
        names=names,
        omitted=[*files.not_reviewed, *files.left_out],
        known=standing,
        code_now=code_now,
        rules=project_rules.read_rules(store, rules_tree, names, files.is_hidden),
        dismissed=dismissed,
    )
    plan = CallPlan(
        config=config,
        subject=subject,
        store=store,
        started=started,
        settings_hash=settings_hash,
        earlier_rounds=earlier_rounds,
        seen=seen,
        files=files,
        author=author,
        panel=reviewers.pick_panel(config, author),
        context=context,
    )
    live = tuple(finding for finding in known if finding.is_live)
    for chain in plan.panel:
        plan = _add_calls(plan, chain, live)
    return plan


def seen_by(chain: ReviewerChain, seen: Mapping[str, SeenFiles]) -> list[SeenFiles]:
    return [seen[name] for name in chain if name in seen]


def has_new_request(subject: Subject) -> bool:
    """Whether something is asked of the change that no reviewer has checked it against."""
    return purpose.PULL_REQUEST in subject.unheard or purpose.CHAT in subject.unheard


def needs_a_ruling(
    known: Sequence[Finding], subject: Subject, last_round: RoundRecord, fail_on: str
) -> bool:
    """Whether a finding lacks its quote, quotes what was reworded, or has an unheard dispute."""
    if any(finding.is_live and finding.claim.found_in in subject.unheard for finding in known):
        return True
    if any(finding.might_block(fail_on) for finding in known):
        return True
    disputes = [finding.decisions[-1] for finding in known if finding.status == "disputed"]
    return any(dispute.at > last_round.created for dispute in disputes)


def _gather_files(
    config: Config,
    subject: Subject,
    changed: list[TreeDifference],
    known: list[Finding],
    seen: Mapping[str, SeenFiles],
) -> RoundFiles:
    store = git_cache.open_store(config.root)
    rules = exclusions.load_rules(config)
    to_send, growth, left_out, not_reviewed = file_filter.classify_files(
        rules, store, changed, subject.unread
    )
    if subject.no_base:
        not_reviewed.append(Omission(file_filter.BRANCH_COMMITS, subject.no_base))
    # A change that is sure to be too large is refused before it is masked, which takes long.
    unseen_bytes = sum(growth[path] for path in set(growth).difference(*seen.values()))
    _require_call_limit(config, unseen_bytes // MAX_CHUNK_BYTES, growth)

    sent = []
    for change in file_filter.mask_changes(store, to_send):
        if change.old == change.new:
            left_out.append(Omission(change.path, "only the encoding changed"))
        else:
            sent.append(change)
    with_findings = {finding.claim.file for finding in known if finding.is_live}
    outside = with_findings - {change.path for change in changed}
    sent += _changes_since_seen(rules, store, outside, seen, subject.new)

    reasons = {omission.file: omission.reason for omission in left_out + not_reviewed}

    def is_hidden(path: str) -> bool:
        return reasons.get(path) == exclusions.SECRET or rules.is_hidden(path)

    def is_unquotable(path: str) -> bool:
        return is_hidden(path) or reasons.get(path) in (exclusions.BINARY, file_filter.TOO_LARGE)

    return RoundFiles(sent, growth, left_out, not_reviewed, is_hidden, is_unquotable)


def _changes_since_seen(
    rules: ExclusionRules,
    store: ObjectStore,
    paths: set[str],
    seen: Mapping[str, SeenFiles],
    tree: str,
) -> list[TreeDifference]:
    """Return the masked changes of these files since a reviewer last saw them.

    They have open findings and are no part of the change now: committed, renamed or put back.
    """
    last_seen = {}
    for files in seen.values():
        for path in paths & files.keys():
            last_seen[path] = files[path][-1]
    if not last_seen:
        return []
    now = trees.list_entries(store, tree)
    changed = [TreeDifference(path, entry, now.get(path)) for path, entry in last_seen.items()]
    to_send = file_filter.classify_files(rules, store, changed).to_send
    return [
        change for change in file_filter.mask_changes(store, to_send) if change.old != change.new
    ]


def _add_calls(plan: CallPlan, chain: ReviewerChain, live: tuple[Finding, ...]) -> CallPlan:
    """Add the calls that one chain needs, for what it has not seen and for the open findings."""
    unseen = seen_versions.unseen_changes(plan.files.sent, seen_by(chain, plan.seen))
    if has_new_request(plan.subject):
        unseen = plan.files.sent
    if not unseen:
        if not (live and _has_news(plan, live)):
            return plan
        return plan._replace(calls=[*plan.calls, ReviewCall(chain, None, live, is_partial=True)])
    if plan.subject.is_plan:
        unseen = plan.files.sent  # a plan is judged whole

    diff = ChunkedDiff(plan.store, unseen)
    all_chunks = diff.chunks(_max_chunk_bytes(plan, chain, live))
    chunks = list(itertools.islice(all_chunks, plan.config[REVIEW_MAX_CALLS] + 1))
    _require_call_limit(plan.config, len(chunks), plan.files.growth)
    calls = list(plan.calls)
    is_partial = unseen != plan.files.sent
    for index, chunk in enumerate(chunks):
        asked = tuple(finding for finding in live if _chunk_index(finding, chunks) == index)
        calls.append(ReviewCall(chain, chunk, asked, is_partial, index + 1, len(chunks)))
    return plan._replace(
        calls=calls,
        renames={**plan.renames, **diff.renames},
        old_trees=[*plan.old_trees, diff.old_tree],
    )


def _chunk_index(finding: Finding, chunks: list[DiffChunk]) -> int:
    """Return which chunk asks about a finding: the first that has its file, or else the first."""
    holders = (index for index, chunk in enumerate(chunks) if finding.claim.file in chunk.files)
    return next(holders, 0)


def _has_news(plan: CallPlan, live: Sequence[Finding]) -> bool:
    """Whether a reviewer could now say something else of these findings than in the last round."""
    if not plan.earlier_rounds:  # they are left from the work before
        return True
    last = plan.earlier_rounds[-1]
    if last.tree != plan.subject.new or not last.report.complete:
        return True
    return needs_a_ruling(live, plan.subject, last, plan.config[FAIL_ON])


def _max_chunk_bytes(plan: CallPlan, chain: ReviewerChain, live: tuple[Finding, ...]) -> int:
    limit = specs.BY_NAME[chain[0]].max_prompt_bytes
    if limit is None:
        return MAX_CHUNK_BYTES
    longest_without_diff = plan.prompt(ReviewCall(chain, None, live, is_partial=True, total=2))
    room = limit - len(longest_without_diff.encode(errors="replace")) - SCHEMA_BYTES
    return max(MIN_CHUNK_BYTES, min(MAX_CHUNK_BYTES, room))


def _require_call_limit(config: Config, calls: int, growth: Mapping[str, int]) -> None:
    limit = config[REVIEW_MAX_CALLS]
    if calls <= limit:
        return
    largest = ", ".join(sorted(growth, key=growth.__getitem__, reverse=True)[:3])
    raise RoError(
        f"This change needs more than {limit} calls to review; nothing was sent. "
        f"Largest: {largest}.\n"
        "Narrow it with --path, --base, --commit or the review.exclude setting, "
        "or raise --max-calls."
    )
