"""The install record: what we wrote, so that we change nothing else."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.errors import RoError
from ro.install import disk, entries, hosts
from ro.install.disk import Node
from ro.install.entries import Written
from ro.install.hosts import Home

VERSION = 1


class Record(NamedTuple):
    homes: list[Home]
    written: Written
    displaced: dict[Path, Node]  # what Codex-OS had there, for uninstall to put back
    folders: frozenset[Path] = frozenset()  # those that we made
    unfinished: frozenset[Path] = (
        frozenset()
    )  # the folders that a run is writing in, or was when it died

    def still_there(self) -> list[Home]:
        return [home for home in self.homes if home.folder.is_dir()]

    def plugins_only(self) -> list[Home]:
        """The homes that got plugin links without an install."""
        linked = {entry.path.parent for entry in self.written if entry.kind == "plugin"}
        others = [home for home in map(hosts.home, hosts.layouts()) if home not in self.homes]
        return [home for home in others if disk.real(home.folder / "skills") in linked]


def path() -> Path:
    return paths.data_dir() / "install.json"


def load() -> Record:
    try:
        saved = json.loads(path().read_bytes())
        if saved["version"] > VERSION:
            raise RoError(
                f"{path()} has format {saved['version']}, but this ro knows only {VERSION}. Upgrade ro."
            )
        written: Written = {}
        name = entries.namer()
        for kind, place, marks in saved["written"]:
            entry = name(kind, Path(place))  # folders may have become links since
            written[entry] = written.get(entry, frozenset()).union(marks)
        return Record(
            [
                Home(host, Path(folder))
                for host, folder in saved["homes"]
                if host in hosts.layouts()
            ],
            written,
            {
                Path(place): Node(type, os.fsencode(data))
                for place, type, data in saved["displaced"]
            },
            frozenset(map(Path, saved["folders"])),
            frozenset(map(Path, saved["unfinished"])),
        )
    except FileNotFoundError:
        return Record([], {}, {})
    except (ValueError, KeyError, TypeError) as error:
        raise RoError(
            f"The install record {path()} is damaged ({error}).\n"
            "Delete it and run `ro install`, which recognises the files that are still as it would write them."
        ) from error


def save(record: Record) -> None:
    if not (record.homes or record.written or record.unfinished):
        path().unlink(missing_ok=True)
        return
    saved = {
        "version": VERSION,
        "unfinished": sorted(record.unfinished),
        "homes": record.homes,
        "written": [(*entry, sorted(marks)) for entry, marks in record.written.items()],
        "displaced": [
            (place, node.type, os.fsdecode(node.data)) for place, node in record.displaced.items()
        ],
        "folders": sorted(record.folders),
    }
    files.write(path(), json.dumps(saved, default=str).encode())
