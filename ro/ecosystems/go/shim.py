"""Runs in place of `go` in a test run, and logs the events of `go test -json`.

It is started as a script, so it imports nothing of ro. Each call of `go test` gets one log, with
the files of the tests, the events, the lines of plain text, and last the exit code.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

_LOADING_FLAGS = "tags|mod|modfile|overlay"
_VALUE_FLAGS = (
    f"{_LOADING_FLAGS}|C|p|o|exec|vet|run|skip|list|bench|fuzz|count|cpu|parallel|timeout|shuffle"
    "|trace|outputdir|covermode|coverpkg|buildmode|compiler|installsuffix|pkgdir|pgo|toolexec"
    r"|\w+(flags|profile|profilerate|profilefraction|time)"
)
_LISTING = (
    "{{.ImportPath}}\t{{.Dir}}\t{{.Root}}"
    "{{range .TestGoFiles}}\t{{.}}{{end}}{{range .XTestGoFiles}}\t{{.}}{{end}}"
)
_DEPENDENCY_LISTING = (
    '{{if not .Standard}}{{.ImportPath}}\t{{.Dir}}\t{{join .Imports ","}}'
    "{{range .GoFiles}}\t{{.}}{{end}}{{range .CgoFiles}}\t{{.}}{{end}}{{end}}"
)
# Go's cache knows neither what a test's child process reads, nor files outside the module.
_STARTS_PROGRAMS = r'"os/exec"|/(gexec|icmd|execabs|testscript|analysistest|go/packages)"'
_LEAVES_FOLDER = r'"\.\.[/"]'
MAX_RESTARTS = 100


class GoFlag(NamedTuple):
    name: str
    words: list[str]


class GoTestCall(NamedTuple):
    """A command line of `go test`, taken apart."""

    start: list[str]  # up to the word `test`
    before: list[GoFlag]
    patterns: list[str]
    after: list[GoFlag]

    def has(self, *names: str) -> bool:
        return any(flag.name in names for flag in self.before + self.after)

    def without(self, name: str) -> "GoTestCall":
        before = [flag for flag in self.before if flag.name != name]
        after = [flag for flag in self.after if flag.name != name]
        return self._replace(before=before, after=after)

    def select_words(self, names: str) -> list[str]:
        flags = [flag for flag in self.before + self.after if re.fullmatch(names, flag.name)]
        return [word for flag in flags for word in flag.words]

    def build_argv(self, extra: Sequence[str]) -> list[str]:
        """Put the extra flags where the user's override them. Go wants `-C` before all."""
        rest = self.without("C")
        before = [word for flag in rest.before for word in flag.words]
        after = [word for flag in rest.after for word in flag.words]
        return [*self.start, *self.select_words("C"), *extra, *before, *self.patterns, *after]


class GoPackage(NamedTuple):
    folder: str
    tests: dict[str, str]  # the file of each
    is_nested: bool  # in a module that is not the whole project


class GoCode(NamedTuple):
    """A package, as it is built into a test program."""

    imports: list[str]
    files: list[str]


class PackageProgress:
    """What the events have shown of one package."""

    def __init__(self) -> None:
        self.last_actions: dict[str, str] = {}  # of each top-level test
        self.is_cached = False
        self.has_ended = False  # by itself or by its time limit, and not by a crash

    def add(self, event: dict[str, Any]) -> None:
        test = event.get("Test")
        output = event.get("Output", "")
        if output in ("PASS\n", "FAIL\n") or output.startswith("panic: test timed out"):
            self.has_ended = True
        elif output.startswith("ok ") and "\t(cached)" in output:
            self.is_cached = True
        elif test and not output and "/" not in test:
            self.last_actions[test] = event["Action"]

    def list_cut_off(self, tests: Sequence[str]) -> list[str]:
        """Return the tests that another's crash kept from running."""
        if self.has_ended or not self.last_actions:
            return []
        waiting = [test for test in tests if self.last_actions.get(test, "pause") == "pause"]
        return waiting if len(waiting) < len(tests) else []


class EventPrinter:
    """Prints what the user's own flags ask for. Without `-v`, tests that pass print nothing."""

    def __init__(self, call: GoTestCall) -> None:
        self._wants_json = call.has("json")
        self._is_verbose = call.has("v", "bench", "fuzz")
        self._held: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, line: str, event: dict[str, Any]) -> None:
        output = event.get("Output", "")
        test = event.get("Test", "")
        key = event.get("Package", ""), test
        if self._wants_json or not event:
            sys.stdout.write(line)
        elif self._is_verbose:
            sys.stdout.write(output)
        elif not test:
            self.flush()
            sys.stdout.write("" if output == "PASS\n" else output)
        elif event["Action"] in ("pass", "skip"):
            self._held.pop(key, None)
        elif output and not output.startswith("=== "):
            is_heading = output.lstrip().startswith("--- FAIL")
            held = self._held[key]
            held.insert(0 if is_heading else len(held), output)

    def flush(self) -> None:
        for lines in self._held.values():
            sys.stdout.writelines(lines)
        self._held.clear()
        sys.stdout.flush()


