"""Reads a result for each test from what a test run left behind."""

import re
from collections.abc import Iterable

from ro import ecosystems, masking
from ro.ecosystems import junit, tap
from ro.ecosystems.base import WRAPPER_SUFFIX, CaseResult, SuiteRun, UnreadableReport
from ro.testing.results import NO_TEST_RAN, WHOLE_COMMAND, SuiteResults, fail_whole_command

MAX_MESSAGE = 300
MAX_SKIPPED_SAMPLES = 200
USERS_REPORT = "junit.xml"  # $RO_JUNIT in the folder of reports, or else at the project's top


def build_variables(run: SuiteRun) -> dict[str, str]:
    """Return the variables that make the test command report each test."""
    report = str(run.reports / USERS_REPORT)
    variables = {"RO_JUNIT": report, "JEST_JUNIT_OUTPUT_FILE": report, "NO_COLOR": "1"}
    for ecosystem in ecosystems.ECOSYSTEMS:
        variables |= ecosystem.instrument(run._replace(env={**run.env, **variables}))
    if any(run.programs.iterdir()):
        folders = [*sorted(run.programs.glob(f"*{WRAPPER_SUFFIX}")), run.programs]
        path = variables.get("PATH", run.env.get("PATH", ""))
        variables["PATH"] = ":".join([*map(str, folders), path])
    return variables


def read_results(run: SuiteRun, code: int, output: str) -> SuiteResults:
    """Combine what was reported with the exit code. `output` is the masked end of the output."""
    try:
        known = _join(each.read_results(run) for each in ecosystems.ECOSYSTEMS)
        cases = _join([known, _read_other_reports(run, known)])
    except UnreadableReport as error:
        return fail_whole_command(code, "failed", masking.mask(str(error))[:MAX_MESSAGE], output)
    if cases is None:
        return _judge_by_exit_code(code, output)

    cases = [_make_storable(run, case) for case in cases]
    failed = {case.name: case for case in cases if case.status in ("failed", "broken")}
    # Tests can share a name. One failure then counts for all.
    passed = [case.name for case in cases if case.status == "passed" and case.name not in failed]
    skipped = [case.name for case in cases if case.status == "skipped"]
    if not (passed or failed) and _is_about_no_tests(run, code, output):
        failed[WHOLE_COMMAND] = CaseResult(WHOLE_COMMAND, "failed", NO_TEST_RAN)
    elif code and not failed:
        failed[WHOLE_COMMAND] = CaseResult(WHOLE_COMMAND, "failed", f"exit code {code}")
    results = SuiteResults(
        code, True, passed, skipped, failed, output, can_choose=known is not None
    )
    if run.chosen is None:
        samples = [case for case in cases if case.status == "passed" and case.name not in failed][
            :1
        ]
        samples += [case for case in cases if case.status == "skipped"][:MAX_SKIPPED_SAMPLES]
        return results._replace(samples=list(map(_mask_selector, samples)))
    return results._replace(is_whole=known is None, files={case.name: case.file for case in cases})


def _is_about_no_tests(run: SuiteRun, code: int, output: str) -> bool:
    """Whether a run without tests has no other failure, as of a script that follows the runner."""
    return bool(code == 0 or run.chosen or re.search(r"(?i)\bno tests?\b", output))


def _join(sources: Iterable[list[CaseResult] | None]) -> list[CaseResult] | None:
    present = [cases for cases in sources if cases is not None]
    return [case for cases in present for case in cases] if present else None


def _read_other_reports(run: SuiteRun, known: list[CaseResult] | None) -> list[CaseResult] | None:
    """Return what a runner that no ecosystem knows has reported."""
    folder = run.workspace.folder
    cases = junit.read([run.reports / USERS_REPORT], folder)
    if known is not None:
        # A runner that we know may have been told to write there too.
        titles = {_find_title(case) for case in known}
        return [case for case in cases or () if _find_title(case) not in titles]
    at_top = folder / USERS_REPORT
    is_fresh = at_top.exists() and at_top.stat().st_mtime_ns >= run.programs.stat().st_mtime_ns
    if cases is None and is_fresh:
        cases = junit.read([at_top], folder)
    if cases is not None:
        return cases
    with run.output.open(encoding="utf-8", errors="replace") as lines:
        return tap.read(lines)


def _find_title(case: CaseResult) -> str:
    """Return the last word of a test's name, which two reporters will agree on."""
    return re.split(r"::|\s", case.name.rstrip())[-1]


def _judge_by_exit_code(code: int, output: str) -> SuiteResults:
    if code == 0:
        return SuiteResults(code, False, [], [], {}, output)
    load_error = re.search(f"(?m)^.*?({ecosystems.LOAD_ERROR_PATTERN}).*", output)
    if load_error:
        return fail_whole_command(code, "broken", load_error[0][:MAX_MESSAGE], output)
    return fail_whole_command(code, "failed", f"exit code {code}", output)


def _make_storable(run: SuiteRun, case: CaseResult) -> CaseResult:
    """Mask a case, and cut the copy's path from it."""
    prefix = f"{run.workspace.folder}/"
    name = masking.mask(case.name.replace(prefix, ""))
    if case.status in ("passed", "skipped"):
        return case._replace(name=name, message="")
    first_line = masking.mask(case.message.replace(prefix, "")).strip().partition("\n")[0]
    return _mask_selector(case._replace(name=name, message=first_line[:MAX_MESSAGE]))


def _mask_selector(case: CaseResult) -> CaseResult:
    return case._replace(selector=masking.mask(case.selector))
