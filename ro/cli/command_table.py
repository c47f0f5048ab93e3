"""The table of commands. To add one, list it in `SECTIONS` and give it a case in `_find`."""

import os
from collections.abc import Callable

from typer import Typer

from ro import paths
from ro.cli import options
from ro.cli.arguments import Command
from ro.cli.root_group import SET_UP, CommandEntry

SECTIONS = {
    "Task": ("analyze", "auto", "build", "rescue", "write"),
    "Any run": ("cancel", "history", "report", "result", "resume", "status", "undo"),
    "Limits": ("open", "switch", "usage"),
    SET_UP: (
        "adopt",
        "completion",
        "config",
        "doctor",
        "export",
        "init",
        "install",
        "setup",
        "trust",
        "uninstall",
    ),
    "Knowledge": ("memory", "plugin"),
    "Review": ("chat", "consult", "findings", "gate", "plan", "review"),
    "Workflow": ("flow",),  # and one command for each built-in workflow
    "": ("_worker",),  # started by ro itself
}

ALIASES = {
    "adversarial-review": CommandEntry(
        "Review",
        ("review", "--adversarial"),
        "Challenge the design and the assumptions of your change: `ro review --adversarial`.\n\n"
        'Example: ro adversarial-review "the retry logic"',
    ),
    "impl": CommandEntry(
        "Review",
        ("review", "--plan", "current"),
        "Check the code against the approved plan: `ro review --plan current`.\n\n"
        'Example: ro impl "the migration"',
    ),
    "summary": CommandEntry(
        "Review",
        ("findings",),
        "Show the open findings, and the totals of each round: `ro findings`.\n\n"
        "Example: ro summary --all",
    ),
}


def list_entries() -> dict[str, CommandEntry]:
    """Return every command by its name, without loading any."""
    entries = {name: CommandEntry(section) for section, names in SECTIONS.items() for name in names}
    for file in os.listdir(paths.PACKAGE / "workflows/flows"):
        if file.endswith(".yaml"):
            entries[file.removesuffix(".yaml")] = CommandEntry("Workflow")
    return entries | ALIASES


def load_command(name: str) -> Command:
    return options.build_command(name, _find(name))


def _find(name: str) -> Typer | Callable[..., object]:
    """Return a command's function, or its app if it has subcommands. Only its module is loaded."""
    match name:
        case "auto" | "build" | "write" | "analyze":
            from ro.cli.commands import task

            return task.BY_MODE[name]
        case "rescue":
            from ro.cli.commands import rescue

            return rescue.command
        case "status":
            from ro.cli.commands import runs

            return runs.status
        case "result":
            from ro.cli.commands import runs

            return runs.result
        case "cancel":
            from ro.cli.commands import runs

            return runs.cancel
        case "history":
            from ro.cli.commands import history

            return history.command
        case "report":
            from ro.cli.commands import report

            return report.command
        case "resume":
            from ro.cli.commands import resume

            return resume.command
        case "undo":
            from ro.cli.commands import undo

            return undo.command
        case "switch":
            from ro.cli.commands import switch

            return switch.command
        case "open":
            from ro.cli.commands import open_chat

            return open_chat.command
        case "usage":
            from ro.cli.commands import usage

            return usage.command
        case "adopt":
            from ro.cli.commands import adopt

            return adopt.command
        case "completion":
            from ro.cli.commands import completion

            return completion.command
        case "doctor":
            from ro.cli.commands import doctor

            return doctor.command
        case "setup":
            from ro.cli.commands import doctor

            return doctor.setup
        case "export":
            from ro.cli.commands import export

            return export.command
        case "init":
            from ro.cli.commands import init

            return init.command
        case "install":
            from ro.cli.commands import installation

            return installation.install
        case "trust":
            from ro.cli.commands import trust

            return trust.command
        case "uninstall":
            from ro.cli.commands import installation

            return installation.uninstall
        case "chat":
            from ro.cli.commands import chat

            return chat.command
        case "consult":
            from ro.cli.commands import consult

            return consult.command
        case "review":
            from ro.cli.commands import review

            return review.command
        case "config":
            from ro.cli.commands import config

            return config.app
        case "memory":
            from ro.cli.commands import memory

            return memory.app
        case "plugin":
            from ro.cli.commands import plugin

            return plugin.app
        case "findings":
            from ro.cli.commands import findings

            return findings.app
        case "gate":
            from ro.cli.commands import gate

            return gate.app
        case "plan":
            from ro.cli.commands import plan

            return plan.app
        case "flow":
            from ro.cli.commands import flow

            return flow.app
        case "_worker":
            from ro.cli.commands import worker

            return worker.command
        case _:
            from ro.cli.commands import flow_run

            return flow_run.build_flow_function(name)
