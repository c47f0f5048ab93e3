"""Prepares and previews consultations."""

from collections.abc import Sequence
from typing import NamedTuple

from ro import masking
from ro.config.layers import Config
from ro.providers import registry
from ro.review import consultation
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.requests import Omission


class ConsultQuestion(NamedTuple):
    words: str  # what the user typed
    piped: str = ""
    paths: Sequence[str] = ()  # as typed; without any, the current change is sent


class ConsultPreview(NamedTuple):
    """What a consultation would send, and to whom. `--dry-run --json` prints these fields."""

    providers: Sequence[str]  # all of these are asked
    fallback: Sequence[str]  # those that may stand in, if there is only one
    not_installed: Sequence[str]
    prompt: str
    files: Sequence[str]
    left_out: Sequence[Omission]


def prepare(config: Config, caller: Caller, question: ConsultQuestion) -> NewRun:
    # This refuses a `binary.NAME` setting that names no program before there is a run.
    _find_missing(config, consultation.pick_advisers(config, caller))
    request = consultation.build_request(config, question.words, question.piped, question.paths)
    return NewRun(request.question, request, config)


def preview(config: Config, caller: Caller, question: ConsultQuestion) -> ConsultPreview:
    """Return what the consultation would send, and to whom."""
    advisers = consultation.pick_advisers(config, caller)
    missing = _find_missing(config, advisers)
    request = consultation.build_request(config, question.words, question.piped, question.paths)
    return ConsultPreview(
        providers=[chain[0] for chain in advisers],
        fallback=[name for chain in advisers for name in chain[1:]],
        not_installed=missing,
        prompt=request.prompt,
        files=list(map(masking.mask, request.files)),
        left_out=[each.masked() for each in request.left_out],
    )


def _find_missing(config: Config, advisers: list[list[str]]) -> list[str]:
    names = [name for chain in advisers for name in chain]
    return [name for name in names if not registry.find_binary(name, config)]
