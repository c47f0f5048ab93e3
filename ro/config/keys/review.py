from ro.config.keys.providers import model_name
from ro.config.setting import Setting, at_most, count, list_of, one_of, seconds, text

SEVERITIES = ("critical", "high", "medium", "low")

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
EXCLUDE: Setting[tuple[str, ...]] = Setting(
    "review.exclude",
    (),
    list_of(text),
    "Files that reviewers never get, written as in .gitignore.",
    narrows=lambda project, user: (
        set(project) >= set(user) and not any(line.startswith("!") for line in project)
    ),
)
