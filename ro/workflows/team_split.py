"""Has a task split into parts for a team, which the user may then edit."""

import graphlib
import io
from collections.abc import Sequence
from typing import NamedTuple

from ro import codec
from ro.codec import Json
from ro.runs import json_answers
from ro.workflows import agents, plan_approval
from ro.workflows.agents import Assignment
from ro.workflows.context import WorkflowContext
from ro.workflows.result import TeamPart
from ro.workflows.worker_lists import Worker

MAX_PARTS = 8  # or one for each worker


class TaskSplit(NamedTuple):
    parts: list[TeamPart]


def count_most_parts(workers: Sequence[Worker]) -> int:
    return max(MAX_PARTS, len(workers))


def split_task(context: WorkflowContext, workers: Sequence[Worker]) -> list[TeamPart]:
    most = count_most_parts(workers)
    fields: dict[str, Json] = {
        "number": {"type": "integer"},
        "title": {"type": "string"},
        "instructions": {"type": "string"},
        "worker": {"type": "string", "enum": [worker.name for worker in workers]},
        "after": {"type": "array", "items": {"type": "integer"}},
    }
    part_schema = json_answers.object_schema(**fields)
    schema = json_answers.object_schema(parts={"type": "array", "items": part_schema})

    def check(split: TaskSplit) -> None:
        numbers = {part.number for part in split.parts}
        if not 0 < len(split.parts) <= most or len(numbers) < len(split.parts):
            raise ValueError(f"there must be 1 to {most} parts, each with a number of its own")
        if not all(numbers.issuperset(part.after) for part in split.parts):
            raise ValueError("`after` names a part that does not exist")
        sort_into_waves(split.parts)  # a cycle is a ValueError too

    def parse(text: str) -> TaskSplit:
        split = json_answers.decode_valid(TaskSplit, schema, _parse_yaml(text))
        check(split)
        return split

    providers = context.providers_for("planner")
    values = {"workers": workers, "most": most}
    assignment = Assignment("split", "planner", providers, values, effort="high")
    split = agents.ask_for_record(context, "split", assignment, schema, TaskSplit, check)
    shown = [{name: codec.encode(part)[name] for name in fields} for part in split.parts]
    decision = plan_approval.ask_user(context, _format_yaml({"parts": shown}), parse)
    return parse(decision.text).parts if decision.is_approved else split.parts


def sort_into_waves(parts: list[TeamPart]) -> list[list[TeamPart]]:
    """Group the parts so that each needs only those of earlier groups."""
    sorter = graphlib.TopologicalSorter({part.number: part.after for part in parts})
    sorter.prepare()
    waves = []
    while ready := sorter.get_ready():
        waves.append([part for part in parts if part.number in ready])
        sorter.done(*ready)
    return waves


def _format_yaml(document: Json) -> str:
    from ruamel.yaml import YAML, scalarstring

    scalarstring.walk_tree(document)  # shows a text of several lines as a block
    text = io.StringIO()
    YAML().dump(document, text)
    return text.getvalue()


def _parse_yaml(text: str) -> object:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise ValueError(f"it is not valid YAML: {error}") from error
