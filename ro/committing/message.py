"""Asks the agent for a commit's message."""

import re

from ro import git, masking, templates
from ro.committing.plan import CommitPlan
from ro.errors import FAILED, RoError
from ro.escaping import escape_controls
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.providers import working_folder
from ro.providers.protocol import Call
from ro.runs import fallback, provider_choice, recording, records
from ro.runs.context import Run, RunResult

MAX_PATCH_BYTES = 40_000
MAX_TEXT = 4000
MAX_FILES = 200
EXAMPLES = 10
_FENCED = re.compile(r"(?ms)^(`{3,})[\w-]*\n(.*?)\n\1$")


def ask(run: Run, store: ObjectStore, planned: CommitPlan, work: RunResult, fault: str = "") -> str:
    """Return a message from whoever did the `work`. `fault` is what a hook said of the last one."""
    prompt = templates.render(
        "prompts/commit_message.md",
        tasks=[record.title[:MAX_TEXT] for record in records.with_ancestors(run.id)[-EXAMPLES:]],
        report=(work.answer or "")[:MAX_TEXT],
        files=templates.format_names(list(planned.edits), MAX_FILES),
        patch=_read_patch(store, planned),
        subjects=_read_subjects(store, planned.head),
        fault=fault,
    )
    providers = provider_choice.allowed_agents(run.config)
    providers.sort(key=lambda name: name != work.provider)

    def call_agent() -> str:
        call = Call(prompt, run.root, folder=working_folder.find(run.root))
        return fallback.call_with_fallback(run, providers, call).answer

    # In a step, the call is no part of the task's conversation.
    step = f"commit message #{run.id}{'b' if fault else 'a'}"
    return _tidy(run.step(step, str, call_agent))


def _tidy(answer: str) -> str:
    """Return the message without a fence around it, and without a secret that the user typed."""
    text = answer.replace("\r\n", "\n").strip()
    fenced = _FENCED.match(text)
    if fenced:
        text = fenced[2].strip()
    if not text:
        raise RoError("The agent gave no message.", FAILED)
    return escape_controls(recording.mask_for_store(text)) + "\n"


def _read_patch(store: ObjectStore, planned: CommitPlan) -> str:
    """Return the start of the patch, without the files that hold credentials."""
    shown = {path: new for path, new in planned.edits.items() if not masking.is_secret_file(path)}
    tree = trees.edit(store, planned.head_tree, shown)
    patch = bytearray()
    for line in trees.stream_diff(store, planned.head_tree, tree, ("--patch", "-M"), ()):
        patch += line
        if len(patch) > 2 * MAX_PATCH_BYTES:
            break
    return masking.mask(patch.decode(errors="replace"))[:MAX_PATCH_BYTES]


def _read_subjects(store: ObjectStore, head: str | None) -> str:
    if not head:
        return ""
    options = (f"--max-count={EXAMPLES}", "--no-merges", "--format=%s")
    return git.run(store.root, "log", *options, head, "--").decode(errors="replace")[:MAX_TEXT]
