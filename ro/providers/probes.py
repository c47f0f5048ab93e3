"""Asking a CLI about itself without a model call, and remembering what it said."""

import contextlib
import json
import os
import time
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any

from ro import files, paths
from ro.process import child, clock
from ro.providers.protocol import Json, parse_event

PROBE_SECONDS = 20
MAX_REMEMBERED = 100


def run(argv: Sequence[str], folder: Path) -> child.Finished:
    return child.run(argv, folder, PROBE_SECONDS)


def sandbox_fault(probe: child.Finished) -> str:
    """What a probe that should have exited with 0 said instead, or ""."""
    if probe.code == 0:
        return ""
    if probe.code is None:
        return f"A trial command in its sandbox did not end within {PROBE_SECONDS} s."
    lines = [line for line in probe.output.splitlines() if line.strip()]
    return " ".join(lines[-2:]) or f"A trial command in its sandbox exited with code {probe.code}."


def replies(argv: Sequence[str], requests: Iterable[Json]) -> Generator[Json, None, None]:
    """Send JSON lines to a CLI that serves them, and yield what it prints until it ends or the time is up."""
    # Codex exits without an answer once its input ends, so that is held open. The last echo marks its exit.
    script = f'(cat; sleep {PROBE_SECONDS}) | ("$@"; echo; echo ended)'
    lines = "".join(f"{json.dumps(request)}\n" for request in requests)
    deadline = clock.now() + PROBE_SECONDS
    with child.Child(["/bin/sh", "-c", script, "sh", *argv], paths.state_dir("cache")) as server:
        for line in server.lines(lines.encode()):
            if line == b"ended" or clock.now() > deadline:
                return
            if reply := parse_event(line):
                yield reply


def stamp(*watched: Path | str) -> str:
    """A text that changes when one of these files does."""
    parts = []
    for path in watched:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            parts.append(f"{path}:{status.st_ino}:{status.st_size}:{status.st_ctime_ns}")
    return " ".join(parts)


def recall(key: str) -> Any:
    """What was remembered under this key, or None."""
    return _unexpired().get(key, (0, None))[1]


def remember(key: str, value: object, seconds: float) -> None:
    entries = _unexpired() | {key: (time.time() + seconds, value)}
    lasting = sorted(entries.items(), key=lambda entry: entry[1][0])[-MAX_REMEMBERED:]
    files.write(_cache(), json.dumps(dict(lasting)).encode(), 0o600)


def _unexpired() -> dict[str, tuple[float, Any]]:
    try:
        entries = json.loads(_cache().read_bytes())
        return {
            key: (until, value) for key, (until, value) in entries.items() if until > time.time()
        }
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _cache() -> Path:
    return paths.state_dir("cache") / "probes.json"