class GoTestSession:
    """One `go test` of the user's, with the further calls that complete its results."""

    def __init__(self, call: GoTestCall, settings: dict[str, Any]) -> None:
        self._call = call.without("failfast")
        self._settings = settings
        self._packages = _list_packages(call, settings["folder"])

    def run(self) -> int:
        call, tests = self._apply_choice()
        if call is None:
            with open(self._make_log_path(), "w") as log:
                log.write("0\n")
            return 0
        code, progress = self._test(call, tests, self._settings["is_repeat"])
        known = {name: self._packages[name] for name in progress if name in self._packages}
        doubtful = self._select_doubtful([name for name in known if progress[name].is_cached])
        if doubtful:
            again, fresh = self._test(self._narrow(doubtful), tests, is_fresh=True)
            code = code or again
            progress |= fresh
        for name, package in known.items():
            wanted = [test for test in package.tests if not tests or test in tests]
            self._finish_crashed(name, progress[name].list_cut_off(wanted))
        return code

    def _apply_choice(self) -> tuple[GoTestCall | None, list[str]]:
        chosen = self._settings["chosen"]
        # A later command may hold the coverage against a threshold.
        if chosen is None or not self._packages or self._call.has("coverprofile"):
            return self._call, []
        folders = [
            package.folder
            for name, package in self._packages.items()
            if name in chosen["packages"] or os.path.realpath(package.folder) in chosen["folders"]
        ]
        if not folders:
            return None, []
        tests = [] if not chosen["tests"] or self._has_own_filter() else chosen["tests"]
        return self._call._replace(patterns=folders), tests

    def _select_doubtful(self, cached: list[str]) -> list[str]:
        """Return the packages whose tests can reach code that does what Go's cache cannot see."""
        if not cached:
            return []
        code = _read_own_code(self._narrow(cached), self._settings["folder"])
        starting = _find_users(code, _STARTS_PROGRAMS)
        leaving = _find_users(code, _LEAVES_FOLDER)
        return [
            name
            for name in cached
            if f"{name}.test" not in code
            or f"{name}.test" in starting
            or (f"{name}.test" in leaving and self._packages[name].is_nested)
        ]

    def _finish_crashed(self, name: str, waiting: list[str]) -> None:
        if not waiting or self._has_own_filter():
            return
        for _ in range(MAX_RESTARTS):
            _, progress = self._test(self._narrow([name]), waiting, is_fresh=True)
            waiting = progress[name].list_cut_off(waiting)
            if not waiting:
                return

    def _narrow(self, names: list[str]) -> GoTestCall:
        folders = [self._packages[name].folder for name in names]
        return self._call.without("coverprofile")._replace(patterns=folders)

    def _has_own_filter(self) -> bool:
        """Whether there is a `-run`, which one of ours would replace."""
        defaults = _capture([self._call.start[0], "env", "GOFLAGS"])
        return self._call.has("run") or bool(re.search(r"-(test\.)?run=", defaults))

    def _make_log_path(self) -> str:
        return f"{self._settings['reports']}/go-{time.time_ns()}-{os.getpid()}.jsonl"

    def _test(
        self, call: GoTestCall, tests: list[str], is_fresh: bool
    ) -> tuple[int, dict[str, PackageProgress]]:
        extra = ["-json"]
        if tests:
            extra.append(f"-run=^({'|'.join(tests)})$")
        if is_fresh:
            extra.append("-count=1")
        progress: dict[str, PackageProgress] = defaultdict(PackageProgress)
        printer = EventPrinter(call)
        path = self._make_log_path()
        with open(path, "w") as log, open(f"{path}.stderr", "w+", errors="replace") as errors:
            files = {name: package.tests for name, package in self._packages.items()}
            print(json.dumps({"Files": files}), file=log)
            argv = call.build_argv(extra)
            child = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=errors)
            for raw in child.stdout or ():
                line = raw.decode(errors="replace")
                event = _parse_event(line)
                print(json.dumps(event or line), file=log)
                printer.add(line, event)
                if "Package" in event:
                    progress[event["Package"]].add(event)
            code = child.wait()
            printer.flush()
            errors.seek(0)
            for line in errors:
                print(json.dumps(line), file=log)
                sys.stderr.write(line)
            print(code, file=log)
        return code, progress


