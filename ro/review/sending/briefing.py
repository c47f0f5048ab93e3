"""Working out a round's calls and their prompts. Nothing here asks a model or writes to the ledger."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from ro import encoding, secrets, templates
from ro.config.layers import Config
from ro.config.settings import FAIL_ON, HOSTS, REVIEW_MAX_CALLS
from ro.content import library
from ro.errors import RoError
from ro.git import object_store, revisions, trees
from ro.git.trees import TreeDifference
from ro.memory import recall
from ro.providers import registry
from ro.providers.protocol import Json
from ro.review import dedupe, diff_chunks, digests, evidence, ledger, replies
from ro.review.diff_chunks import Part, Patch
from ro.review.findings import Claim, Finding
from ro.review.sending import exclusions, material, reviewers
from ro.review.sending.reviewers import Seat
from ro.review.subject import Subject
from ro.review.tracking import coverage
from ro.review.tracking.coverage import Seen
from ro.review.tracking.works import Work
from ro.runs.requests import Omission

MAX_LISTED = 60  # names or settled findings in a prompt
RESERVED_BYTES = 8000  # for the schema that a consultant's adapter adds
LEAST_ROOM = 10_000


class Errand(NamedTuple):
    """One call."""

    seat: Seat
    part: Part | None  # None when there are only findings to ask about
    place: tuple[int, int]  # which part of how many
    asked: tuple[Finding, ...]
    is_partial: bool  # some of the change was seen before, and is not sent again

    @property
    def wants_quotes(self) -> bool:
        return any(finding.unverified for finding in self.asked)

    @property
    def schema(self) -> Json:
        return replies.schema(self.wants_quotes)


lens = digests.settings_hash  # TRANSITIONAL
question = digests.question_hash  # TRANSITIONAL
digest = digests.digest  # TRANSITIONAL


class Briefing:
    def __init__(
        self, config: Config, subject: Subject, work: Work, changed: list[TreeDifference]
    ) -> None:
        self.config, self.subject, self.store = (
            config,
            subject,
            object_store.open_store(config.root),
        )
        self.started = time.time()  # a dispute after this moment is still to be heard
        self.lens, self.rounds = lens(config, subject), ledger.rounds(work.number)
        self.known = [finding for finding in ledger.of(work.number) if subject.concerns(finding)]
        self.seen: dict[str, Seen] = coverage.load(self.store, work.number, self.lens)
        self.renames: dict[str, str] = {}
        self.sent_from: list[
            str
        ] = []  # the old side of each diff: in a later round, the round before
        sorted_out = material.sort(config, self.store, changed, subject.unread)
        self._growth = sorted_out.growth
        self.left_out, self.not_reviewed = sorted_out.left_out, sorted_out.not_reviewed
        if subject.no_base:
            self.not_reviewed.append(Omission(material.COMMITS, subject.no_base))
        is_new = [
            path for path in self._growth if not any(path in seen for seen in self.seen.values())
        ]
        self._require_room(sum(map(self._growth.__getitem__, is_new)) // diff_chunks.PART_BYTES)
        versions = material.masked(self.store, sorted_out.files)
        self.left_out += [
            Omission(c.path, "only the encoding changed") for c in versions if c.old == c.new
        ]
        self.files = [change for change in versions if change.old != change.new]
        self.files += self._left_behind({change.path for change in changed})
        # Most of a branch may be one family's, and what is new in it the other's.
        to_read = coverage.unseen(self.files, list(self.seen.values())) or changed
        self.author = subject.author or reviewers.author(
            config.root, {c.path for c in to_read}, subject.new
        )
        self.seats = reviewers.seats(config, self.author)
        self._is_hidden, self._omitted = (
            exclusions.hidden(config),
            dict([*self.left_out, *self.not_reviewed]),
        )
        self._values = self._shared_values()
        self.errands = [errand for seat in self.seats for errand in self._errands(seat)]

    def views(self, seat: Seat) -> list[Seen]:
        return [self.seen[name] for name in seat if name in self.seen]

    def is_hidden(self, path: str) -> bool:
        """Whether a file is kept out of the reviewer's copy."""
        return self._omitted.get(path) == exclusions.SECRET or self._is_hidden(path)

    def is_unquotable(self, path: str) -> bool:
        return self.is_hidden(path) or self._omitted.get(path) in (
            exclusions.BINARY,
            material.TOO_LARGE,
        )

    @contextmanager
    def checker(self) -> Iterator[evidence.Checker]:
        """For one thread."""
        with revisions.open_reader(self.config.root) as read:
            yield evidence.Checker(
                self.subject,
                read,
                self.is_unquotable,
                partial(revisions.list_files, self.config.root),
            )

    def checked(self, claims: list[Claim]) -> list[Claim]:
        if not claims:
            return []
        former = {new: old for old, new in self.renames.items()}
        with self.checker() as checker:
            check = partial(checker.check, former=former, earlier=self.sent_from)
            return [_checked(claim, check) for claim in claims]

    def prompt(self, errand: Errand) -> str:
        text = templates.render(
            "prompts/review.md",
            **self._values,
            errand=errand,
            can_read=errand.seat[0] in HOSTS,
            diff=errand.part.text(self.store) if errand.part else "",
        )
        return encoding.as_text(text)

    def _errands(self, seat: Seat) -> list[Errand]:
        live = tuple(finding for finding in self.known if finding.is_live)
        rest = coverage.unseen(self.files, self.views(seat))
        if self.subject.is_plan and rest:
            rest = self.files  # a plan is judged whole
        if not rest:
            return [Errand(seat, None, (1, 1), live, True)] if live and self._has_news() else []
        patch = Patch(self.store, rest)
        self.renames |= patch.renames
        self.sent_from.append(patch.old)
        parts = list(
            itertools.islice(patch.parts(self._room(seat, live)), self.config[REVIEW_MAX_CALLS] + 1)
        )
        self._require_room(len(parts))
        home = {
            path: index for index, part in reversed(list(enumerate(parts))) for path in part.files
        }
        asked = [
            tuple(f for f in live if home.get(f.claim.file, 0) == index)
            for index in range(len(parts))
        ]
        return [
            Errand(seat, part, (at + 1, len(parts)), asked[at], rest != self.files)
            for at, part in enumerate(parts)
        ]

    def _has_news(self) -> bool:
        last = self.rounds[-1]
        is_repeated = last.tree == self.subject.new and last.report.complete
        return not is_repeated or needs_a_ruling(self.known, last, self.config[FAIL_ON])

    def _left_behind(self, paths: set[str]) -> list[TreeDifference]:
        """Files with open findings that are no part of the change now: committed meanwhile, renamed or put back."""
        wanted = {finding.claim.file for finding in self.known if finding.is_live} - paths
        last = {
            path: seen[path][-1] for seen in self.seen.values() for path in wanted & seen.keys()
        }
        now = trees.list_entries(self.store, self.subject.new) if last else {}
        changed = [TreeDifference(path, entry, now.get(path)) for path, entry in last.items()]
        versions = material.masked(
            self.store, material.sort(self.config, self.store, changed).files
        )
        return [change for change in versions if change.old != change.new]

    def _room(self, seat: Seat, live: tuple[Finding, ...]) -> int:
        if seat[0] in HOSTS:
            return diff_chunks.PART_BYTES
        limit: int = vars(registry.load(seat[0]))["MAX_PROMPT_BYTES"]
        bare = len(self.prompt(Errand(seat, None, (1, 2), live, True)).encode(errors="replace"))
        return max(LEAST_ROOM, min(diff_chunks.PART_BYTES, limit - bare - RESERVED_BYTES))

    def _require_room(self, calls: int) -> None:
        if calls > (limit := self.config[REVIEW_MAX_CALLS]):
            largest = ", ".join(
                sorted(self._growth, key=self._growth.__getitem__, reverse=True)[:3]
            )
            raise RoError(
                f"This change needs more than {limit} calls to review; nothing was sent. Largest: {largest}.\n"
                "Narrow it with --path, --base, --commit or the review.exclude setting, or raise --max-calls."
            )

    def _shared_values(self) -> dict[str, object]:
        names = [change.path for change in self.files]
        with self.checker() as checker:
            self.known = [dedupe.moved(finding, {}, checker) for finding in self.known]
            code_now = {
                finding.id: checker.excerpt(finding.claim)
                for finding in self.known
                if finding.is_live
            }
        memory = recall.recall_memory(
            self.config, " ".join([self.subject.focus, *names[:MAX_LISTED]])
        ).passages
        return {
            "role": library.read_body("agents", "reviewer"),
            "subject": self.subject,
            "round": len(self.rounds) + 1,
            "memory": [passage.text for passage in memory],
            "names": names,
            "omitted": [*self.not_reviewed, *self.left_out],
            "settled": [finding for finding in self.known if not finding.is_live],
            "code_now": code_now,
            "most": MAX_LISTED,
        }


def _checked(claim: Claim, check: Callable[[Claim], Claim]) -> Claim:
    """A file's name is masked like any text, if a secret is part of it."""
    if values := secrets.values_of(secrets.placeholders_in(claim.file)):
        named = check(claim._replace(file=secrets.unmask(claim.file, values)))
        if named.found_in in ("code", "removed"):
            return named
    return check(claim)


def needs_a_ruling(known: list[Finding], since: ledger.Entry, fail_on: str) -> bool:
    """Whether a grave finding still lacks its quote, or a dispute has come up that no reviewer has heard."""
    if any(finding.might_block(fail_on) for finding in known):
        return True
    return any(
        finding.status == "disputed" and finding.decisions[-1].at > since.created
        for finding in known
    )
