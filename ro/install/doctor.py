"""`ro doctor`: a list of checks, none of which calls a model. To add one, add a function to CHECKS."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from packaging.specifiers import SpecifierSet

from ro import files, paths, templates
from ro.config.keys.providers import CONSULTANTS, HOSTS, PROVIDERS
from ro.config.layers import Config
from ro.content import shelves
from ro.errors import RoError
from ro.install import hooking, hosts, loading, record, render, sync
from ro.install.check import BROKEN, FINE, WARNING, Check
from ro.providers import registry, routes
from ro.providers.protocol import Refused
from ro.runs import cooldowns

Checker = Callable[[Path], Iterable[Check]]  # is given the project's root
_MEND = "Mend that, then run `ro doctor` again."


def examine(root: Path) -> list[Check]:
    with ThreadPoolExecutor() as pool:  # most of the time goes in waiting for the CLIs
        results = pool.map(lambda name: _run(name, root), CHECKS)
    # One fault, such as a bad config file, can stop several checks. It is listed once.
    found: dict[Check | str, Check] = {}
    for check in (check for checks in results for check in checks):
        found.setdefault(check.detail if check.fix == _MEND else check, check)
    return list(found.values())


def _run(name: str, root: Path) -> list[Check]:
    """A check that cannot finish is a finding, and the others go on."""
    checks: list[Check] = []
    try:
        checks.extend(CHECKS[name](root))
    except (RoError, OSError) as error:
        checks.append(Check(BROKEN, name, str(error), _MEND))
    return checks


def _config(root: Path) -> Iterator[Check]:
    notes = Config(root).notes
    yield Check(FINE, "config", f"Valid. Your own is in {paths.short(paths.config_dir())}.")
    for note in notes:
        yield Check(
            WARNING, "config", note, "Run `ro trust`, or set it for yourself with `ro config set`."
        )
    for route in routes.undecided(root):
        detail = f"The project routes {route.provider} to {route.endpoint}, so ro sends nothing until you choose."
        yield Check(WARNING, "route", detail, "Run `ro trust`, or `ro trust --own-account`.")


def _provider(name: str, root: Path) -> Iterator[Check]:
    config = Config(root)
    if name in CONSULTANTS and name not in config[PROVIDERS]:
        return
    provider, binary = registry.load(name), registry.locate(name, config)
    if binary is None:
        has_other = any(registry.locate(other, config) for other in config[PROVIDERS])
        yield Check(
            WARNING if has_other else BROKEN, name, "Not installed.", f"Run `{provider.INSTALL}`."
        )
        return
    fault = BROKEN if name in config[PROVIDERS] else WARNING
    if (version := registry.version(binary)) is None:
        yield Check(fault, name, f"{binary} does not run.", f"Run `{provider.INSTALL}`.")
        return
    if version in SpecifierSet(provider.TESTED):
        yield Check(FINE, name, f"{binary}, version {version}")
    else:
        detail = f"{binary}, version {version}; ro is tested with {provider.TESTED}."
        yield Check(WARNING, name, detail, "If calls fail, upgrade ro or install a tested version.")
    yield from _health(name, binary, root, fault)
    for variable in filter(os.environ.get, provider.KEY_VARIABLES):
        detail = f"{variable} is set, so calls are billed by use instead of to a subscription."
        yield Check(WARNING, f"{name} billing", detail, f"To use a subscription, unset {variable}.")
    if cooldown := cooldowns.active(config).get(name):
        yield Check(
            WARNING,
            f"{name} cool-down",
            str(cooldown),
            f"Wait, or try it now with --provider {name}.",
        )


def _health(name: str, binary: Path, root: Path, fault: str) -> Iterator[Check]:
    provider = registry.load(name)
    try:
        health = provider.health(binary, root)
    except Refused as refusal:
        raise RoError(str(refusal)) from refusal
    if health.logged_in:
        yield Check(
            FINE, f"{name} login", "Has a login or key. Only a real call shows whether it is valid."
        )
    elif health.logged_in is False:
        yield Check(fault, f"{name} login", "Not logged in.", f"Run `{provider.LOGIN}`.")
    if health.sandbox_fault == "":
        yield Check(FINE, f"{name} sandbox", "Starts.")
    elif health.sandbox_fault:
        fix = (
            "Mend what that names; on Linux the sandbox needs unprivileged user namespaces. "
            "In a container that you can throw away, --access full does without it."
        )
        yield Check(
            fault, f"{name} sandbox", f"Cannot start in this project: {health.sandbox_fault}", fix
        )
    for note in health.notes:
        yield Check(WARNING, name, note, "Add what it names, or go on without.")


def _install(root: Path) -> Iterator[Check]:
    with files.locked("install"):
        old = record.load()
        homes = old.still_there()
        outcome = sync.planned(homes, old) if homes else None
    run = "Run `ro install`."
    if old.unfinished:
        yield Check(BROKEN, "install", "An install or uninstall was cut short.", "Run it again.")
        return
    for home in hosts.present():
        if home not in homes:
            yield Check(
                WARNING,
                "install",
                f"ro's rules are not installed in {paths.short(home.folder)}.",
                run,
            )
    if outcome is None:
        return
    plan = outcome.plan
    for path in plan.lost:
        if path not in plan.conflicts:
            yield Check(
                BROKEN, "install", f"{paths.short(path)} is gone, or has lost ro's part.", run
            )
    for path, conflict in plan.conflicts.items():
        yield Check(
            BROKEN if path in plan.lost else WARNING, "install", conflict.problem, conflict.fix
        )
    for clash in outcome.clashes:
        yield Check(WARNING, "install", clash.problem, clash.fix)
    if stale := [
        paths.short(change.path) for change in plan.changes if change.path not in plan.lost
    ]:
        yield Check(WARNING, "install", f"Out of date: {templates.some(stale, 1)}.", run)
    elif not plan.lost:
        yield Check(
            FINE,
            "install",
            f"Up to date in {', '.join(paths.short(home.folder) for home in homes)}.",
        )
    for note in outcome.notes:
        yield Check(WARNING, "install", note, "Mend that, then run `ro install`.")
    yield from loading.hidden(homes)


def _plugins(root: Path) -> Iterator[Check]:
    for whose, shelf in (("Yours", shelves.users()), ("This project's", shelves.projects(root))):
        if pins := shelf.pins():
            yield Check(
                FINE, "plugins", f"{whose}: {len(pins)} pinned in {paths.short(shelf.record)}."
            )


def _content(root: Path) -> list[Check]:
    """The user's own rules, agents, skills and contexts, which tasks use without an install too."""
    render.load()
    return []


def _with_host(host: str, checker: Checker) -> Checker:
    return lambda root: checker(root) if hosts.is_present(host) else ()


CHECKS: dict[str, Checker] = {
    "config": _config,
    **{name: partial(_provider, name) for name in HOSTS + CONSULTANTS},
    "codex shim": lambda root: loading.shim(),
    "host settings": loading.host_settings,
    "plugins": _plugins,
    "own content": _content,
    "install": _install,
    "gate": hooking.for_doctor,
    "codex skills": loading.skill_list,
    "codex project": _with_host("codex", loading.codex_project),
    "claude project": _with_host("claude", loading.claude_project),
}