def parse_call(argv: list[str]) -> GoTestCall | None:
    """Return the parts of a command line, or None if it runs no tests."""
    before, rest = _take_flags(argv[1:])
    if rest[:1] != ["test"]:
        return None
    more, rest = _take_flags(rest[1:])
    patterns = []
    while rest and not rest[0].startswith("-"):
        patterns.append(rest.pop(0))
    after: list[GoFlag] = []
    while rest:
        flags, rest = _take_flags(rest)
        after += [*flags, GoFlag("", rest[:1])]
        rest = rest[1:]
    call = GoTestCall([argv[0], "test"], before + more, patterns, after)
    if call.has("args") and not patterns:
        call = call._replace(before=call.before[:-1], after=call.before[-1:])
    return None if call.has("c", "n", "i", "h", "help", "list") else call


def _take_flags(words: list[str]) -> tuple[list[GoFlag], list[str]]:
    flags = []
    while words and words[0].startswith("-"):
        name, equals, _ = words[0].lstrip("-").removeprefix("test.").partition("=")
        length = 1
        if name in ("args", ""):
            name, length = "args", len(words)
        elif not equals and re.fullmatch(_VALUE_FLAGS, name):
            length = 2
        flags.append(GoFlag(name, words[:length]))
        words = words[length:]
    return flags, words


def _list_packages(call: GoTestCall, project: str) -> dict[str, GoPackage]:
    """Return the packages that a call names, or none if it names files or Go cannot tell."""
    if any(pattern.endswith(".go") for pattern in call.patterns):
        return {}
    rows = _run_go_list(call, "-find", "-f", _LISTING)
    if not all(len(row) > 2 and row[1] for row in rows):
        return {}
    return {
        name: GoPackage(folder, _find_tests(folder, names), is_nested=module != project)
        for name, folder, module, *names in rows
    }


def _find_tests(folder: str, names: list[str]) -> dict[str, str]:
    tests: dict[str, str] = {}
    for name in names:
        path = os.path.join(folder, name)
        found = re.findall(r"(?m)^func\s+((?:Test|Fuzz|Example)\w*)\s*\(", _read_text(path))
        tests |= {test: path for test in found if test != "TestMain"}
    return tests


def _read_own_code(call: GoTestCall, project: str) -> dict[str, GoCode]:
    """Return the project's own packages in a call's test programs, each of which is `NAME.test`."""
    code = {}
    rows = _run_go_list(call, "-deps", "-test", "-f", _DEPENDENCY_LISTING)
    inside = f"{os.path.realpath(project)}/"
    for name, folder, imports, *names in (row for row in rows if len(row) > 2):
        place = f"{os.path.realpath(folder)}/"
        if place.startswith(inside) and "/vendor/" not in place[len(inside) - 1 :]:
            sources = [os.path.join(folder, each) for each in names if each.endswith(".go")]
            code[name] = GoCode(imports.split(","), sources)
    return code


def _find_users(code: dict[str, GoCode], pattern: str) -> set[str]:
    """Return the packages whose code has a pattern, and all that import those."""
    importers = defaultdict(list)
    pending = []
    for name, package in code.items():
        for imported in package.imports:
            importers[imported].append(name)
        if any(re.search(pattern, _read_text(path)) for path in package.files):
            pending.append(name)
    found = set()
    while pending:
        name = pending.pop()
        found.add(name)
        pending += importers.pop(name, ())
    return found


def _run_go_list(call: GoTestCall, *options: str) -> list[list[str]]:
    flags = [*call.select_words("C"), *call.select_words(f"{_LOADING_FLAGS}|race")]
    argv = [call.start[0], "list", *flags, "-e", "-buildvcs=false", *options, *call.patterns]
    return [line.split("\t") for line in _capture(argv).splitlines()]


def _read_text(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def _capture(argv: list[str]) -> str:
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True)
    return "" if done.returncode else os.fsdecode(done.stdout)


def _parse_event(line: str) -> dict[str, Any]:
    try:
        event = json.loads(line)
    except ValueError:
        return {}
    return event if isinstance(event, dict) and "Action" in event else {}


def main(settings_file: str, *argv: str) -> int:
    call = parse_call(list(argv))
    if call is None:
        os.execv(argv[0], argv)
    with open(settings_file) as file:
        settings = json.load(file)
    return GoTestSession(call, settings).run()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
