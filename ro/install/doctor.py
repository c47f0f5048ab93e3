"""`ro doctor`: checks of the whole set-up, none of which calls a model.

To add one, add a function to `_list_checkers`. Providers and hosts are checked from their tables.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from packaging.specifiers import SpecifierSet

from ro import files, hosts, paths, templates
from ro.config.layers import Config
from ro.config.settings import PROVIDERS
from ro.disk import DiskPreview
from ro.errors import RoError
from ro.gate import switch
from ro.hosts import homes
from ro.hosts.base import Host
from ro.hosts.checks import BROKEN, FINE, RUN_INSTALL, WARNING, Check
from ro.install import existing_names, hook_checks, loading, sync
from ro.install.conflict import MEND_AND_INSTALL
from ro.install.record import load_record
from ro.install.sync import InstallOutcome
from ro.plugins import storage
from ro.predecessors import codex_os
from ro.providers import probes, registry, routes, specs
from ro.providers.protocol import Refused
from ro.providers.specs import ProviderSpec
from ro.runs import cooldowns

Checker = Callable[[], Iterable[Check]]
_MEND = "Mend that, then run `ro doctor` again."
_MENDS = (_MEND, MEND_AND_INSTALL)


def run_checks(root: Path) -> list[Check]:
    """Check this machine and the project at `root`."""
    checkers = _list_checkers(root)
    with ThreadPoolExecutor() as pool:  # most of the time goes in waiting for the CLIs
        results = pool.map(_run_checker, checkers.keys(), checkers.values())
    # One fault, such as a bad config file, can stop several checkers. It is listed once.
    unique: dict[Check | str, Check] = {}
    for checks in results:
        for check in checks:
            key = check.detail if check.status == BROKEN and check.fix in _MENDS else check
            unique.setdefault(key, check)
    return list(unique.values())


def _list_checkers(root: Path) -> dict[str, Checker]:
    """Return the checkers in the report's order, each under the name to show if it fails."""
    checkers: dict[str, Checker] = {"config": partial(_check_config, root)}
    for spec in specs.SPECS:
        checkers[spec.name] = partial(_check_provider, spec, root)
    checkers |= {
        "codex shim": codex_os.check_shim,
        "host settings": _check_host_settings,
        "plugins": partial(_check_plugins, root),
        "own content": _check_own_content,
        "install": _check_install,
        "gate": partial(_check_gate, root),
    }
    for host in hosts.HOSTS:
        checkers[f"{host.name} skills"] = partial(check_skills, host)
        checkers[f"{host.name} project"] = partial(_check_project, host, root)
    return checkers


def _run_checker(name: str, checker: Checker) -> list[Check]:
    """Run a checker. One that cannot finish keeps what it found so far, and adds the fault."""
    checks: list[Check] = []
    try:
        checks.extend(checker())
    except (RoError, OSError) as error:
        checks.append(Check(BROKEN, name, str(error), _MEND))
    return checks


def _check_config(root: Path) -> Iterator[Check]:
    notes = Config(root).notes
    yield Check(FINE, "config", f"Valid. Your own is in {paths.short(paths.config_dir())}.")
    for note in notes:
        fix = "Run `ro trust`, or set it for yourself with `ro config set`."
        yield Check(WARNING, "config", note, fix)
    for route in routes.find_undecided(root):
        detail = (
            f"The project routes {route.provider} to {route.endpoint}, "
            "so ro sends nothing until you choose."
        )
        yield Check(WARNING, "route", detail, "Run `ro trust`, or `ro trust --own-account`.")


def _check_provider(spec: ProviderSpec, root: Path) -> Iterator[Check]:
    name = spec.name
    config = Config(root)
    is_listed = name in config[PROVIDERS]
    if not is_listed and not spec.is_default:
        return
    reinstall = f"Run `{spec.install_hint}`."
    binary = registry.find_binary(name, config)
    if binary is None:
        has_other = any(registry.find_binary(other, config) for other in config[PROVIDERS])
        yield Check(WARNING if has_other else BROKEN, name, "Not installed.", reinstall)
        return
    fault_status = BROKEN if is_listed else WARNING
    version = probes.read_version(binary)
    if version is None:
        yield Check(fault_status, name, f"{binary} does not run.", reinstall)
        return
    yield _check_version(spec, binary, version)
    yield from _check_health(spec, binary, root, fault_status)
    for variable in filter(os.environ.get, spec.billing_variables):
        detail = f"{variable} is set, so calls are billed by use instead of to a subscription."
        yield Check(WARNING, f"{name} billing", detail, f"To use a subscription, unset {variable}.")
    if cooldown := cooldowns.active(config).get(name):
        fix = f"Wait, or try it now with --provider {name}."
        yield Check(WARNING, f"{name} cool-down", str(cooldown), fix)


