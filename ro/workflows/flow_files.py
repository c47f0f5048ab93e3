"""Finds and parses flow files. A bad one is refused with its line."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ro import files, paths
from ro.config import yaml_file
from ro.config.setting_types import Setting, one_of, parse_text
from ro.errors import RoError
from ro.runs.requests import FlowStep
from ro.workflows.options import OPTION_ALIASES, WHOLE_FLOW_OPTIONS, WrittenOptions
from ro.workflows.step_kind import UseOfTests
from ro.workflows.steps.table import LAST_STEP, STEP_KINDS, outline_step

T = TypeVar("T")

MAX_STEPS = 20
BUILT_IN_FOLDER = Path(__file__).with_name("flows")
# What the words on a flow's command line can be, and how its usage line shows them.
ARGUMENT_HINTS = {"task": "TASK", "path": "PATH...", "focus": "[FOCUS]"}
# Every flow's command has these, so no preset can have their names.
COMMON_FLAGS = (
    "access",
    "background",
    "dry-run",
    "effort",
    "fail-on",
    "help",
    "json",
    "max-calls",
    "max-cost",
    "model",
    "provider",
    "timeout",
    "verify",
    "wait",
    "wait-for-reset",
    "worker-timeout",
    "yes",
)
MOST_CALLS_TO_COMMIT = 2  # for its message, and for another if a hook refuses that
_TOP_KEYS = ("description", "argument", "example", "tests", "options", "steps", "presets")
_USES_OF_TESTS = {
    "needed": UseOfTests.NEEDED,
    "wanted": UseOfTests.WANTED,
    "optional": UseOfTests.UNUSED,
}
_NAME_PATTERN = "[a-z][a-z0-9-]{0,39}"


class FlowSource(NamedTuple):
    path: Path
    origin: str  # built-in, user or project


class Flow(NamedTuple):
    """A workflow as its file defines it."""

    name: str
    path: Path
    origin: str
    description: str
    argument: str  # a key of ARGUMENT_HINTS
    example: str
    least_use_of_tests: UseOfTests  # whatever its steps need
    options: WrittenOptions  # those of the whole flow
    steps: list[FlowStep]
    presets: Mapping[str, WrittenOptions]
    commits: bool = False  # only the command line can ask for that

    @property
    def workers_option_key(self) -> str | None:
        """The key of the option that a word such as `2:claude,2:codex` sets, if there is one."""
        for step in self.steps:
            option = STEP_KINDS[step.kind].workers_option
            if option:
                return option.key
        return None

    @property
    def hint(self) -> str:
        """Its arguments, as in a usage line."""
        if self.workers_option_key:
            return f"[2:claude,2:codex] {ARGUMENT_HINTS[self.argument]}"
        return ARGUMENT_HINTS[self.argument]

    @property
    def known_options(self) -> list[Setting[Any]]:
        """Every option that it or one of its steps takes."""
        of_steps = [option for step in self.steps for option in STEP_KINDS[step.kind].options]
        return list(dict.fromkeys([*of_steps, *WHOLE_FLOW_OPTIONS]))

    @property
    def most_calls(self) -> int:
        for_commit = MOST_CALLS_TO_COMMIT if self.commits else 0
        return for_commit + sum(outline_step(step).most_calls for step in self.steps)

    @property
    def writes(self) -> bool:
        return any(outline_step(step).writes for step in self.steps)

    @property
    def use_of_tests(self) -> UseOfTests:
        uses = [self.least_use_of_tests, *(outline_step(step).tests for step in self.steps)]
        if any(step.kind == "tests" for step in self.steps):  # it brings its own, and a runner
            return min(max(uses), UseOfTests.WANTED)
        return max(uses)

    def default_of(self, option: Setting[Any]) -> object:
        """Return the first value that the file writes for an option, or else the option's own."""
        for written in (self.options, *(step.options for step in self.steps)):
            if option.key in written:
                return written[option.key]
        return option.default

    def with_options(self, given: WrittenOptions) -> "Flow":
        """Return the flow with these options, in each step that takes them."""

        def override(written: WrittenOptions, known: Sequence[Setting[Any]]) -> WrittenOptions:
            keys = [option.key for option in known if option.key in given]
            return {**written, **{key: given[key] for key in keys}}

        steps = [
            FlowStep(step.kind, override(step.options, STEP_KINDS[step.kind].options))
            for step in self.steps
        ]
        return self._replace(options=override(self.options, WHOLE_FLOW_OPTIONS), steps=steps)


def find_sources(root: Path | None = None) -> dict[str, FlowSource]:
    """Return each flow's file by name. The user's replace ours, and the project's replace both."""
    found = [FlowSource(path, "built-in") for path in _list_yaml_files(BUILT_IN_FOLDER)]
    found += [FlowSource(path, "user") for path in _list_yaml_files(paths.config_dir() / "flows")]
    if root:
        for path in _list_yaml_files(root / ".ro/flows"):
            if files.is_own_file(path, root):
                found.append(FlowSource(path, "project"))
    return {source.path.stem.lower(): source for source in found}


def find_flow(name: str, root: Path | None = None) -> Flow:
    """Load the flow of this name, or raise a RoError that lists the flows."""
    known = find_sources(root)
    if name.lower() not in known:
        names = ", ".join(sorted(known))
        raise RoError(f"There is no workflow `{name[:60]}`. Choose from: {names}.")
    return load_flow(*known[name.lower()])


def load_flow(path: Path, origin: str) -> Flow:
    if not re.fullmatch(_NAME_PATTERN, path.stem.lower()):
        raise RoError(
            f"{path}: a workflow's file name may hold only letters, digits and dashes. Rename it."
        )
    return _FlowParser(path).parse_flow(origin)


