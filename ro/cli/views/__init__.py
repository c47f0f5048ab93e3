"""How a run looks in a terminal. A module named after a kind has `show(record)` for that kind's result."""

from importlib import import_module
from importlib.util import find_spec

from ro.cli import output
from ro.cli.views import summary
from ro.runs.records import RunRecord


def show(record: RunRecord) -> None:
    if find_spec(name := f"{__name__}.{record.kind}"):
        import_module(name).show(record)
    elif record.answer:
        output.show_markdown(record.answer)
    for line in summary.lines(record):
        output.say(line)
