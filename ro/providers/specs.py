"""The table of providers. To add one, write its module and give it an entry in `SPECS`.

Its settings, its trust files and its place in the default `providers` list follow from the entry.
Each loader imports late, so that a run pays only for the providers that it calls, and mypy checks
the module against the loader's return type. A provider's own code must not import this table.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ro import trust
from ro.providers.project_config import ProjectConfig
from ro.providers.protocol import CommandSandbox, Provider, SandboxNeeds, Usage

# Takes the provider's program too.
SandboxLender = Callable[[Path, SandboxNeeds], list[CommandSandbox]]


class ProviderSpec(NamedTuple):
    """What ro knows of a provider without importing its code. The defaults are a consultant's."""

    name: str  # also the name of its program
    family: str  # work is best checked by a provider of another family
    load: Callable[[], Provider]
    install_hint: str
    login_hint: str
    can_edit: bool = False  # an agent, which may take tasks and roles
    can_read_files: bool = False  # if not, all that it needs must be in the prompt
    is_default: bool = False  # in the default `providers` list, in the order of this table
    tested_versions: str = ""  # a version specifier; "" if our tests never ran against it
    home_locations: tuple[str, ...] = ()  # where else its program may be, as globs below home
    billing_variables: tuple[str, ...] = ()  # which move a subscription to metered billing
    variable_prefixes: tuple[str, ...] = ()  # of the variables that may hold its keys
    reports_cost: bool = False  # and stops at a call's `max_cost`
    cumulative_usage: tuple[str, ...] = ()  # `Usage` fields that count a session's earlier calls
    load_project_config: Callable[[], ProjectConfig] | None = None  # if it reads a project's files
    lend_sandboxes: SandboxLender | None = None  # for test runs, the tightest first

    @property
    def max_prompt_bytes(self) -> int | None:
        """The longest prompt that is sure to arrive whole; None if it reports one too long."""
        return self.load().MAX_PROMPT_BYTES

    @property
    def trust_files(self) -> trust.FileSet | None:
        """The project's files through which it can run commands."""
        if self.load_project_config is None:
            return None
        return self.load_project_config().TRUST_FILES

    @property
    def instruction_files(self) -> tuple[str, ...]:
        """The project's files that it loads as instructions."""
        if self.load_project_config is None:
            return ()
        return self.load_project_config().INSTRUCTION_FILES


def _load_codex() -> Provider:
    from ro.providers.codex import adapter

    return adapter


def _load_codex_project() -> ProjectConfig:
    from ro.providers.codex import project_files

    return project_files


def _lend_codex_sandboxes(binary: Path, needs: SandboxNeeds) -> list[CommandSandbox]:
    from ro.providers.codex import sandbox

    return sandbox.list_test_sandboxes(binary, needs)


def _load_claude() -> Provider:
    from ro.providers.claude import adapter

    return adapter


def _load_claude_project() -> ProjectConfig:
    from ro.providers.claude import project_files

    return project_files


def _load_opencode() -> Provider:
    from ro.providers import opencode

    return opencode


def _load_hermes() -> Provider:
    from ro.providers import hermes

    return hermes


def _load_agy() -> Provider:
    from ro.providers import agy

    return agy


SPECS = (
    ProviderSpec(
        name="codex",
        family="openai",
        load=_load_codex,
        install_hint="npm install -g @openai/codex",
        login_hint="codex login",
        can_edit=True,
        can_read_files=True,
        is_default=True,
        tested_versions="==0.177.*",
        home_locations=(
            ".codex/bin/codex",
            ".vscode*/extensions/openai.chatgpt-*/bin/codex",
            ".vscode*/extensions/openai.chatgpt-*/bin/*/codex",
        ),
        billing_variables=("CODEX_API_KEY",),
        variable_prefixes=("OPENAI", "CODEX", "AZURE_OPENAI"),
        load_project_config=_load_codex_project,
        lend_sandboxes=_lend_codex_sandboxes,
    ),
    ProviderSpec(
        name="claude",
        family="anthropic",
        load=_load_claude,
        install_hint="npm install -g @anthropic-ai/claude-code",
        login_hint="claude auth login",
        can_edit=True,
        can_read_files=True,
        is_default=True,
        tested_versions=">=2.1.358,<2.2",
        home_locations=(
            ".claude/local/claude",
            ".vscode*/extensions/anthropic.claude-code-*/resources/native-binary/claude",
        ),
        billing_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        variable_prefixes=("ANTHROPIC", "CLAUDE", "AWS_BEARER"),
        reports_cost=True,
        cumulative_usage=Usage._fields,
        load_project_config=_load_claude_project,
    ),
    ProviderSpec(
        name="opencode",
        family="opencode",
        load=_load_opencode,
        install_hint="npm install -g opencode-ai",
        login_hint="opencode auth login",
        tested_versions="==1.19.*",
        home_locations=(".opencode/bin/opencode", ".bun/bin/opencode"),
    ),
    ProviderSpec(
        name="hermes",
        family="hermes",
        load=_load_hermes,
        install_hint="pipx install hermes-agent",
        login_hint="hermes setup",
        tested_versions="==0.19.*",
        home_locations=(".hermes/hermes-agent/venv/bin/hermes",),
    ),
    ProviderSpec(
        name="agy",
        family="google",
        load=_load_agy,
        install_hint="Google's installer for the Antigravity CLI",
        login_hint="agy",
    ),
)

BY_NAME = {spec.name: spec for spec in SPECS}
NAMES = tuple(BY_NAME)
AGENTS = tuple(spec.name for spec in SPECS if spec.can_edit)
CONSULTANTS = tuple(spec.name for spec in SPECS if not spec.can_edit)
DEFAULTS = tuple(spec.name for spec in SPECS if spec.is_default)
