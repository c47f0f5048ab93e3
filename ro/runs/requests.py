"""What each kind of run is asked to do. A request is stored, and is all that `ro resume` has."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ro import codec, masking
from ro.codec import Json


class TaskRequest(NamedTuple):
    words: str  # what the user typed
    piped: str = ""
    mode: str = "auto"
    plugins: Sequence[str] = ()
    contexts: Sequence[str] = ()
    shares: Sequence[str] = ()
    follows: str | None = None  # the run whose conversation this one continues
    # That run may have changed files, so the check must pass even if this one does nothing.
    unproved_changes: bool = False
    edit_tests: bool = False  # the tests that it changes need no ruling
    session: str = ""  # a chat of its one provider's, in which it goes on
    folder: str = ""  # where it was typed, from the project's root
    images: Sequence[str] = ()
    extra_folders: Sequence[str] = ()  # outside the project, and open to the agent
    commit: bool = False
    plan: str | None = None  # the id of the approved plan that it builds
    is_attended: bool = False  # a person is there to answer a question


class ReviewTarget(NamedTuple):
    """The change to review, as the options of `ro review` name it."""

    scope: str = "auto"
    base: str | None = None
    commit: str | None = None
    pr: int | None = None
    paths: Sequence[str] = ()  # from the project's root
    head: str | None = None  # with `base`: the end of a range of commits


class TurnTrees(NamedTuple):
    """What a chat's turn changed, as the change from one tree of the project to another."""

    old: str
    new: str
    skipped: Sequence[str]  # the paths that the turn may have changed, and that no tree holds
    start: str = ""  # the project's tree when the turn began, which has the rules for its review
    request: str = ""  # what the user asked for
    claim: str = ""  # the agent's closing message


class ReviewRequest(NamedTuple):
    target: ReviewTarget = ReviewTarget()
    focus: str = ""
    adversarial: bool = False
    fresh: bool = False
    plan: str | None = None  # an approved plan's id, `current` or `none`
    # The typed words that were taken for paths. They become the focus if they miss the change.
    path_words: Sequence[str] = ()
    format: str = "text"  # `ro result` prints the review in the same format again
    turn: TurnTrees | None = None  # the gate gives this in place of a target
    fix: bool = False
    prove: bool = False
    post: bool = False
    test_command: str = ""  # for `fix` and `prove`
    flow_options: Mapping[str, object] = {}  # for `fix`, as a workflow has them


class PlanReviewRequest(NamedTuple):
    plan: str  # its id
    text: str
    author: str | None
    focus: str = ""
    fresh: bool = False


class Omission(NamedTuple):
    """A file that a model did not get, and why."""

    file: str
    reason: str

    def masked(self) -> "Omission":
        return Omission(masking.mask(self.file), masking.mask(self.reason))


class ConsultRequest(NamedTuple):
    """The prompt is fixed at the start, so that a resumed run is about the same code."""

    question: str
    prompt: str
    files: Sequence[str]
    left_out: Sequence[Omission]


class FlowStep(NamedTuple):
    kind: str
    options: Mapping[str, object]  # as written in the flow file or on the command line


class Steering(NamedTuple):
    """What the user added to a workflow's task when resuming it."""

    text: str
    position: int  # of the step that was under way


class UnprovedWork(NamedTuple):
    """What a failed workflow left in the project. The one that goes on must still prove it."""

    base_tree: str  # the project before that work
    frozen: Sequence[str]  # test files
    required: Sequence[str]  # the tests in them


class WorkflowRequest(NamedTuple):
    flow: str
    steps: Sequence[FlowStep]
    options: Mapping[str, object]  # those of the whole flow
    task: str = ""
    paths: Sequence[str] = ()
    test_command: str = ""
    steering: Sequence[Steering] = ()
    unproved: UnprovedWork | None = None
    confirms_plan: bool = False  # on a terminal, the user sees the plan before the build
    commit: bool = False
    images: Sequence[str] = ()
    extra_folders: Sequence[str] = ()  # outside the project, and open to the agents
    plan: str | None = None  # the id of the approved plan that it builds
    plan_text: str = ""


class KeptPatch(NamedTuple):
    """A piece of a workflow's work, as the change from one tree to another."""

    name: str
    base: str
    tree: str
    file: str
    provider: str | None


class ApplyPatchRequest(NamedTuple):
    source: str  # the workflow's run
    patch: KeptPatch


class ChatRequest(NamedTuple):
    """What a chat changed. Nobody asks for this run: it is recorded afterwards, for undo."""

    host: str


class UndoRequest(NamedTuple):
    target: str  # the run to take back
    paths: Sequence[str]
    left: Mapping[str, str]  # the files that stay as they are, with the reason
    lost: Sequence[str] = ()


Request = (
    TaskRequest
    | ReviewRequest
    | PlanReviewRequest
    | ConsultRequest
    | WorkflowRequest
    | ApplyPatchRequest
    | UndoRequest
    | ChatRequest
)

# The names are stored, so they never change.
_TYPES: dict[str, type[Request]] = {
    "task": TaskRequest,
    "review": ReviewRequest,
    "plan": PlanReviewRequest,
    "consult": ConsultRequest,
    "workflow": WorkflowRequest,
    "apply_patch": ApplyPatchRequest,
    "undo": UndoRequest,
    "chat": ChatRequest,
}
_NAMES = {request_type: name for name, request_type in _TYPES.items()}


def kind_of(request: Request) -> str:
    """Return the kind of run that users see. To them, `ro flow apply` is a workflow."""
    if isinstance(request, ApplyPatchRequest):
        return "workflow"
    return _NAMES[type(request)]


def encode(request: Request) -> Json:
    return {"type": _NAMES[type(request)], **codec.encode(request)}


def decode(stored: Json) -> Request:
    fields = dict(stored)
    return codec.decode(_TYPES[fields.pop("type")], fields)