def _check_version(spec: ProviderSpec, binary: Path, version: str) -> Check:
    found = f"{binary}, version {version}"
    if version in SpecifierSet(spec.tested_versions):
        return Check(FINE, spec.name, found)
    detail = f"{found}; ro is tested with {spec.tested_versions}."
    fix = "If calls fail, upgrade ro or install a tested version."
    return Check(WARNING, spec.name, detail, fix)


def _check_health(
    spec: ProviderSpec, binary: Path, root: Path, fault_status: str
) -> Iterator[Check]:
    """Check a provider's login and sandbox. What it cannot tell gets no line."""
    name = spec.name
    try:
        health = spec.load().health(binary, root)
    except Refused as refusal:
        raise RoError(str(refusal)) from refusal
    if health.logged_in:
        detail = "Has a login or key. Only a real call shows whether it is valid."
        yield Check(FINE, f"{name} login", detail)
    elif health.logged_in is False:
        yield Check(fault_status, f"{name} login", "Not logged in.", f"Run `{spec.login_hint}`.")
    if health.sandbox_fault == "":
        yield Check(FINE, f"{name} sandbox", "Starts.")
    elif health.sandbox_fault:
        detail = f"Cannot start in this project: {health.sandbox_fault}"
        fix = (
            "Mend what that names; on Linux the sandbox needs unprivileged user namespaces. "
            "In a container that you can throw away, --access full does without it."
        )
        yield Check(fault_status, f"{name} sandbox", detail, fix)
    for note in health.notes:
        yield Check(WARNING, name, note, "Add what it names, or go on without.")


def _check_host_settings() -> Iterator[Check]:
    """Check that each host's settings parse.

    Codex does not start on a bad file, and Claude drops the file, deny rules included.
    """
    for host in hosts.HOSTS:
        if not host.settings_file:
            continue
        file = host.home() / host.settings_file
        try:
            files.read_settings(file)
        except ValueError as error:
            detail = f"{paths.short(file)}: {error}."
            yield Check(BROKEN, f"{host.name} settings", detail, "Mend that line.")


def _check_plugins(root: Path) -> Iterator[Check]:
    for whose, store in (
        ("Yours", storage.user_store()),
        ("This project's", storage.project_store(root)),
    ):
        if pins := store.pins():
            detail = f"{whose}: {len(pins)} pinned in {paths.short(store.record)}."
            yield Check(FINE, "plugins", detail)


def _check_own_content() -> list[Check]:
    """Check that the user's own content loads. Tasks use it without an install too."""
    refused = loading.load_content().refused
    return [Check(BROKEN, "own content", each.problem, each.fix) for each in refused]


def _check_install() -> Iterator[Check]:
    with files.locked("install"):
        record = load_record()
        installed = record.existing_homes()
        outcome = sync.plan_install(installed, record) if installed else None
    if record.unfinished:
        yield Check(BROKEN, "install", "An install or uninstall was cut short.", "Run it again.")
        return
    for home in homes.present_homes():
        if home not in installed:
            detail = f"ro's rules are not installed in {paths.short(home.folder)}."
            yield Check(WARNING, "install", detail, RUN_INSTALL)
    if outcome:
        yield from _check_pending_install(outcome)
        yield from homes.check_overrides(installed)


def _check_pending_install(outcome: InstallOutcome) -> Iterator[Check]:
    """Report what `ro install` would change now, and what would stand in its way."""
    plan = outcome.plan
    for path in plan.lost:
        if path not in plan.conflicts:
            detail = f"{paths.short(path)} is gone, or has lost ro's part."
            yield Check(BROKEN, "install", detail, RUN_INSTALL)
    for path, conflict in plan.conflicts.items():
        status = BROKEN if path in plan.lost else WARNING
        yield Check(status, "install", conflict.problem, conflict.fix)
    for refusal in outcome.refused:
        yield Check(BROKEN, "install", refusal.problem, refusal.fix)
    for clash in outcome.clashes:
        yield Check(WARNING, "install", clash.problem, clash.fix)
    stale = [paths.short(change.path) for change in plan.changes if change.path not in plan.lost]
    if stale:
        yield Check(
            WARNING, "install", f"Out of date: {templates.format_names(stale, 1)}.", RUN_INSTALL
        )
    elif not plan.lost:
        folders = ", ".join(paths.short(home.folder) for home in outcome.record.homes)
        yield Check(FINE, "install", f"Up to date in {folders}.")
    for note in outcome.notes:
        yield Check(WARNING, "install", note, "Mend that, then run `ro install`.")


def _check_gate(root: Path) -> Iterator[Check]:
    is_on, _ = switch.lookup(str(root))
    if is_on:
        yield from hook_checks.check_hooks(root)
    yield from hook_checks.check_duplicate_plugin()


def check_skills(host: Host) -> Iterable[Check]:
    """Check that the host shows its model all the skills that it has."""
    # With nothing marked as written, our own skills are found too.
    skills = existing_names.find_skills(homes.current_home(host), DiskPreview(), written={})
    return host.check_skills(skills)


def _check_project(host: Host, root: Path) -> Iterable[Check]:
    return host.check_project(root) if homes.is_present(host) else ()
