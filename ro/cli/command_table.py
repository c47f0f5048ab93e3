"""The table of commands. To add one, list it in `SECTIONS` and give it a case in `_find`."""

from collections.abc import Callable
from typing import NamedTuple

from typer import Typer

from ro.cli import options
from ro.cli.arguments import Command
from ro.cli.root_group import SET_UP, CommandEntry


class CommandAlias(NamedTuple):
    stands_for: tuple[str, ...]  # the command and options that it means
    help: str


# The commands under their headings in `ro --help`, each with a few words on what it does.
SECTIONS = {
    "Task": {
        "auto": "Run a task; the word `auto` can be left out",
        "build": "Run a task that builds something, or an approved plan",
        "write": "Run a task that writes prose",
        "analyze": "Ask about the project, without changing it",
        "rescue": "Hand a task from a chat to the other model",
    },
    "Any run": {
        "status": "Show how a run is going, or wait for it",
        "result": "Print a run's result or its diff again",
        "resume": "Continue a run, or follow up on it",
        "cancel": "Stop a run and all that it started",
        "undo": "Take back what a run changed",
        "history": "List and search past runs",
        "report": "Write a run as one HTML page",
    },
    "Limits": {
        "switch": "Continue the latest chat in the other CLI",
        "open": "Open a run's conversation in its own CLI",
        "usage": "Show what is left of each provider's quota",
    },
    "Review": {
        "review": "Have the other model review, prove and fix a change",
        "adversarial-review": "Challenge a change's design and assumptions",
        "findings": "List, dismiss or dispute what reviews found",
        "summary": "The same as `findings`",
        "plan": "Have a plan reviewed, and approve it",
        "impl": "Check the code against the approved plan",
        "consult": "Ask several models the same question",
        "gate": "Review each turn of your chats",
        "chat": "Run a /ro: command; the chats call this",
    },
    "Workflow": {
        "pipeline": "Plan, build, test, review and fix",
        "auto-plan": "Plan and build, then review and fix in cycles",
        "auto-ralph": "Build until the tests pass and the reviewer agrees",
        "auto-validate": "Review the work in hand, and sort the findings",
        "blind-test": "One model writes tests, and the other builds to them",
        "stress": "Attack code with new tests, and fix what fails",
        "forge": "Plan, write blind tests, build, stress and review",
        "race": "Have several builders compete, ranked by tests",
        "team": "Split a task among workers, and merge their parts",
        "flow": "List or run your own workflows, and apply kept patches",
    },
    "Knowledge": {
        "memory": "Add, find and remove the project's notes",
        "plugin": "Install, update and search skills",
    },
    SET_UP: {
        "install": "Give both CLIs the same rules, agents and skills",
        "adopt": "Give each CLI what only the other has",
        "uninstall": "Take ro out of both CLIs again",
        "init": "Create a project's instruction and memory files",
        "config": "Show and change settings",
        "trust": "Allow what a project's own settings ask for",
        "doctor": "Check the set-up, without a model call",
        "setup": "The same check; also turns the gate on or off",
        "export": "Print the rules and skills for a web chat",
        "completion": "Print the script for your shell's completion",
    },
    "": {"_worker": "Started by ro itself"},
}

# Each of these also needs its line in `SECTIONS`.
ALIASES = {
    "adversarial-review": CommandAlias(
        ("review", "--adversarial"),
        "Challenge the design and the assumptions of your change: `ro review --adversarial`.\n\n"
        'Example: ro adversarial-review "the retry logic"',
    ),
    "impl": CommandAlias(
        ("review", "--plan", "current"),
        "Check the code against the approved plan: `ro review --plan current`.\n\n"
        'Example: ro impl "the migration"',
    ),
    "summary": CommandAlias(
        ("findings",),
        "Show the open findings, and the totals of each round: `ro findings`.\n\n"
        "Example: ro summary --all",
    ),
}


def list_entries() -> dict[str, CommandEntry]:
    """Return every command by its name, without loading any."""
    return {
        name: CommandEntry(section, summary, *ALIASES.get(name, ()))
        for section, summaries in SECTIONS.items()
        for name, summary in summaries.items()
    }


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
