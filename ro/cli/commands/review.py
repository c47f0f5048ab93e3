"""`ro review`."""

from typing import Annotated, NamedTuple

from typer import Argument, Option

from ro.api import reviews
from ro.api.reviews import TypedReview
from ro.cli import output, piped, run_options, trust_prompt
from ro.cli.launch import Launch
from ro.cli.options import DryRun
from ro.cli.run_options import (
    Access,
    Effort,
    LaunchOptions,
    MaxCost,
    Model,
    ModelOptions,
    Timeout,
    WaitForReset,
)
from ro.cli.views.review import show_preview
from ro.config.layers import Config
from ro.config.settings import (
    ACCESS,
    FAIL_ON,
    MAX_COST,
    REVIEW_MAX_CALLS,
    TIMEOUT,
    VERIFY,
    WAIT_FOR_RESET,
)
from ro.errors import OK, RoError
from ro.review import reviewers
from ro.runs.caller import Caller
from ro.runs.requests import ReviewRequest, ReviewTarget

FORMATS = ("text", "markdown", "sarif")

Words = Annotated[
    list[str] | None,
    Argument(
        metavar="[CHANGE] [FOCUS]", help="A revision, range or paths; then what to look hardest at."
    ),
]
Focus = Annotated[
    list[str] | None,
    Option(
        "--focus",
        metavar="TEXT",
        help="What to look hardest at. It is never taken for a revision or path.",
    ),
]
Scope = Annotated[
    str, Option("--scope", metavar="SCOPE", help="What to review: working-tree, staged or branch.")
]
Staged = Annotated[bool, Option("--staged", help="The same as --scope staged.")]
Uncommitted = Annotated[bool, Option("--uncommitted", help="The same as --scope working-tree.")]
Base = Annotated[
    str | None,
    Option(
        "--base", metavar="REF", help="Review everything since the merge base with this revision."
    ),
]
Commit = Annotated[str | None, Option("--commit", metavar="REF", help="Review this one commit.")]
PullNumber = Annotated[
    int | None,
    Option("--pr", metavar="N", min=1, help="Review this GitHub pull request, read through gh."),
]
Paths = Annotated[
    list[str] | None,
    Option("--path", metavar="PATH", help="Review only this file or folder of the change."),
]
Adversarial = Annotated[
    bool, Option("--adversarial", help="Challenge the design and its assumptions.")
]
Fresh = Annotated[bool, Option("--fresh", help="Start over, without the earlier findings.")]
PlanId = Annotated[
    str | None,
    Option(
        "--plan",
        metavar="ID",
        help="Check the code against this approved plan, the `current` one, or `none`.",
    ),
]
FailOn = Annotated[
    str | None,
    Option(
        "--fail-on",
        metavar="SEVERITY",
        help=f"The least severity that blocks (default {FAIL_ON.default}).",
    ),
]
MaxCalls = Annotated[
    str | None,
    Option(
        "--max-calls",
        metavar="N",
        help="The most model calls for each reviewer, or in all with --fix or --prove.",
    ),
]
Format = Annotated[str, Option("--format", metavar="FORMAT", help="Print text, markdown or sarif.")]
Panel = Annotated[
    list[str] | None,
    Option("--provider", metavar="A,B", help="Ask these reviewers side by side, or `all` of them."),
]
Fix = Annotated[bool, Option("--fix", help="Fix what blocks, run the tests, and review again.")]
Prove = Annotated[bool, Option("--prove", help="Confirm or refute what blocks, with tests.")]
Post = Annotated[bool, Option("--post", help="With --pr: post the review on the pull request.")]
Verify = Annotated[
    str | None, Option("--verify", metavar="CMD", help="The test command, for --fix and --prove.")
]
AllowOldFailures = Annotated[
    bool, Option("--allow-old-failures", help="With --fix: excuse tests that failed before.")
]
EditTests = Annotated[
    bool, Option("--edit-tests", help="With --fix: accept changed tests without a ruling.")
]


class ChangeOptions(NamedTuple):
    """Which change is reviewed."""

    scope: Scope = "auto"
    staged: Staged = False
    uncommitted: Uncommitted = False
    base: Base = None
    commit: Commit = None
    pr: PullNumber = None
    path: Paths = None


class ReviewOptions(NamedTuple):
    """How it is reviewed, and by whom."""

    adversarial: Adversarial = False
    fresh: Fresh = False
    plan: PlanId = None
    fail_on: FailOn = None
    max_calls: MaxCalls = None
    format: Format = "text"
    provider: Panel = None
    model: Model = None
    effort: Effort = None
    timeout: Timeout = None
    dry_run: DryRun = False


class FollowUpOptions(NamedTuple):
    """What is done with the findings."""

    fix: Fix = False
    prove: Prove = False
    post: Post = False
    verify: Verify = None
    allow_old_failures: AllowOldFailures = False
    edit_tests: EditTests = False
    access: Access = None
    max_cost: MaxCost = None
    wait_for_reset: WaitForReset = None