def _list_yaml_files(folder: Path) -> list[Path]:
    visible = sorted(folder.glob("[!.]*"))
    return [path for path in visible if path.suffix.lower() in (".yaml", ".yml") and path.is_file()]


class _FlowParser:
    """Parses one file. A `parent` is a mapping or list in it, which with a key gives a line."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._document = yaml_file.load(path)
        # Each top-level key as the file spells it.
        self._spelled = {
            self._parse_name(self._document, key, key, _TOP_KEYS, "key"): key
            for key in self._document
        }

    def parse_flow(self, origin: str) -> Flow:
        """Return the file's flow, or raise a RoError for its first fault."""
        flow = Flow(
            name=self._path.stem.lower(),
            path=self._path,
            origin=origin,
            description=" ".join(self._parse_top_text("description", parse_text).split()),
            argument=self._parse_top_text("argument", one_of(*ARGUMENT_HINTS), default="task"),
            example=self._parse_top_text("example", parse_text),
            least_use_of_tests=_USES_OF_TESTS[
                self._parse_top_text("tests", one_of(*_USES_OF_TESTS), default="optional")
            ],
            options=self._parse_options(
                self._document, self._spelled.get("options"), WHOLE_FLOW_OPTIONS
            ),
            steps=self._parse_steps(),
            presets={},
        )
        needy = [step.kind for step in flow.steps if STEP_KINDS[step.kind].needs_task]
        if needy and flow.argument != "task":
            problem = f"the step `{min(needy)}` needs `argument: task`"
            raise self._error(self._document, self._spelled["argument"], problem)
        return flow._replace(presets=self._parse_presets(flow.known_options))

    def _parse_steps(self) -> list[FlowStep]:
        key = self._spelled.get("steps", "steps")
        items = self._document.get(key)
        if not isinstance(items, list) or not 0 < len(items) <= MAX_STEPS:
            problem = f"expected `steps`, a list of 1 to {MAX_STEPS} steps"
            raise self._error(self._document, key, problem)
        steps: list[FlowStep] = []
        for index in range(len(items)):
            steps.append(self._parse_step(items, index, [step.kind for step in steps]))
        if steps[-1].kind != LAST_STEP:
            steps.append(FlowStep(LAST_STEP, {}))
        return steps

    def _parse_step(self, items: list[Any], index: int, earlier_kinds: list[str]) -> FlowStep:
        """Parse a step, which is its kind alone, or a mapping of its kind to its options."""
        item = items[index]
        word = item
        if isinstance(item, dict):
            if len(item) != 1:
                raise self._error(items, index, "expected one step; indent its options below it")
            word = next(iter(item))
        kind = self._parse_name(items, index, word, list(STEP_KINDS), "step")
        if LAST_STEP in earlier_kinds:
            raise self._error(items, index, f"`{LAST_STEP}` must be the last step")
        needed = STEP_KINDS[kind].needs_earlier
        if needed and needed not in earlier_kinds:
            raise self._error(items, index, f"`{kind}` needs a `{needed}` step before it")
        if not isinstance(item, dict):
            return FlowStep(kind, {})
        return FlowStep(kind, self._parse_options(item, word, STEP_KINDS[kind].options))

    def _parse_presets(self, known: Sequence[Setting[Any]]) -> dict[str, WrittenOptions]:
        mapping = self._get_mapping(self._document, self._spelled.get("presets"))
        taken = {*COMMON_FLAGS, *OPTION_ALIASES, *(option.key for option in known)}
        for word in mapping:
            name = str(word).lower()
            if not re.fullmatch(_NAME_PATTERN, name) or name.removeprefix("no-") in taken:
                problem = f"`{name[:40]}` cannot be the name of a preset, which becomes a flag"
                raise self._error(mapping, word, problem)
        return {str(word).lower(): self._parse_options(mapping, word, known) for word in mapping}

    def _parse_options(
        self, parent: Any, key: object, known: Sequence[Setting[Any]]
    ) -> WrittenOptions:
        mapping = self._get_mapping(parent, key)
        by_name = {option.key: option for option in known}
        written: dict[str, object] = {}
        for word in mapping:
            name = self._parse_name(mapping, word, word, list(by_name), "option")
            value = self._parse_value(mapping, word, by_name[name].parse)
            # Numbers and switches are plain JSON already. Anything else stays as it was written.
            written[name] = value if isinstance(value, int) else str(mapping[word])
        return written

    def _parse_top_text(self, name: str, parse: Callable[[object], str], default: str = "") -> str:
        if name not in self._spelled:
            return default
        return self._parse_value(self._document, self._spelled[name], parse)

    def _parse_name(
        self, parent: Any, key: object, word: object, known: Sequence[str], what: str
    ) -> str:
        """Return the known name that a word means, whatever its case and its separators."""
        name = str(word).strip().lower().replace("_", "-")
        name = OPTION_ALIASES.get(name, name)
        if name not in known:
            advice = f"Choose from: {', '.join(known)}" if known else "It takes none"
            raise self._error(parent, key, f"unknown {what} `{str(word)[:40]}`. {advice}")
        return name

    def _parse_value(self, parent: Any, key: object, parse: Callable[[object], T]) -> T:
        try:
            return parse(parent[key])
        except ValueError as error:
            raise self._error(parent, key, f"`{key}`: {error}") from error

    def _get_mapping(self, parent: Any, key: object) -> Any:
        if key is None or parent[key] is None:
            return {}
        if not isinstance(parent[key], dict):
            raise self._error(parent, key, f"`{key}`: expected lines of the form `name: value`")
        return parent[key]

    def _error(self, parent: Any, key: object, problem: str) -> RoError:
        return RoError(f"{self._path}:{yaml_file.line_of(parent, key)}: {problem}.")
