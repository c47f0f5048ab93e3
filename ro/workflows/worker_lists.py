"""Parses a list of workers as people write it: `3:claude:executor,2:codex`."""

import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from ro.config.settings import parse_model_name
from ro.content import library
from ro.providers import specs

MAX_WORKERS = 12
_SHORT_FORM_PROVIDERS = ("claude", "codex")
# What other tools call our roles.
_ROLE_ALIASES = {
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


ONE_OF_EACH = tuple(
    Worker(f"{name}-1", name) for name in sorted(specs.DEFAULTS) if name in specs.AGENTS
)


def is_worker_list(word: str) -> bool:
    """Whether a word has the form of a list of workers, even if it names no known provider."""
    return bool(re.fullmatch(r"\s*[0-9]+:[A-Za-z](, |\S)*", word))


def split_from_words(words: list[str]) -> tuple[str, list[str]]:
    """Return the workers that stand before or after a task's words, and the other words."""
    leading = list(takewhile(is_worker_list, words))
    if leading:
        return ",".join(leading), words[len(leading) :]
    if words and is_worker_list(words[-1]):
        provider = words[-1].split(":")[1].lower()
        if provider.startswith(specs.AGENTS):
            return words[-1], words[:-1]
    return "", words


def parse_workers(value: object) -> tuple[Worker, ...]:
    """Parse the value of an option, or raise a ValueError that says what was expected."""
    groups = _spell_out(value).split(",") if isinstance(value, str) else []
    workers: list[Worker] = []
    numbers: Counter[str] = Counter()
    for group in filter(None, map(str.strip, groups)):
        for worker in _parse_group(group):
            numbers[worker.provider] += 1
            workers.append(worker._replace(name=f"{worker.provider}-{numbers[worker.provider]}"))
        if len(workers) > MAX_WORKERS:
            raise ValueError(f"expected at most {MAX_WORKERS} workers")
    if not workers:
        raise ValueError("expected workers such as 2:claude,1:codex")
    return tuple(workers)


def _spell_out(text: str) -> str:
    """Write the short form `2:1` as `2:claude,1:codex`."""
    short = re.fullmatch(r"\s*([0-9]{1,4}):([0-9]{1,4})\s*", text)
    if not short:
        return text
    counts = zip(short.groups(), _SHORT_FORM_PROVIDERS, strict=True)
    return ",".join(f"{count}:{provider}" for count, provider in counts if int(count))


def _parse_group(group: str) -> list[Worker]:
    """Parse `COUNT:PROVIDER[:ROLE or MODEL]` into workers that have no names yet."""
    match = re.fullmatch(r"([0-9]{1,4}):([^:]+)(?::(\S+))?", group)
    if not match or match[2].lower() not in specs.AGENTS or int(match[1]) == 0:
        agents = "|".join(specs.AGENTS)
        raise ValueError(f"expected COUNT:{agents}[:ROLE or MODEL], not `{group[:40]}`")
    count, provider, role_or_model = match.groups(default="builder")
    role = _ROLE_ALIASES.get(role_or_model.lower(), role_or_model.lower())
    if role in library.list_names("agents"):
        worker = Worker("", provider.lower(), role=role)
    else:
        worker = Worker("", provider.lower(), model=parse_model_name(role_or_model))
    return [worker] * int(count)
