"""Flow files: finding them, and refusing a bad one with its line."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ro import files, paths
from ro.config import yaml_file
from ro.config.setting_types import Setting, one_of, parse_text
from ro.errors import RoError
from ro.workflows import steps
from ro.workflows.options import OF_WHOLE_FLOW, SECOND_NAMES, Options

MAX_STEPS = 20
BUILT_IN = Path(__file__).with_name("flows")
ARGUMENTS = {"task": "TASK", "path": "PATH...", "focus": "[FOCUS]"}
# The option that a first word such as `2:claude,2:codex` sets, by the kind of step.
CREWS = {"race": "racers", "team": "workers"}
# Every command has these already.
_TAKEN = (
    *(
        "help",
        "json",
        "yes",
        "wait",
        "background",
        "dry-run",
        "provider",
        "model",
        "effort",
        "access",
    ),
    *("verify", "timeout", "worker-timeout", "fail-on", "max-calls"),
)
_KEYS = ("description", "argument", "example", "tests", "options", "steps", "presets")
_NAME = re.compile("[a-z][a-z0-9-]{0,39}")

Written = Mapping[str, object]


class Step(NamedTuple):
    kind: str
    written: Written

    @property
    def outline(self) -> steps.Outline:
        return steps.load(self.kind).outline(Options(self.written))


class Flow(NamedTuple):
    name: str
    path: Path
    origin: str  # built-in, user or project
    description: str
    argument: str  # a key of ARGUMENTS
    example: str
    needs_tests: bool  # even if no step does
    written: Written  # the options of the whole flow
    steps: list[Step]
    presets: Mapping[str, Written]

    @property
    def crew_option(self) -> str | None:
        return next((CREWS[step.kind] for step in self.steps if step.kind in CREWS), None)

    @property
    def hint(self) -> str:
        """Its arguments, as in a usage line."""
        return f"{'[2:claude,2:codex] ' if self.crew_option else ''}{ARGUMENTS[self.argument]}"

    @property
    def options(self) -> list[Setting[Any]]:
        of_steps = [option for step in self.steps for option in steps.load(step.kind).OPTIONS]
        return list(dict.fromkeys([*of_steps, *OF_WHOLE_FLOW]))

    def overridden(self, given: Written) -> "Flow":
        """With these options in place of those of the same name."""

        def merged(written: Written, known: Sequence[Setting[Any]]) -> Written:
            return {
                **written,
                **{option.key: given[option.key] for option in known if option.key in given},
            }

        changed = [
            Step(step.kind, merged(step.written, steps.load(step.kind).OPTIONS))
            for step in self.steps
        ]
        return self._replace(written=merged(self.written, OF_WHOLE_FLOW), steps=changed)


def sources(root: Path | None = None) -> dict[str, tuple[Path, str]]:
    """Each name's file and origin. The user's replace ours, and those of the project at `root` replace both."""
    folders = {"built-in": BUILT_IN, "user": paths.config_dir() / "flows"}
    folders |= {"project": root / ".ro/flows"} if root else {}
    return {
        path.stem.lower(): (path, origin)
        for origin, folder in folders.items()
        for path in sorted(folder.glob("[!.]*"))
        if path.suffix.lower() in (".yaml", ".yml")
        and (files.is_own_file(path, root) if root and origin == "project" else path.is_file())
    }


def find(name: str, root: Path | None = None) -> Flow:
    known = sources(root)
    if name.lower() not in known:
        raise RoError(
            f"There is no workflow `{name[:60]}`. Choose from: {', '.join(sorted(known))}."
        )
    return load(*known[name.lower()])


def load(path: Path, origin: str) -> Flow:
    if not _NAME.fullmatch(name := path.stem.lower()):
        raise RoError(
            f"{path}: a workflow's file name may hold only letters, digits and dashes. Rename it."
        )
    document, reader = yaml_file.load(path), _Reader(path)
    keys = {reader.choice(document, key, key, _KEYS, "key"): key for key in document}

    def value(key: str, parse: Any, default: str = "") -> str:
        return str(reader.parsed(document, keys[key], parse)) if key in keys else default

    flow = Flow(
        name,
        path,
        origin,
        " ".join(value("description", parse_text).split()),
        value("argument", one_of(*ARGUMENTS), "task"),
        value("example", parse_text),
        value("tests", one_of("needed", "optional")) == "needed",
        reader.options(document, keys.get("options"), OF_WHOLE_FLOW),
        reader.steps(document, keys.get("steps", "steps")),
        {},
    )
    if flow.argument != "task" and (
        needy := {"plan", "spec", "tests", "build", *CREWS} & {step.kind for step in flow.steps}
    ):
        raise reader.fault(
            document, keys["argument"], f"the step `{min(needy)}` needs `argument: task`"
        )
    return flow._replace(presets=reader.presets(document, keys.get("presets"), flow.options))


class _Reader:
    """Each method takes a mapping or list and a key of it, which together give a line."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def fault(self, parent: Any, key: object, problem: str) -> RoError:
        return RoError(f"{self._path}:{yaml_file.line_of(parent, key)}: {problem}.")

    def choice(
        self, parent: Any, key: object, word: object, known: Sequence[str], what: str
    ) -> str:
        name = str(word).strip().lower().replace("_", "-")
        if (name := SECOND_NAMES.get(name, name)) not in known:
            advice = f"Choose from: {', '.join(known)}" if known else "It takes none"
            raise self.fault(parent, key, f"unknown {what} `{str(word)[:40]}`. {advice}")
        return name

    def parsed(self, parent: Any, key: object, parse: Any) -> Any:
        try:
            return parse(parent[key])
        except ValueError as error:
            raise self.fault(parent, key, f"`{key}`: {error}") from error

    def mapping(self, parent: Any, key: object) -> Any:
        if key is None or parent[key] is None:
            return {}
        if not isinstance(parent[key], dict):
            raise self.fault(parent, key, f"`{key}`: expected lines of the form `name: value`")
        return parent[key]

    def options(self, parent: Any, key: object, known: Sequence[Setting[Any]]) -> Written:
        mapping, by_name, written = (
            self.mapping(parent, key),
            {option.key: option for option in known},
            {},
        )
        for word in mapping:
            name = self.choice(mapping, word, word, list(by_name), "option")
            parsed = self.parsed(mapping, word, by_name[name].parse)
            written[name] = parsed if isinstance(parsed, int) else str(mapping[word])
        return written

    def steps(self, parent: Any, key: object) -> list[Step]:
        items, found = parent.get(key), list[Step]()
        if not isinstance(items, list) or not 0 < len(items) <= MAX_STEPS:
            raise self.fault(parent, key, f"expected `steps`, a list of 1 to {MAX_STEPS} steps")
        for at, item in enumerate(items):
            if isinstance(item, dict) and len(item) != 1:
                raise self.fault(items, at, "expected one step; indent its options below it")
            word = next(iter(item)) if isinstance(item, dict) else item
            kind, earlier = (
                self.choice(items, at, word, steps.KINDS, "step"),
                [step.kind for step in found],
            )
            if "report" in earlier:
                raise self.fault(items, at, "`report` must be the last step")
            if kind == "tests" and "spec" not in earlier:
                raise self.fault(items, at, "`tests` needs a `spec` step before it")
            written = (
                self.options(item, word, steps.load(kind).OPTIONS) if isinstance(item, dict) else {}
            )
            found.append(Step(kind, written))
        return found if found[-1].kind == "report" else [*found, Step("report", {})]

    def presets(
        self, parent: Any, key: object, known: Sequence[Setting[Any]]
    ) -> dict[str, Written]:
        mapping = self.mapping(parent, key)
        taken = {*_TAKEN, *SECOND_NAMES, *(option.key for option in known)}
        for word in mapping:
            name = str(word).lower()
            if not _NAME.fullmatch(name) or name.removeprefix("no-") in taken:
                raise self.fault(
                    mapping,
                    word,
                    f"`{name[:40]}` cannot be the name of a preset, which becomes a flag",
                )
        return {str(word).lower(): self.options(mapping, word, known) for word in mapping}
