"""The settings for reviews."""

from ro.config.keys.providers import model_name
from ro.config.setting import Setting, at_most, count, list_of, one_of, seconds, text

SEVERITIES = ("critical", "high", "medium", "low")


def _excludes_more(project: tuple[str, ...], user: tuple[str, ...]) -> bool:
    """Whether a project keeps all of the user's patterns, and takes none back with `!`."""
    return set(project) >= set(user) and not any(line.startswith("!") for line in project)


FAIL_ON = Setting(
    "review.fail_on",
    "high",
    one_of(*SEVERITIES),
    "The least severity that blocks.",
    narrows=lambda project, user: SEVERITIES.index(project) >= SEVERITIES.index(user),
)
MAX_CALLS = Setting(
    "review.max_calls", 40, count(1, 1000), "Parts that one reviewer may get.", narrows=at_most
)
CALL_TIMEOUT = Setting(
    "review.call_timeout",
    900.0,
    seconds,
    "Time for one reviewer's answer on one part.",
    env=("CODEX_CALL_TIMEOUT_SEC",),
    narrows=at_most,
)
CODEX_MODEL = Setting(
    "review.codex_model",
    "",
    model_name,
    "The model that Codex reviews with; else model.codex.",
    env=("CODEX_REVIEW_MODEL",),
)
REVIEW_MODEL = {"codex": CODEX_MODEL}  # by provider, for those that have such a setting
EXCLUDE: Setting[tuple[str, ...]] = Setting(
    "review.exclude",
    (),
    list_of(text),
    "Files that reviewers never get, written as in .gitignore.",
    narrows=_excludes_more,
)
