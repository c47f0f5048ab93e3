"""Runs in place of `cargo` in a test run, and logs what `cargo test` or nextest prints.

It is started as a script, so it imports nothing of ro. Each call gets one log, with Cargo's
messages about the build, the lines of plain text, and last the exit code.
"""

import json
import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

_TARGET_FLAGS = r"--(lib|doc|all-targets|(bin|test|example)s?|bench(es)?)"
_VALUE_FLAGS = (
    r"-[pFjZC]|--(package|exclude|features|jobs|profile|target|target-dir|manifest-path|config"
    r"|color|bin|test|example|bench|test-threads)"
)
_OTHER_OUTPUT = r"-h|--(help|no-run|list|message-format|format)"
_COLOUR = r"\x1b(\[[0-9;]*m|\(B)"


class CargoCall(NamedTuple):
    """A command line of Cargo, taken apart."""

    start: list[str]  # up to the subcommand
    own: list[str]
    passed_on: list[str]  # to the test programs

    def has(self, flags: str) -> bool:
        names = [word.partition("=")[0] for word in self.own + self.passed_on]
        return any(re.fullmatch(flags, name) for name in names)

    @property
    def has_filter(self) -> bool:
        return _find_positional(self.own + self.passed_on) is not None

    def build_argv(self, *extra: str) -> list[str]:
        return [*self.start, *extra, *self.own, "--", *self.passed_on]


class CargoAttempt:
    """One run of Cargo, which is shown as it goes and logged."""

    def __init__(self, log_path: str, argv: list[str], env: Mapping[str, str] = {}) -> None:
        self.has_unbuilt_test = False
        self.lacks_target = False
        self._unfinished_programs = 0
        self._is_building = True
        # Only in one stream does the name of a test program come before its results.
        child = subprocess.Popen(
            argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env={**os.environ, **env}
        )
        with open(log_path, "w") as log:
            for raw in _read_lines(child):
                record = self._take(raw.decode(errors="replace"))
                print(json.dumps(record), file=log)
                sys.stdout.flush()
            self.code = child.wait()
            print(self.code, file=log)

    @property
    def has_crashed(self) -> bool:
        return self._unfinished_programs > 0

    def _take(self, line: str) -> object:
        if self._is_building and line.startswith('{"reason":'):
            return self._take_message(line)
        sys.stdout.write(line)
        line = re.sub(_COLOUR, "", line)
        if re.match(r"running \d+ tests?$", line):
            self._unfinished_programs += 1
        elif "test result: " in line:
            self._unfinished_programs -= 1
        elif self._is_building:
            self.has_unbuilt_test |= bool(re.match(r"error: could not compile .*\(.*test", line))
            self.lacks_target |= line.startswith("error: no test target")
        return line

    def _take_message(self, line: str) -> object:
        try:
            message = json.loads(line)
        except ValueError:
            return line
        if message["reason"] == "compiler-message":
            sys.stdout.write(message["message"].get("rendered") or "")
        elif message["reason"] == "build-finished":
            self._is_building = not message["success"]
        return message


