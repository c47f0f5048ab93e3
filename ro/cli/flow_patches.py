"""What can be done with the patches that a workflow kept: show one, apply one, or merge a race's best."""

from pathlib import Path

from ro import project
from ro.api import resume, runs
from ro.cli import output, run_options
from ro.cli.launch import Launch
from ro.cli.run_options import LaunchOptions, ModelOptions
from ro.config.layers import Config
from ro.errors import RoError
from ro.providers.protocol import Json
from ro.runs import records, typed_secrets
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.records import RunRecord
from ro.runs.requests import (
    ApplyPatchRequest,
    FlowStep,
    KeptPatch,
    WorkflowRequest,
)


def find(words: list[str]) -> tuple[RunRecord, Json]:
    """The run and the patch that `[ID] [NAME]` name. An id is hexadecimal, and a name never is."""
    if len(words) > 2:
        raise RoError("Give a run's id and the name of one patch.")
    has_id = bool(words) and set(words[0].lower()) <= set("0123456789abcdef")
    record = run(words[0] if has_id else None)
    return record, _patch(record, "".join(words[has_id:]))


def run(run_id: str | None) -> RunRecord:
    return runs.find(project.find_root(), Caller.from_environment(), run_id, records.WITH_PATCHES)


def text(patch: Json) -> str:
    if not Path(patch["file"]).exists():
        raise RoError("That patch is gone: old ones are cleared to save space.")
    return Path(patch["file"]).read_bytes().decode(errors="replace")


def apply(record: RunRecord, patch: Json, json: bool) -> int:
    request = ApplyPatchRequest(record.id, KeptPatch(**patch))
    new_run = NewRun(f"apply {patch['name']} of {record.id}", request, Config(record.project))
    return Launch(new_run, Caller.from_environment(), LaunchOptions(json=json))()


def merge(record: RunRecord, json: bool, models: ModelOptions | None = None) -> int:
    """The same run again, where every finished step stands, but with `--merge --apply`."""
    steps = record.request.steps if isinstance(record.request, WorkflowRequest) else ()
    if (
        record.ended is None
        or not record.details.get("races")
        or all(kind != "race" for kind, _ in steps)
    ):
        raise RoError(f"Run {record.id} is not a finished race, so there is nothing to merge.")
    changes = {"race": {"merge": True}, "report": {"apply": True}}
    flags = resume.inherited_flags(record)
    request = typed_secrets.restore_request(record)
    assert isinstance(request, WorkflowRequest)
    request = request._replace(
        steps=[
            FlowStep(kind, {**written, **changes.get(kind, {})}) for kind, written in request.steps
        ]
    )
    config = run_options.configure(models or ModelOptions(), root=record.project, inherited=flags)
    new_run = NewRun(record.title, request, config, record)
    return Launch(new_run, Caller.from_environment(), LaunchOptions(json=json))()


def offer(record: RunRecord, exit_code: int) -> int:
    """After a race on a terminal, let the user choose."""
    details = record.details
    if not details.get("races") or details["applied"] or not details["finished"]:
        return exit_code
    names = ", ".join(patch["name"] for patch in details["patches"])
    question = f"\nPatches: {names}\n(a)pply [NAME], (d)iff [NAME], (m)erge the best, or Enter to leave it:"
    while answer := output.ask(question).lower():
        verb, _, name = answer.partition(" ")
        try:
            if "apply".startswith(verb):
                return apply(record, _patch(record, name), False) or exit_code
            if "merge".startswith(verb):
                return merge(record, False)
            if "diff".startswith(verb):
                output.show(text(_patch(record, name)))
        except RoError as error:
            output.say(str(error))
    return exit_code


def _patch(record: RunRecord, name: str) -> Json:
    """Without a name, the first: the workflow's result, if it has one."""
    patches: list[Json] = record.details.get("patches", [])
    if not patches:
        raise RoError(
            f"Run {record.id} kept no patch. If it was killed, `ro resume {record.id}` continues it."
        )
    if found := [patch for patch in patches if name.strip().lower() in ("", patch["name"])]:
        return found[0]
    known = ", ".join(patch["name"] for patch in patches)
    raise RoError(f"Run {record.id} has no patch `{name[:40]}`. Choose from: {known}.")
