"""The install record: what we wrote, so that we change nothing else."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ro import disk, files, hosts, paths
from ro.disk import PathState
from ro.errors import RoError
from ro.hosts.homes import HostHome, all_homes
from ro.install.entries import Digests, EntryResolver, InstallEntry, WrittenEntries

VERSION = 2  # which adds adoptions and MCP servers


class Adoption(NamedTuple):
    """Something of the user's in one home, of which another home gets a copy."""

    kind: str  # agent, skill, command or server
    name: str
    source: HostHome
    target: HostHome
    file: Path  # the original
    project: Path  # where it was adopted. Two projects can each have a server of one name.
    agreed: tuple[str, ...] = ()  # the ways in which the copy may do more than the original
    omitted: tuple[str, ...] = ()  # what the user has been told stays behind

    @property
    def key(self) -> tuple[str, str, HostHome]:
        return self.kind, self.name, self.target


class FormerMode(NamedTuple):
    """The mode of a file before we made it private, and a digest of what it held then."""

    mode: int
    digest: str


class InstallRecord(NamedTuple):
    """What ro has installed, and where."""

    homes: list[HostHome]
    written: WrittenEntries
    displaced: dict[Path, PathState]  # what Codex-OS had there, for uninstall to put back
    folders: frozenset[Path] = frozenset()  # those that we made
    # The folders that a run is writing in, or was when it died.
    unfinished: frozenset[Path] = frozenset()
    adopted: tuple[Adoption, ...] = ()
    former_modes: Mapping[Path, FormerMode] = {}

    def existing_homes(self) -> list[HostHome]:
        return [home for home in self.homes if home.folder.is_dir()]

    def plugin_only_homes(self) -> list[HostHome]:
        """Return the homes that got plugin links without an install."""
        linked = {entry.path.parent for entry in self.written if entry.kind == "plugin"}
        others = [home for home in all_homes() if home not in self.homes]
        return [home for home in others if disk.real_path(home.folder / "skills") in linked]


def record_file() -> Path:
    return paths.data_dir() / "install.json"


def load_record() -> InstallRecord:
    """Read the record. Before the first install it is empty."""
    file = record_file()
    try:
        saved = json.loads(file.read_bytes())
        if saved["version"] > VERSION:
            raise RoError(
                f"{file} has format {saved['version']}, but this ro knows only {VERSION}. "
                "Upgrade ro."
            )
        return _from_json(saved)
    except FileNotFoundError:
        return InstallRecord([], {}, {})
    except (ValueError, KeyError, TypeError) as error:
        raise RoError(
            f"The install record {file} is damaged ({error}).\n"
            "Delete it and run `ro install`, "
            "which recognises the files that are still as it would write them."
        ) from error


def save_record(record: InstallRecord) -> None:
    """Write the record, or delete it if it has nothing to remember."""
    if record.homes or record.written or record.unfinished:
        if any(entry.is_server for entry in record.written):
            _make_private(record_file())
        files.write(record_file(), json.dumps(_to_json(record), default=str).encode())
    else:
        record_file().unlink(missing_ok=True)


def _make_private(file: Path) -> None:
    """Keep the digests of servers from others, who could try passwords against them."""
    if not file.exists():
        files.write(file, json.dumps(_to_json(InstallRecord([], {}, {}))).encode())
    file.chmod(0o600)


def _from_json(saved: dict[str, Any]) -> InstallRecord:
    homes = list(filter(None, map(_home_from_json, saved["homes"])))
    written: WrittenEntries = {}
    resolver = EntryResolver()
    for kind, path, digests, *name in saved["written"]:
        entry = resolver.entry(kind, Path(path), *name)  # folders may have become links since
        written[entry] = written.get(entry, frozenset()).union(digests)
    displaced = {
        Path(path): PathState(path_type, os.fsencode(data))
        for path, path_type, data in saved["displaced"]
    }
    folders = frozenset(map(Path, saved["folders"]))
    unfinished = frozenset(map(Path, saved["unfinished"]))
    adopted = tuple(filter(None, map(_adoption_from_json, saved.get("adopted", []))))
    modes = {Path(path): FormerMode(*former) for path, *former in saved.get("former_modes", [])}
    return InstallRecord(homes, written, displaced, folders, unfinished, adopted, modes)


def _home_from_json(saved: list[str]) -> HostHome | None:
    name, folder = saved
    host = hosts.find_host(name)
    return HostHome(host, Path(folder)) if host else None


def _adoption_from_json(saved: dict[str, Any]) -> Adoption | None:
    source = _home_from_json(saved["source"])
    target = _home_from_json(saved["target"])
    if not source or not target:
        return None
    places = Path(saved["file"]), Path(saved["project"])
    differences = tuple(saved["agreed"]), tuple(saved["omitted"])
    return Adoption(saved["kind"], saved["name"], source, target, *places, *differences)


def _home_to_json(home: HostHome) -> tuple[str, Path]:
    return home.host.name, home.folder


def _adoption_to_json(adoption: Adoption) -> dict[str, Any]:
    homes = {"source": _home_to_json(adoption.source), "target": _home_to_json(adoption.target)}
    return adoption._asdict() | homes


def _entry_to_json(entry: InstallEntry, digests: Digests) -> list[object]:
    row: list[object] = [entry.kind, entry.path, sorted(digests)]
    return [*row, entry.name] if entry.name else row


def _to_json(record: InstallRecord) -> dict[str, Any]:
    is_extended = record.adopted or any(entry.is_server for entry in record.written)
    return {
        "version": VERSION if is_extended else 1,  # so that an older ro can go on with it
        "adopted": list(map(_adoption_to_json, record.adopted)),
        "former_modes": [(path, *former) for path, former in record.former_modes.items()],
        "unfinished": sorted(record.unfinished),
        "homes": list(map(_home_to_json, record.homes)),
        "written": [_entry_to_json(entry, digests) for entry, digests in record.written.items()],
        "displaced": [
            (path, state.type, os.fsdecode(state.data)) for path, state in record.displaced.items()
        ],
        "folders": sorted(record.folders),
    }
