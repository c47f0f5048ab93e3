"""A crew as people write it: `3:claude:executor,2:codex`."""

import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from ro.config.settings import HOSTS, parse_model_name
from ro.content import library

MAX_WORKERS = 12
# What other tools call our roles.
_OTHER_NAMES = {
    "executor": "builder",
    "debugger": "builder",
    "designer": "builder",
    "test-engineer": "tester",
}


class Worker(NamedTuple):
    name: str
    provider: str
    role: str = "builder"
    model: str = ""


def looks_like_one(word: str) -> bool:
    return bool(re.fullmatch(r"\s*[0-9]+:[A-Za-z](, |\S)*", word))


def taken_from(words: list[str]) -> tuple[str, list[str]]:
    """The crew on a command line, before the task or after it, and the other words."""
    if first := list(takewhile(looks_like_one, words)):
        return ",".join(first), words[len(first) :]
    if words and looks_like_one(words[-1]) and words[-1].split(":")[1].lower().startswith(HOSTS):
        return words[-1], words[:-1]
    return "", words


def parse(value: object) -> tuple[Worker, ...]:
    workers: list[Worker] = []
    numbers: Counter[str] = Counter()
    for part in filter(str.strip, value.split(",") if isinstance(value, str) else ()):
        found = re.fullmatch(r"([0-9]{1,4}):([A-Za-z]+)(?::(\S+))?", part.strip())
        if not found or found[2].lower() not in HOSTS or not int(found[1]):
            raise ValueError(
                f"expected COUNT:{'|'.join(HOSTS)}[:ROLE or MODEL], not `{part.strip()[:40]}`"
            )
        provider, third = found[2].lower(), found[3] or "builder"
        role = _OTHER_NAMES.get(third.lower(), third.lower())
        role, model = (
            (role, "")
            if role in library.list_names("agents")
            else ("builder", parse_model_name(third))
        )
        for _ in range(int(found[1])):
            numbers[provider] += 1
            workers.append(Worker(f"{provider}-{numbers[provider]}", provider, role, model))
        if len(workers) > MAX_WORKERS:
            raise ValueError(f"expected at most {MAX_WORKERS} workers")
    if not workers:
        raise ValueError("expected workers such as 2:claude,1:codex")
    return tuple(workers)


ONE_OF_EACH = (Worker("claude-1", "claude"), Worker("codex-1", "codex"))
