"""One call to a reviewer, and its prompt."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ro import encoding, templates
from ro.codec import Json
from ro.config.layers import Config
from ro.content import library
from ro.git.object_store import ObjectStore
from ro.memory import recall
from ro.providers import specs
from ro.review import dismissals, project_rules, purpose, replies
from ro.review.diff_chunks import DiffChunk
from ro.review.findings import Finding
from ro.review.project_rules import RuleFile
from ro.review.reviewers import ReviewerChain
from ro.review.subject import Subject
from ro.runs.requests import Omission

MAX_LISTED = 60  # names, or settled findings, in one prompt


class ReviewCall(NamedTuple):
    """One planned call: who is asked, and about what."""

    chain: ReviewerChain
    chunk: DiffChunk | None  # None when there are only findings to ask about
    findings: tuple[Finding, ...]  # the open ones that it asks about
    is_partial: bool  # some of the change was seen before, and is not sent again
    number: int = 1  # among the calls to this chain
    total: int = 1

    @property
    def can_read_files(self) -> bool:
        return specs.BY_NAME[self.chain[0]].can_read_files

    @property
    def files(self) -> tuple[str, ...]:
        """The files whose diff it has."""
        return self.chunk.files if self.chunk else ()

    @property
    def wants_quotes(self) -> bool:
        return any(finding.unverified for finding in self.findings)

    @property
    def schema(self) -> Json:
        return replies.build_schema(self.wants_quotes)


class PromptContext(NamedTuple):
    """What the prompts of all of a round's calls have in common."""

    role: str
    subject: Subject
    round: int
    memory: Sequence[str]
    edited_memory: Sequence[str]  # from the files of it that the change edits
    names: Sequence[str]  # of all the files that are sent
    omitted: Sequence[Omission]
    settled: Sequence[Finding]
    code_now: Mapping[str, str]  # at the place of each open finding, by its id
    rules: Sequence[RuleFile]  # for any of the files
    dismissed: Sequence[Finding]  # in other threads


def build_context(
    config: Config,
    subject: Subject,
    *,
    round_number: int,
    names: Sequence[str],
    omitted: Sequence[Omission],
    known: Sequence[Finding],
    code_now: Mapping[str, str],
    rules: Sequence[RuleFile],
    dismissed: Sequence[Finding],
) -> PromptContext:
    """Gather a round's context, with the reviewer's role and what the project's memory says."""
    recalled = recall.recall_memory(config, " ".join([subject.focus, *names[:MAX_LISTED]]))
    return PromptContext(
        role=library.read_body("agents", "reviewer"),
        subject=subject,
        round=round_number,
        memory=[each.text for each in recalled.passages if each.source not in names],
        edited_memory=[each.text for each in recalled.passages if each.source in names],
        names=names,
        omitted=omitted,
        settled=[finding for finding in known if not finding.is_live],
        code_now=code_now,
        rules=rules,
        dismissed=dismissed,
    )


def render_prompt(context: PromptContext, call: ReviewCall, store: ObjectStore) -> str:
    diff = call.chunk.read_text(store) if call.chunk else ""
    context = context._replace(
        rules=project_rules.select(context.rules, call.files or context.names)
    )
    text = templates.render(
        "prompts/review.md",
        **context._asdict(),
        call=call,
        diff=diff,
        most=MAX_LISTED,
        labels=purpose.LABELS,
        name_of=dismissals.name_of,
    )
    return encoding.as_text(text)
