"""Which attacks count: those whose tests load, and fail every time."""

import os
from dataclasses import dataclass

from ro.git.trees import TreeEntry
from ro.providers.protocol import Json
from ro.testing import guard, verdict
from ro.testing.junit import Case
from ro.testing.runner import Results
from ro.testing.verdict import Verdict
from ro.workflows import agents
from ro.workflows.agents import Work
from ro.workflows.job import Job

REPEATS = 2  # after the first failure
# A run with attacks may take this many times as long as one without, and at least this many seconds.
SLOWDOWN, LEAST_SECONDS = 10, 60
NOT_RUN = "the test command found no test in it"


@dataclass
class Attack:
    """One test file; or all of an attacker's, where their failures cannot be told apart."""

    provider: str
    files: dict[str, TreeEntry]
    tests: list[str]  # those that failed
    status: str  # open, fixed or withdrawn; or why it does not count: passed, flaky or invalid
    message: str = ""
    id: str = ""
    round: int = 0
    dispute: str = ""
    reason: str = ""  # for the ruling on the dispute

    def as_json(self) -> Json:
        return vars(self) | {"files": sorted(self.files)}


def tried(job: Job, name: str, work: Work) -> list[Attack]:
    files = agents.only_tests(job, name, work)
    if not files:
        return []
    before, first = job.tests.on(job.tree, "before the attack"), _run(job, files, name)
    failures = [first.failed[test] for test in verdict.added_failures(before, first)]
    if first.code is None or before.itemized != first.itemized:
        return [Attack(work.provider, files, [], "invalid", "it stopped the whole test run")]
    if verdict.ran_none(before, first):
        return [Attack(work.provider, files, [], "invalid", NOT_RUN)]
    owners = [_owner(job, case, files) for case in failures]
    groups = [files] if None in owners else [{path: entry} for path, entry in files.items()]
    found = []
    for group in groups:
        cases = [
            case
            for case, owner in zip(failures, owners, strict=True)
            if owner is None or owner in group
        ]
        is_broken = any(case.status == "broken" or case.name in before.passed for case in cases)
        status = "invalid" if is_broken else "open" if cases else "passed"
        found.append(
            Attack(
                work.provider,
                group,
                [case.name for case in cases],
                status,
                cases[0].message if cases else "",
            )
        )
    for repeat in range(1, REPEATS + 1):
        if standing := [attack for attack in found if attack.status == "open"]:
            kept = {path: entry for attack in standing for path, entry in attack.files.items()}
            again = _run(job, kept, f"{name}, again", repeat)
            for attack in standing:
                attack.status = "open" if again.failed.keys() >= set(attack.tests) else "flaky"
    return found


def admit(job: Job, number: int, found: list[Attack]) -> list[Attack]:
    """Number a round's attacks, and freeze into the work those that count."""
    before, added = job.tests.on(job.tree, "before the attack"), dict[str, TreeEntry]()
    for attack in found:
        attack.id, attack.round = f"A{len(job.attacks) + 1}", number
        job.attacks.append(attack)
        if attack.status == "open":
            placed = guard.beside(attack.files, added)
            is_renamed, attack.files = placed != attack.files, placed
            if is_renamed:  # and its tests with it
                attack.tests = verdict.added_failures(
                    before, _run(job, placed, f"{attack.id}, renamed")
                )
            added |= placed
            job.required.update(attack.tests)
    job.tree, job.frozen = job.code.edit(job.tree, added), job.frozen | added
    return [attack for attack in found if attack.status == "open"]


def standing(confirmed: list[Attack], found: Verdict) -> list[Attack]:
    for attack in confirmed:
        if attack.status != "withdrawn":
            attack.status = "fixed" if set(attack.tests).isdisjoint(found.new) else "open"
    return [attack for attack in confirmed if attack.status == "open"]


def withdraw(job: Job, attack: Attack) -> None:
    attack.status = "withdrawn"
    job.tree = job.code.edit(job.tree, dict.fromkeys(attack.files))
    job.frozen = {path: entry for path, entry in job.frozen.items() if path not in attack.files}
    job.required -= set(attack.tests)


def _run(job: Job, files: dict[str, TreeEntry], label: str, repeat: int = 0) -> Results:
    seconds = max(LEAST_SECONDS, SLOWDOWN * job.tests.on(job.tree, "before the attack").seconds)
    return job.tests.on(job.code.edit(job.tree, files), label, repeat, seconds)


def _owner(job: Job, case: Case, files: dict[str, TreeEntry]) -> str | None:
    """The file of a failed test. Not every runner says, so its traceback or else its name has to."""
    places = [f"/{place}/" for place in case.places.split()]
    named = [
        path
        for path in files
        if any(
            place.endswith(f"/{path}/") or f"/{os.path.splitext(path)[0]}/" in place
            for place in places
        )
    ]
    title = case.name.rpartition("::")[2].encode()
    named = named or [path for path, entry in files.items() if title in job.code.read(entry)]
    return named[0] if len(named) == 1 else None
