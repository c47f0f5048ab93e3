"""Cuts a command's output to what is stored and shown."""

from ro.runs import recording

MAX_OUTPUT = 12_000
MAX_LINE = 300


def keep_end(output: str) -> str:
    """Mask an output before it is cut, since half a secret is not recognised."""
    return recording.mask_for_store(output)[-MAX_OUTPUT:]


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:MAX_LINE]
