"""One module for each kind of step, named as in a flow file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, cast

from ro.config.setting_types import Setting
from ro.workflows.options import Options

if TYPE_CHECKING:
    from ro.workflows.job import Job

KINDS = ("plan", "spec", "tests", "build", "verify", "review", "stress", "race", "team", "report")


class Outline(NamedTuple):
    """What a step will do, known before it runs."""

    who: tuple[str, ...] = ()  # roles, or workers such as `codex-1`
    most_calls: int = 0
    writes: bool = False
    tests: Literal["unused", "used", "needed"] = "unused"


class Kind(Protocol):
    OPTIONS: tuple[Setting[Any], ...]

    def outline(self, options: Options) -> Outline: ...

    def run(self, job: "Job", options: Options) -> None: ...


def load(kind: str) -> Kind:
    return cast(Kind, import_module(f"{__name__}.{kind}"))