def _read_lines(child: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    """Yield its output until it ends, even if a server that a test left behind holds the pipe."""
    assert child.stdout
    handle = child.stdout.fileno()
    pending = bytearray()
    while True:
        has_ended = child.poll() is not None
        if select.select([handle], [], [], 0 if has_ended else 0.1)[0]:
            chunk = os.read(handle, 2**16)
        elif has_ended:
            break
        else:
            continue
        if not chunk:
            break
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            yield from (bytes(line) + b"\n" for line in lines)
    if pending:
        yield bytes(pending)


def parse_call(argv: list[str]) -> CargoCall | None:
    """Return the parts of a command line, or None if it runs no tests in a way that can be read."""
    ending = argv.index("--") if "--" in argv else len(argv)
    # With these, Cargo would print neither programs nor tests by name.
    words = [word for word in argv[:ending] if word not in ("-q", "--quiet")]
    passed_on = [word for word in argv[ending + 1 :] if word not in ("-q", "--quiet")]
    position = _find_positional(words[1:])
    if position is None:
        return None
    length = position + 2
    if words[length - 1 : length + 1] in (["nextest", "run"], ["nextest", "r"]):
        length += 1
    elif words[length - 1] not in ("test", "t"):
        return None
    own = [word for word in words[length:] if word != "--no-fail-fast"]
    call = CargoCall(words[:length], own, passed_on)
    return None if call.has(_OTHER_OUTPUT) else call


def _find_positional(words: list[str]) -> int | None:
    for index, word in enumerate(words):
        is_value = index > 0 and re.fullmatch(_VALUE_FLAGS, words[index - 1])
        if not (is_value or word.startswith(("-", "+"))):
            return index
    return None


def _apply_choice(call: CargoCall, files: list[str], tests: list[str]) -> CargoCall:
    """Narrow a call to these tests, as far as that cannot add any to what it runs."""
    if tests and not call.has_filter and not call.has("--skip"):
        exact = [] if call.has("--exact") else ["--exact"]
        call = call._replace(passed_on=[*call.passed_on, *exact, *tests])
    if call.has(_TARGET_FLAGS):
        return call
    targets = _list_integration_tests(call)
    names = {targets.get(os.path.realpath(file)) for file in files}
    if None not in names:
        return call._replace(own=[*call.own, *sorted(f"--test={name}" for name in names)])
    return call._replace(own=[*call.own, "--tests"]) if tests else call


def _list_integration_tests(call: CargoCall) -> dict[str, str]:
    """Return by its root file the name of each one that runs whatever the features are."""
    if call.has("--manifest-path"):
        return {}
    argv = [*call.start[:-1], "metadata", "--no-deps", "--format-version=1"]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        return {}
    packages = json.loads(done.stdout)["packages"]
    targets = [each for package in packages for each in package["targets"]]
    targets = [each for each in targets if each["kind"] == ["test"]]
    optional = {each["name"] for each in targets if each.get("required-features")}
    optional |= {each["name"] for each in targets if not each["test"]}
    plain = [each for each in targets if each["name"] not in optional]
    return {os.path.realpath(each["src_path"]): each["name"] for each in plain}


def _run_cargo_test(call: CargoCall, log_path: str, chosen: dict[str, Any] | None) -> int:
    """Run the tests, and again where that gives fuller results. The last log stays."""

    def attempt(call: CargoCall, env: Mapping[str, str] = {}) -> CargoAttempt:
        argv = call.build_argv("--no-fail-fast", "--message-format=json")
        return CargoAttempt(log_path, argv, env)

    narrowed = _apply_choice(call, chosen["files"], chosen["tests"]) if chosen else call
    last = attempt(narrowed)
    if last.lacks_target and narrowed != call:  # it is in a package that the command leaves out
        narrowed = call
        last = attempt(call)
    code = last.code
    env = {}
    empty_program = f"{log_path}.rs"
    if last.has_unbuilt_test:
        print("\nRunning the tests that do compile.", flush=True)
        with open(empty_program, "w") as file:
            file.write("fn main() {}\n")
        env["RO_EMPTY_PROGRAM"] = empty_program
        env["RUSTC_WRAPPER"] = os.path.join(os.path.dirname(__file__), "lenient_rustc.sh")
        last = attempt(narrowed, env)
    if last.has_crashed:
        # Only with one thread is a test's name printed before it runs.
        print("\nA test program ended early. Running one test at a time.", flush=True)
        attempt(narrowed, {**env, "RUST_TEST_THREADS": "1"})
    if env:
        os.remove(empty_program)
    return code


def _run_nextest(call: CargoCall, log_path: str) -> int:
    extra = [] if call.has("--(fail-fast|max-fail|ff|nff)") else ["--no-fail-fast"]
    if call.has("--(final-)?status-level"):  # it would not name every test
        os.execv(call.start[0], call.build_argv(*extra))
    return CargoAttempt(log_path, call.build_argv(*extra, "--status-level=skip")).code


def main(settings_file: str, *argv: str) -> int:
    call = parse_call(list(argv))
    if call is None:
        os.execv(argv[0], argv)
    with open(settings_file) as file:
        settings = json.load(file)
    os.environ["CARGO_TERM_QUIET"] = "false"
    runner = "nextest" if call.start[-2] == "nextest" else "cargo"
    log_path = f"{settings['reports']}/{runner}-{time.time_ns()}-{os.getpid()}.jsonl"
    chosen = settings["chosen"]
    if chosen and not chosen["files"]:
        with open(log_path, "w") as log:
            log.write("0\n")
        return 0
    if runner == "nextest":
        return _run_nextest(call, log_path)
    return _run_cargo_test(call, log_path, chosen)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
