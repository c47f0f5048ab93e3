from typing import Annotated

from typer import Argument, Option

from ro.cli import piped, run_options
from ro.cli.launch import Launch
from ro.cli.options import DryRun, Json
from ro.cli.run_options import Background, Effort, LaunchOptions, Model, ModelOptions, Timeout, Wait
from ro.config.settings import FAIL_ON, REVIEW_MAX_CALLS, TIMEOUT
from ro.errors import OK, RoError
from ro.review import reviewing, target, target_words
from ro.review.sending import reviewers
from ro.runs import chat
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.requests import ReviewRequest, ReviewTarget

FORMATS = ("text", "markdown", "sarif")


def command(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[CHANGE] [FOCUS]",
            help="A revision, range or paths; then what to look hardest at.",
        ),
    ] = None,
    given_focus: Annotated[
        list[str] | None, Option("--focus", metavar="TEXT", help="A focus that begins like a name.")
    ] = None,
    scope: Annotated[
        str, Option("--scope", metavar="SCOPE", help="working-tree, staged or branch.")
    ] = "auto",
    staged: Annotated[bool, Option("--staged", help="The same as --scope staged.")] = False,
    uncommitted: Annotated[
        bool, Option("--uncommitted", help="The same as --scope working-tree.")
    ] = False,
    base: Annotated[
        str | None, Option("--base", metavar="REF", help="All since the merge base with this.")
    ] = None,
    commit: Annotated[str | None, Option("--commit", metavar="REF", help="One commit.")] = None,
    pr: Annotated[
        int | None, Option("--pr", metavar="N", min=1, help="A GitHub pull request, through gh.")
    ] = None,
    path: Annotated[
        list[str] | None, Option("--path", metavar="PATH", help="Only this file or folder.")
    ] = None,
    adversarial: Annotated[
        bool, Option("--adversarial", help="Challenge the design and its assumptions.")
    ] = False,
    fresh: Annotated[
        bool, Option("--fresh", help="Start over, without the earlier findings.")
    ] = False,
    plan: Annotated[
        str | None,
        Option(
            "--plan",
            metavar="ID",
            help="Check all the work on this approved plan; `current`, `none`.",
        ),
    ] = None,
    fail_on: Annotated[
        str | None, Option("--fail-on", metavar="SEVERITY", help="What blocks (default high).")
    ] = None,
    max_calls: Annotated[
        str | None, Option("--max-calls", metavar="N", help="For each reviewer (default 40).")
    ] = None,
    form: Annotated[
        str, Option("--format", metavar="FORMAT", help="text, markdown or sarif.")
    ] = "text",
    provider: Annotated[
        list[str] | None, Option("--provider", metavar="A,B", help="A panel, or `all`.")
    ] = None,
    model: Model = None,
    effort: Effort = None,
    timeout: Timeout = None,
    background: Background = False,
    wait: Wait = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> Launch | int:
    """Have the other model review your change. Run it again for the next round.

    It takes the branch's commits and the uncommitted work, unless you name a change,
    such as main, HEAD~1, main..HEAD or a path. `-` reads the focus from stdin.
    Exit 1 means a blocking finding; 3, an incomplete review.

    Example: ro review --adversarial "the retry logic"
    """
    if (form := form.lower()) not in FORMATS:
        raise RoError(f"--format: expected one of {', '.join(FORMATS)}.")
    if json and form != "text":
        raise RoError(f"--json and --format {form} ask for different output. Give one of them.")
    if not dry_run:
        chat.require_room_to_run()  # first, since a sandbox also closes the store
    settings: run_options.GivenSettings = {
        TIMEOUT: timeout,
        FAIL_ON: fail_on,
        REVIEW_MAX_CALLS: max_calls,
    }
    config = run_options.configure(
        ModelOptions(reviewers.spelled_out(provider), model, effort), settings
    )
    names, rest = target_words.split(config.root, words or [])
    rest = [piped.read(always_wait=True) if word == "-" else word for word in rest]
    focus = " ".join([*(given_focus or ()), *rest]).strip()
    wanted = ReviewTarget(
        _scope(scope.lower(), staged, uncommitted),
        base,
        commit,
        pr,
        target.within(config.root, path or ()),
    )
    wanted = target_words.applied(config.root, names, wanted)
    path_words = [] if path else target_words.paths_among(config.root, names)
    request = ReviewRequest(wanted, focus, adversarial, fresh, plan, path_words, form)
    if dry_run:
        from ro.cli.views import review_preview

        subject = reviewing.asked_for(config, request).subject
        review_preview.show(subject, reviewing.preview(config, subject), json)
        return OK
    config = run_options.ask_for_trust(config)
    if background:  # a worker's errors come too late
        reviewing.asked_for(config, request)
    title = " ".join(
        filter(None, ("adversarial review" if adversarial else "review", *names, focus))
    )
    return Launch(
        NewRun(title, request, config),
        Caller.from_environment(),
        LaunchOptions(background, wait, json),
    )


def _scope(scope: str, staged: bool, uncommitted: bool) -> str:
    asked = {scope: f"--scope {scope}"} if scope != "auto" else {}
    if staged:
        asked["staged"] = "--staged"
    if uncommitted:
        asked["working-tree"] = "--uncommitted"
    if len(asked) > 1:
        raise RoError(f"{' and '.join(asked.values())} name different changes. Give one of them.")
    return next(iter(asked), "auto")
