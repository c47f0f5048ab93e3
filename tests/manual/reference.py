"""Writes docs/reference.md from the code: .tools/venv/bin/python -m tests.manual.reference"""

import inspect
import operator
import re
from pathlib import Path

from ro.cli import main
from ro.cli.commands.config import format_value
from ro.config import settings
from ro.config.setting_types import always, never
from ro.workflows.steps.table import STEP_KINDS
from tests.support.world import REPO

PAGE = REPO / "docs/reference.md"
TEMPLATE = Path(__file__).with_name("reference_template.md")


def commands():
    """Each command and subcommand, by its full name, with its group."""
    root = main.new_root_group()
    for group, names in root.sections().items():
        for name in names:
            command = root.load(name)
            yield group, name, command
            subcommands = {} if root.entries[name].stands_for else getattr(command, "commands", {})
            for subname, subcommand in subcommands.items():
                yield group, f"{name} {subname}", subcommand


def cell(text):
    return " ".join(text.split()).replace("|", "\\|")


def describe(name, command, described):
    shown = [parameter for parameter in command.params if not parameter.hidden]
    options = [parameter for parameter in shown if parameter.param_type_name == "option"]
    arguments = [each.metavar or each.name.upper() for each in shown if each not in options]
    if not getattr(command, "commands", True):  # its subcommands are found when it is called
        arguments.append(command.subcommand_metavar)
    text, _, example = inspect.cleandoc(command.help).partition("Example: ")
    text = "\n\n".join(" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
    title = " ".join(["ro", name, *arguments])
    yield f"\n### {title}\n\n{text.strip()}\n\n```sh\n{example.strip()}\n```"
    rows = [(spell(option), option.help or "") for option in options]
    if new := [row for row in rows if row not in described]:
        yield "\n| Option | Meaning |\n|---|---|"
        yield from (f"| `{cell(option)}` | {cell(meaning)} |" for option, meaning in new)
    shared = {}
    for row in rows:
        if row in described:
            shared.setdefault(described[row], []).append(f"`{row[0].split()[0].rstrip(',')}`")
    for link, flags in shared.items():
        yield f"\nAs for {link}: {', '.join(flags)}."
    anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
    described.update(dict.fromkeys(new, f"[`ro {name}`](#{anchor})"))


def spell(option):
    flags = ", ".join([*option.opts, *option.secondary_opts])
    return f"{flags} {option.metavar}" if option.metavar else flags


def spell_workers(value):
    return tuple(f"1:{worker.provider}" for worker in value) if isinstance(value, tuple) else value


def describe_steps():
    for name, kind in STEP_KINDS.items():
        for option in kind.options:
            default = cell(format_value(spell_workers(option.default)))
            yield f"| `{name}` | `{option.key}` | {default} | {cell(option.doc)} |"


def scope_of(setting):
    if setting.narrows is always:
        return "always"
    if setting.trustable:
        return "trust"
    return "never" if setting.narrows in (never, operator.eq) else "narrows"


def describe_settings():
    for key, setting in settings.all_settings().items():
        variables = ", ".join(f"`{name}`" for name in setting.env)
        yield (
            f"| `{key}` | {cell(format_value(setting.default))} | "
            f"{variables} | {cell(setting.doc)} | {scope_of(setting)} |"
        )


def describe_commands():
    described, heading = {}, None
    for group, name, command in commands():
        if group != heading:
            yield f"\n## {group}"
        yield from describe(name, command, described)
        heading = group


def render():
    return TEMPLATE.read_text().format(
        commands="\n".join(describe_commands()),
        steps="\n".join(describe_steps()),
        settings="\n".join(describe_settings()),
    )


if __name__ == "__main__":
    PAGE.write_text(render())
