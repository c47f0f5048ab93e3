"""Sends a pull request what it lacks of a review, and resolves the threads of closed findings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ro import codec
from ro.codec import Json
from ro.github import anchors, client, conversation, drafts, markers, shared_ledger
from ro.github.client import GitHubClient, GitHubError
from ro.github.conversation import PullConversation
from ro.github.drafts import NewFinding
from ro.github.shared_ledger import PostedLedger, PostedRecord, SharedLedger
from ro.review.findings import sort_by_urgency
from ro.review.result import ReviewResult, view_finding

# A deferred finding is still to be dealt with, so its thread stays open.
_RESOLVED_STATUSES = ("fixed", "withdrawn", "dismissed")


class RoundToPost(NamedTuple):
    result: ReviewResult
    answer: str
    # Returns the ledger that is to follow the one that the pull request has now.
    export: Callable[[SharedLedger], SharedLedger]


class Publisher:
    """Posts one round. Its attributes say how far it got, also after a GitHubError."""

    def __init__(self, github: GitHubClient, round_to_post: RoundToPost) -> None:
        self._github = github
        self._round = round_to_post
        self._is_inline = True
        self.urls: list[str] = []  # of the reviews that GitHub confirmed
        self.was_uncertain = False  # a review may have arrived without that
        self.is_complete = False  # the pull request has every finding, and the ledger
        self.resolved = 0

    def publish(self) -> None:
        for attempts_left in reversed(range(client.ATTEMPTS)):
            # Reading first shows what another job, or an attempt that seemed to fail, has posted.
            talk = conversation.read(self._github)
            posted = shared_ledger.read(self._github.pull, talk.own_reviews)
            ledger = self._round.export(posted.ledger)
            try:
                self._post_missing(talk, posted, ledger)
                break
            except GitHubError as error:
                self.was_uncertain |= error.is_uncertain
                if not (attempts_left and self._prepare_retry(error)):
                    raise
        self.is_complete = True
        if self.urls:  # another job may have posted the same findings at the same moment
            talk = conversation.read(self._github)
        self._resolve_threads(talk, ledger)

    def _prepare_retry(self, error: GitHubError) -> bool:
        """Get ready for another attempt, if one could succeed."""
        if error.status == client.UNPROCESSABLE and self._is_inline:
            # GitHub does not say which line it refuses, or whether the commit has been replaced.
            self._is_inline = False
            return True
        if error.is_uncertain:
            client.pause(client.RETRY_SECONDS)
        return error.is_uncertain

    def _post_missing(
        self, talk: PullConversation, posted: PostedLedger, ledger: SharedLedger
    ) -> None:
        result = self._round.result
        shown = talk.shown
        labels = {finding.id: markers.label_of(finding) for finding in ledger.findings}
        views = [view_finding(each, result.fail_on) for each in sort_by_urgency(ledger.findings)]
        new = [
            NewFinding(labels[view.id], view)
            for view in views
            if view.is_live and labels[view.id] not in shown
        ]
        parts = self._missing_parts(talk, posted, ledger)
        if not (parts or new):
            return
        hunks: anchors.Hunks = {}
        if self._is_inline:
            hunks = anchors.read_hunks(self._github, {finding.view.file for finding in new})
        summary = drafts.write_summary(result._replace(findings=views), self._round.answer, new)
        for draft in drafts.write_reviews(summary, parts, new, hunks):
            payload: Json = {"event": "COMMENT", "body": draft.body}
            if self._is_inline:
                payload |= {"commit_id": self._github.pull.head, "comments": list(draft.comments)}
            created = self._github.post(f"{self._github.pull.api_path}/reviews", payload)
            self.urls.append(created["html_url"])

    def _missing_parts(
        self, talk: PullConversation, posted: PostedLedger, ledger: SharedLedger
    ) -> Sequence[markers.LedgerPart]:
        if not posted.is_joined and codec.encode(ledger) == codec.encode(posted.ledger):
            return []
        record = PostedRecord(ledger, follows=posted.records)
        *leading, last = shared_ledger.pack(self._github.pull, record)
        present = {part for body in talk.own_reviews for part in markers.read_parts(body)}
        return [*(part for part in leading if part not in present), last]

    def _resolve_threads(self, talk: PullConversation, ledger: SharedLedger) -> None:
        """Resolve those of closed findings, and those that repeat an earlier thread."""
        closed = {each.fingerprint for each in ledger.findings if each.status in _RESOLVED_STATUSES}
        earlier = set()
        for thread in talk.threads:
            is_needless = thread.label.fingerprint in closed or thread.label in earlier
            earlier.add(thread.label)
            if is_needless and not (thread.is_resolved or thread.has_person):
                conversation.resolve(self._github, thread)
                self.resolved += 1
