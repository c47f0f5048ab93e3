"""Asking a CLI about itself without a model call, and caching what it said."""

import contextlib
import json
import os
import re
import time
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ro import files, paths
from ro.codec import Json
from ro.process import child, clock
from ro.providers.protocol import parse_event

PROBE_SECONDS = 20
VERSION_SECONDS = 30
MAX_CACHED = 100


class _CachedProbe(NamedTuple):
    expires: float
    value: Any


def run(argv: Sequence[str], folder: Path) -> child.Finished:
    return child.run(argv, folder, PROBE_SECONDS)


def read_version(binary: Path) -> str | None:
    """What `--version` says, or None if the program does not run."""
    try:
        finished = child.run([str(binary), "--version"], paths.state_dir("cache"), VERSION_SECONDS)
    except OSError:
        return None
    found = re.search(r"\d+\.\d+(\.\d+)?", finished.output)
    if not found or finished.code != 0:
        return None
    return found[0]


def describe_sandbox_fault(probe: child.Finished) -> str:
    """What a trial command said instead of exiting with 0; "" if it did exit so."""
    if probe.code == 0:
        return ""
    if probe.code is None:
        return f"A trial command in its sandbox did not end within {PROBE_SECONDS} s."
    lines = [line for line in probe.output.splitlines() if line.strip()]
    return " ".join(lines[-2:]) or f"A trial command in its sandbox exited with code {probe.code}."


def ask(
    argv: Sequence[str],
    requests: Iterable[Json],
    request_ids: Collection[str],
    unwrap: Callable[[Json], tuple[object, Json]],
) -> dict[str, Json]:
    """Send requests to a CLI that serves JSON lines, and return its answers by request id.

    `unwrap` takes a line that it printed, and gives the id and the answer in it. This waits for
    each of `request_ids`; one that gets no answer in time is missing from the result.
    """
    answers: dict[str, Json] = {}
    with contextlib.closing(_stream_replies(argv, requests)) as printed:
        for reply in printed:
            request_id, answer = unwrap(reply)
            if isinstance(request_id, str) and request_id in request_ids:
                answers[request_id] = answer
            if len(answers) == len(request_ids):
                break
    return answers


def _stream_replies(argv: Sequence[str], requests: Iterable[Json]) -> Generator[Json, None, None]:
    """Send JSON lines to a CLI, and yield what it prints until it ends or the time is up."""
    # Codex exits without an answer once its input ends, so that is held open.
    # The last echo marks its exit.
    script = f'(cat; sleep {PROBE_SECONDS}) | ("$@"; echo; echo ended)'
    lines = "".join(f"{json.dumps(request)}\n" for request in requests)
    deadline = clock.now() + PROBE_SECONDS
    with child.Child(["/bin/sh", "-c", script, "sh", *argv], paths.state_dir("cache")) as server:
        for line in server.lines(lines.encode()):
            if line == b"ended" or clock.now() > deadline:
                return
            reply = parse_event(line)
            if reply:
                yield reply


def stamp_files(*watched: Path | str) -> str:
    """Return a text that changes when one of these files does."""
    parts = []
    for path in watched:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            parts.append(f"{path}:{status.st_ino}:{status.st_size}:{status.st_ctime_ns}")
    return " ".join(parts)


def get_cached(key: str) -> Any:
    """The value that was cached under this key, or None."""
    entry = _read_cache().get(key)
    return entry.value if entry else None


def set_cached(key: str, value: object, seconds: float) -> None:
    entries = _read_cache()
    entries[key] = _CachedProbe(time.time() + seconds, value)
    kept = sorted(entries, key=lambda name: entries[name].expires)[-MAX_CACHED:]
    data = json.dumps({name: entries[name] for name in kept})
    files.write(_cache_file(), data.encode(), 0o600)


def _read_cache() -> dict[str, _CachedProbe]:
    """The entries that have not expired. A damaged cache has none."""
    try:
        stored = json.loads(_cache_file().read_bytes())
        entries = {key: _CachedProbe(*entry) for key, entry in stored.items()}
        return {key: entry for key, entry in entries.items() if entry.expires > time.time()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _cache_file() -> Path:
    return paths.state_dir("cache") / "probes.json"
