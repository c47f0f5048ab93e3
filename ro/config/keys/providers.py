"""The settings for providers."""

from ro.config.setting import Setting, list_of, one_of, text
from ro.providers import specs

HOSTS = specs.AGENTS  # TRANSITIONAL
CONSULTANTS = specs.CONSULTANTS  # TRANSITIONAL
NAMES = specs.NAMES  # TRANSITIONAL

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")


def provider_list(value: object) -> tuple[str, ...]:
    names = list_of(one_of(*specs.NAMES))(value)
    if not names:
        raise ValueError("expected at least one provider")
    return names


def effort(value: object) -> str:
    if value == "":
        return ""
    return one_of(*EFFORTS)(value)


def model_name(value: object) -> str:
    name = text(value)
    if name.startswith("-") or not name.isprintable():
        raise ValueError("expected the name of a model")
    return name


PROVIDERS: Setting[tuple[str, ...]] = Setting(
    "providers",
    specs.DEFAULTS,
    provider_list,
    "Who may be used, in the order that tasks try them. "
    "A project can narrow the list, never add to it.",
    env=("RO_PROVIDERS",),
    narrows=lambda project, user: set(project) <= set(user),
    trustable=False,
)
BINARY = {
    name: Setting(
        f"binary.{name}",
        "",
        text,
        f"The path of `{name}`.",
        env=(f"RO_{name.upper()}_BIN",),
        trustable=False,
    )
    for name in specs.NAMES
}
MODEL = {
    name: Setting(f"model.{name}", "", model_name, f"The model for {name}; else its own.")
    for name in specs.NAMES
}
EFFORT = {
    name: Setting(f"effort.{name}", "", effort, f"Reasoning effort for {name}; else its own.")
    for name in specs.NAMES
}