def command(
    words: Words = None,
    focus: Focus = None,
    *,
    change: ChangeOptions,
    options: ReviewOptions,
    follow_up: FollowUpOptions,
    launch: LaunchOptions,
) -> Launch | int:
    """Have the other model review your change. Run it again for the next round.

    It takes the branch's commits and the uncommitted work, unless you name a change,
    such as main, HEAD~1, main..HEAD or a path. `-` reads the focus from stdin.
    Exit 1 means a blocking finding; 3, an incomplete review.

    Example: ro review --adversarial "the retry logic"
    """
    output_format = _parse_format(options.format, launch.json)
    _check_follow_up(follow_up, change)
    caller = Caller.from_environment()
    if not options.dry_run:
        caller.refuse_if_nested_or_sandboxed()  # first, since a sandbox also closes the store
    config = run_options.configure(
        ModelOptions(reviewers.expand_all(options.provider), options.model, options.effort),
        {
            TIMEOUT: options.timeout,
            FAIL_ON: options.fail_on,
            REVIEW_MAX_CALLS: options.max_calls,
            VERIFY: follow_up.verify,
            ACCESS: follow_up.access,
            MAX_COST: follow_up.max_cost,
            WAIT_FOR_RESET: follow_up.wait_for_reset,
        },
    )
    wanted = ReviewTarget(
        _parse_scope(change), change.base, change.commit, change.pr, change.path or ()
    )
    request = ReviewRequest(
        target=wanted,
        focus=" ".join(focus or ()),
        adversarial=options.adversarial,
        fresh=options.fresh,
        plan=options.plan,
        format=output_format,
        fix=follow_up.fix,
        prove=follow_up.prove,
        post=follow_up.post,
        flow_options={
            "allow-old-failures": follow_up.allow_old_failures,
            "edit-tests": follow_up.edit_tests,
        },
    )
    review = reviews.add_words(
        config.root, request, words or [], lambda: piped.read(always_wait=True)
    )
    if request.fix or request.prove:
        return _start_follow_up(config, caller, review, launch, options.dry_run)
    if options.dry_run:
        show_preview(reviews.preview(config, caller, review.request), launch.json)
        return OK
    config = run_options.ask_for_trust(config)
    new_run = reviews.prepare(config, caller, review, background=launch.background)
    return Launch(new_run, caller, launch)


def _start_follow_up(
    config: Config, caller: Caller, review: TypedReview, launch: LaunchOptions, dry_run: bool
) -> Launch | int:
    from ro.api import follow_ups  # it brings all of the workflows' code
    from ro.api.workflows import UserDialog

    if dry_run:
        show_preview(follow_ups.preview(config, caller, review.request), launch.json)
        return OK
    config = run_options.ask_for_trust(config)
    confirm_trust = output.confirm if trust_prompt.can_ask(caller) else None
    dialog = UserDialog(output.say, output.confirm, confirm_trust)
    return Launch(follow_ups.prepare(config, caller, review, dialog), caller, launch)


def _check_follow_up(follow_up: FollowUpOptions, change: ChangeOptions) -> None:
    if not follow_up.fix and (follow_up.allow_old_failures or follow_up.edit_tests):
        raise RoError("--allow-old-failures and --edit-tests apply only with --fix.")
    has_agents = follow_up.fix or follow_up.prove
    if not has_agents and (follow_up.max_cost or follow_up.wait_for_reset):
        raise RoError("--max-cost and --wait-for-reset apply only with --fix or --prove.")
    if follow_up.post and change.pr is None:
        raise RoError("--post needs a pull request. Name one with --pr N.")
    if follow_up.post and follow_up.fix:
        raise RoError(
            "--fix changes your files, not the pull request, so it does not go with --post. "
            "Fix, push, and then post."
        )


def _parse_format(typed: str, as_json: bool) -> str:
    name = typed.lower()
    if name not in FORMATS:
        raise RoError(f"--format: expected one of {', '.join(FORMATS)}.")
    if as_json and name != "text":
        raise RoError(f"--json and --format {name} ask for different output. Give one of them.")
    return name


def _parse_scope(change: ChangeOptions) -> str:
    """Return the one scope that --scope and its two short forms ask for."""
    option_by_scope = {}
    scope = change.scope.lower()
    if scope != "auto":
        option_by_scope[scope] = f"--scope {scope}"
    if change.staged:
        option_by_scope["staged"] = "--staged"
    if change.uncommitted:
        option_by_scope["working-tree"] = "--uncommitted"
    if len(option_by_scope) > 1:
        given = " and ".join(option_by_scope.values())
        raise RoError(f"{given} name different changes. Give one of them.")
    return next(iter(option_by_scope), "auto")
