"""Has Codex load or shut out a project's own files, from its root down to a call's folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ro import trust
from ro.codec import Json
from ro.providers import instructions, working_folder
from ro.providers.codex import configuration, rules
from ro.providers.protocol import Call, Outcome, Refused


class ProjectLoading(NamedTuple):
    """What of a project reaches Codex, and how."""

    settings: Json
    guidance: str  # the instructions that Codex will not read by itself
    loaded: list[Path]  # the folders whose `.codex` is not shut out


def format_trust(is_trusted: Mapping[Path, bool]) -> Json:
    """The value of Codex's `projects` setting that loads or shuts out these folders' files."""
    return {
        str(folder): {"trust_level": "trusted" if answer else "untrusted"}
        for folder, answer in is_trusted.items()
    }


def plan_loading(call: Call) -> ProjectLoading:
    """Load the folders that are trusted.

    Codex reads no instructions from a folder that is shut out, so the guidance then holds them all.
    """
    levels = working_folder.list_levels(call.folder)
    _require_rules_in_reach(call.root, levels)
    is_trusted = {}
    for level in levels:
        item = trust.files_item(call.cwd, configuration.TRUST_FILES.below(level))
        if item:
            is_granted = trust.granted(call.root, item)
            is_trusted[call.cwd / level] = is_granted or _has_only_deny_rules(call.cwd, level)
    folders = [call.cwd / level for level in levels]
    loaded = [folder for folder in folders if is_trusted.get(folder, True)]

    settings: Json = {}
    if is_trusted:
        settings["projects"] = format_trust(is_trusted)
    if call.folder and not os.path.lexists(call.cwd / ".git"):
        settings["project_root_markers"] = _find_root_marker(folders)
    names = [name for level in levels for name in _find_instructions(call.cwd, level)]
    guidance = ""
    if loaded != folders or instructions.find_escaping(call.cwd, names):
        settings["project_doc_max_bytes"] = 0
        if not call.session:
            guidance = instructions.render(call.cwd, names)
    return ProjectLoading(settings, guidance, loaded)


def _require_rules_in_reach(root: Path, levels: list[str]) -> None:
    """Refuse a call that starts above the user's folder, as a workflow's does, and its rules."""
    for level in working_folder.list_levels(working_folder.find(root)):
        if level not in levels and _has_deny_rules(root / level / ".codex/rules"):
            raise Refused(
                Outcome.USAGE,
                f"Codex starts in the project's root for this, where it cannot apply the deny "
                f"rules in {level}/.codex/rules. Move them to the root, or run ro there.",
            )


def _has_deny_rules(folder: Path) -> bool:
    return bool(rules.read_decisions(folder) & {"forbidden", "prompt"})


def _find_instructions(root: Path, level: str) -> list[str]:
    """The one instruction file that Codex takes from a folder, if it has any."""
    names = [os.path.join(level, name) for name in instructions.AGENTS_FILES]
    return [name for name in names if os.path.lexists(root / name)][:1]


def _find_root_marker(folders: list[Path]) -> list[str]:
    """A name that only the first folder has. Without `.git`, Codex would not look up that far."""
    root, *below = folders
    names = set(os.listdir(root)).difference(*map(os.listdir, below))
    return sorted(filter(str.isprintable, names))[:1]


def _has_only_deny_rules(root: Path, level: str) -> bool:
    """Whether a folder's untrusted Codex files can only narrow, so that they are safe to load.

    Codex loads all of them or none, so deny rules beside anything else refuse the call.
    """
    own = Path(level, ".codex")
    if not _has_deny_rules(root / own / "rules"):
        return False
    decisions = rules.read_decisions(root / own / "rules")
    if "allow" in decisions or os.listdir(root / own) != ["rules"]:
        place = f" in {level}" if level else ""
        raise Refused(
            Outcome.USAGE,
            f"Codex cannot apply the deny rules in {own}/rules without the project's other "
            f"settings. Run `ro trust`{place} to allow them all.",
        )
    return True
