"""Prepares `ro review --fix` and `--prove`. A plain review starts without all that this imports."""

from ro.api import reviews, workflows
from ro.api.reviews import ReviewPreview, TypedReview
from ro.api.workflows import UserDialog
from ro.config.layers import Config
from ro.config.settings import ACCESS, REVIEW_MAX_CALLS, SETUP
from ro.errors import RoError
from ro.proving import follow_up
from ro.review import code_review
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.requests import ReviewRequest
from ro.workflows.step_kind import UseOfTests


def preview(config: Config, caller: Caller, request: ReviewRequest) -> ReviewPreview:
    """Return what the first round would send, and how many calls may follow it."""
    _require_possible(config, caller, request)
    return reviews.preview(config, caller, request)._replace(
        follow_up=follow_up.describe_calls(config, request), max_calls=config[REVIEW_MAX_CALLS]
    )


def prepare(config: Config, caller: Caller, review: TypedReview, dialog: UserDialog) -> NewRun:
    """Refuse whatever can be refused before anything is spent, and return the run to start."""
    request = review.request
    _require_possible(config, caller, request)
    config.command(SETUP)  # raises if the project's is not trusted
    use = UseOfTests.NEEDED if request.prove else UseOfTests.WANTED
    command = workflows.choose_test_command(f"ro review {_name(request)}", use, config, dialog)
    review = review._replace(request=request._replace(test_command=command))
    new_run = reviews.prepare(config, caller, review)
    return new_run._replace(title=f"{new_run.title} {_name(request)}")


def _require_possible(config: Config, caller: Caller, request: ReviewRequest) -> None:
    if config[ACCESS] == "read":
        raise RoError(
            f"With {_name(request)} an agent writes files, and `access` is read. "
            "See `ro config`, or add --access write."
        )
    if request.fix and request.target.scope == "staged":
        raise RoError(
            "--fix stages nothing, so the staged changes would keep their faults. "
            "Review the working tree instead."
        )
    subject = code_review.resolve_request(config, caller, request).subject
    follow_up.require_possible(config, request, subject)


def _name(request: ReviewRequest) -> str:
    options = {"--prove": request.prove, "--fix": request.fix}
    return " ".join(option for option, is_given in options.items() if is_given)
