"""The install record: what we wrote, so that we change nothing else."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from ro import disk, files, hosts, paths
from ro.disk import PathState
from ro.errors import RoError
from ro.hosts.homes import HostHome, all_homes
from ro.install.entries import EntryResolver, WrittenEntries

VERSION = 1


class InstallRecord(NamedTuple):
    """What ro has installed, and where."""

    homes: list[HostHome]
    written: WrittenEntries
    displaced: dict[Path, PathState]  # what Codex-OS had there, for uninstall to put back
    folders: frozenset[Path] = frozenset()  # those that we made
    # The folders that a run is writing in, or was when it died.
    unfinished: frozenset[Path] = frozenset()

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
        files.write(record_file(), json.dumps(_to_json(record), default=str).encode())
    else:
        record_file().unlink(missing_ok=True)


def _from_json(saved: dict[str, Any]) -> InstallRecord:
    homes = []
    for name, folder in saved["homes"]:
        host = hosts.find_host(name)
        if host:
            homes.append(HostHome(host, Path(folder)))
    written: WrittenEntries = {}
    resolver = EntryResolver()
    for kind, path, digests in saved["written"]:
        entry = resolver.entry(kind, Path(path))  # folders may have become links since
        written[entry] = written.get(entry, frozenset()).union(digests)
    displaced = {
        Path(path): PathState(path_type, os.fsencode(data))
        for path, path_type, data in saved["displaced"]
    }
    folders = frozenset(map(Path, saved["folders"]))
    unfinished = frozenset(map(Path, saved["unfinished"]))
    return InstallRecord(homes, written, displaced, folders, unfinished)


def _to_json(record: InstallRecord) -> dict[str, Any]:
    return {
        "version": VERSION,
        "unfinished": sorted(record.unfinished),
        "homes": [(home.host.name, home.folder) for home in record.homes],
        "written": [
            (entry.kind, entry.path, sorted(digests)) for entry, digests in record.written.items()
        ],
        "displaced": [
            (path, state.type, os.fsdecode(state.data)) for path, state in record.displaced.items()
        ],
        "folders": sorted(record.folders),
    }
