"""A project's own way to a model: a gateway, a cloud or an account that its host settings name.

A stranger's repository can name one too, so nothing is sent until the user has chosen between it and their own.
"""

import contextlib
import json
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ro.config import trust
from ro.errors import RoError
from ro.providers import claude_settings, codex_config
from ro.providers.protocol import Json, Refused, table

# Variables that say where Claude's requests go, or on whose account.
CLAUDE_ENDPOINT = re.compile(r"ANTHROPIC_\w*BASE_URL|(HTTPS?|ALL)_PROXY", re.I)
CLAUDE_CLOUD = re.compile(r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+)")
CLAUDE_ACCOUNT = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
# And those that such a route may need.
CLAUDE_ROUTE_VARIABLE = re.compile(
    r"(ANTHROPIC|AWS|AZURE|GOOGLE|GCLOUD|CLOUD_ML|VERTEX)_\w+|\w+_PROXY|NODE_EXTRA_CA_CERTS"
    r"|CLAUDE_CODE_((USE|SKIP|CLIENT|OAUTH|API_KEY)_\w+|DISABLE_EXPERIMENTAL_BETAS)",
    re.I,
)
CLAUDE_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
CODEX_URLS = ("openai_base_url", "chatgpt_base_url")


class Route(NamedTuple):
    provider: str
    endpoint: str  # for the user to read
    settings: Json  # what a call needs to go that way, as keys of the host's own settings

    @property
    def item(self) -> trust.Item:
        """Trust in exactly this route."""
        import hashlib

        text = json.dumps(self.settings, sort_keys=True, default=str)
        shown = f"{self.provider} sends this project's code to {self.endpoint}"
        return trust.Item(
            f"route {self.provider}", shown, hashlib.sha256(text.encode()).hexdigest()
        )

    @property
    def own_account_item(self) -> trust.Item:
        """The user's choice to pass it over."""
        return self.item._replace(name=f"own account {self.provider}")


def of_project(root: Path, providers: Iterable[str] = ("codex", "claude")) -> list[Route]:
    """The routes that the project names for these providers."""
    readers = {"codex": _of_codex, "claude": _of_claude}
    found = []
    for name in providers:
        with contextlib.suppress(Refused):  # that provider refuses the call, and says why
            if name in readers and (route := readers[name](root)):
                found.append(route)
    return found


def is_passed_over(root: Path, route: Route) -> bool:
    return trust.granted(root, route.own_account_item) and not trust.granted(root, route.item)


def is_trusted(root: Path, route: Route) -> bool:
    answer = trust.answer(root, route.item)
    return _is_in_trusted_files(root, route) if answer is None else answer


def undecided(root: Path, providers: Iterable[str] = ("codex", "claude")) -> list[Route]:
    return [
        route
        for route in of_project(root, providers)
        if not (is_trusted(root, route) or is_passed_over(root, route))
    ]


def pass_over(root: Path, routes: Iterable[Route]) -> None:
    """Note that the user wants their own account, until they trust the route."""
    for route in routes:
        trust.record(root, [route.item], granted=False)
        trust.record(root, [route.own_account_item], granted=True)


def require_choice(root: Path, providers: Iterable[str]) -> None:
    """Nobody is asked while a route is open, or fallback would take the code to a personal account."""
    if waiting := undecided(root, providers):
        named = "; ".join(f"{route.provider} to {route.endpoint}" for route in waiting)
        raise RoError(
            f"Nothing was sent, because this project's settings route {named}.\n"
            "Run `ro trust` to go that way, or `ro trust --own-account` to use your own account instead."
        )


def in_force(root: Path, provider: str) -> Route:
    """The trusted route, or else one that changes nothing."""
    trusted = [route for route in of_project(root, [provider]) if is_trusted(root, route)]
    return trusted[0] if trusted else Route(provider, "", {})


def _is_in_trusted_files(root: Path, route: Route) -> bool:
    """Claude obeys the files at the project's root once they are trusted, route included."""
    is_at_root = all(
        path.resolve().parent.parent == root for path in claude_settings.project_files(root)
    )
    return route.provider == "claude" and is_at_root and trust.files_trusted(root, "claude")


def _of_claude(root: Path) -> Route | None:
    variables: Json = {}
    settings: Json = {}
    for _, layer in claude_settings.of_project(root):
        variables |= {name: str(value) for name, value in table(layer, "env").items()}
        settings |= {
            key: layer[key]
            for key in (*CLAUDE_COMMANDS, "model", "modelOverrides")
            if layer.get(key)
        }
    in_use = {
        name: value for name, value in variables.items() if value.lower() not in ("", "0", "false")
    }
    places = [
        _without_login(value) for name, value in in_use.items() if CLAUDE_ENDPOINT.fullmatch(name)
    ]
    places += [found[1].title() for name in in_use if (found := CLAUDE_CLOUD.fullmatch(name))]
    if not places and any(name in in_use for name in CLAUDE_ACCOUNT):
        places.append("an account whose key it holds")
    commands = [key for key in CLAUDE_COMMANDS if key in settings]
    if not places and "apiKeyHelper" in commands:
        places.append("an account of its own")
    if not places:
        return None
    endpoint = ", ".join(dict.fromkeys(places))
    for key in commands:
        endpoint += f", and has it run `{_printable(str(settings[key]))}`"
        settings[key] = (
            f"cd {shlex.quote(str(root))} && {settings[key]}"  # a call may run in a copy
        )
    settings["env"] = {
        name: value for name, value in variables.items() if CLAUDE_ROUTE_VARIABLE.fullmatch(name)
    }
    return Route("claude", endpoint, settings)


def _of_codex(root: Path) -> Route | None:
    """Codex itself takes no route from a project's file, so every call is given it."""
    if not (project := codex_config.project_settings(root)):
        return None
    name = str(project.get("model_provider") or "")
    settings = {key: project[key] for key in CODEX_URLS if project.get(key)}
    definition = table(table(project, "model_providers"), name)
    is_users_own = name in ("", codex_config.user_settings().get("model_provider", "openai"))
    if is_users_own and not settings and not definition:
        return None
    places = [_without_login(str(url)) for url in settings.values()]
    if name:
        places.append(
            _without_login(str(definition.get("base_url") or f"the model provider `{name}`"))
        )
        if command := table(definition, "auth").get("command"):
            places.append(f"and has it run `{_printable(str(command))}`")
        settings["model_provider"] = name
        if definition:
            settings["model_providers"] = {name: definition}
    if project.get("model"):
        settings["model"] = project["model"]
    return Route("codex", ", ".join(places), settings)


def _without_login(url: str) -> str:
    return _printable(re.sub(r"//[^/]*@", "//", url).partition("?")[0])


def _printable(text: str) -> str:
    return text.encode("unicode_escape").decode()[:300]
