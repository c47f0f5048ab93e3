"""Attackers add tests; those that really fail are fixed or disputed."""

from functools import partial

from ro.config.setting_types import Setting, whole_number
from ro.errors import RoError
from ro.git import trees
from ro.runs import json_answers
from ro.testing import verdict
from ro.workflows import agents, attacks, staff
from ro.workflows.agents import Brief, Work
from ro.workflows.attacks import Attack
from ro.workflows.job import Halt, Job
from ro.workflows.options import FOCUS, Options
from ro.workflows.steps import Outline

ROUNDS = Setting("rounds", 7, whole_number(0, 50), "The most rounds of attack.")
ATTACKERS = Setting("attackers", 1, whole_number(1, 8), "How many attack, side by side.")
OPTIONS = (ROUNDS, ATTACKERS, FOCUS)

CLEAN_ROUNDS = 3  # in a row, which end the step
TRIES = 3  # at one round's attacks
ANGLES = ("boundaries", "state", "types", "data", "security", "resources", "concurrency", "timing")


def outline(options: Options) -> Outline:
    rounds, attackers = options[ROUNDS], options[ATTACKERS]
    calls = rounds * (attackers + 1) + _defences(options)  # one ruling on disputes for each round
    return Outline(
        (*("attacker",) * attackers, "builder", "reviewer"), calls, writes=True, tests="needed"
    )


def run(job: Job, options: Options) -> None:
    targets = job.paths or [
        path for path in job.code.changed(job.start, job.tree) if path not in job.frozen
    ]
    present = {
        ".",
        *(place for path in job.code.entries(job.tree) for place in (path, *trees.parents(path))),
    }
    if absent := [path for path in job.paths if path not in present]:
        raise RoError(
            f"{verdict.named(absent)} is empty or ignored by git, so the copies do not hold it."
        )
    clean, defences = 0, _defences(options)
    for number in range(1, options[ROUNDS] + 1):
        if clean == CLEAN_ROUNDS or not defences:
            break
        verdict.require_telling(job, job.tests.on(job.tree, f"before attack {number}"))
        confirmed = _attack(job, options, number, targets)
        clean = 0 if confirmed else clean + 1
        if confirmed:
            defences -= _defend(job, number, confirmed, min(TRIES, defences))
    if job.attacks and all(attack.message == attacks.NOT_RUN for attack in job.attacks):
        job.unchecked.append(
            f"`{job.tests.command}` ran none of the attacks. Give a --verify that finds new tests."
        )
    elif job.attacks and all(attack.status == "invalid" for attack in job.attacks):
        job.unchecked.append("None of the attacks could be run, so the code was not stressed.")
    elif options[ROUNDS] and not job.attacks:
        job.note("No usable attack was written, so this says nothing about the code.")


def _defences(options: Options) -> int:
    """One for each round, and enough to spare that any round can have all its tries."""
    return options[ROUNDS] and options[ROUNDS] + TRIES - 1


def _attack(job: Job, options: Options, number: int, targets: list[str]) -> list[Attack]:
    def attack(name: str, index: int) -> list[Attack]:
        turn = (number - 1) * options[ATTACKERS] + index
        values = {
            "targets": targets,
            "focus": options[FOCUS],
            "angles": [ANGLES[(3 * turn + offset) % len(ANGLES)] for offset in range(3)],
            "mark": f"attack_{job.first_run[:4]}_{turn + 1}",
            "earlier": [test for earlier in job.attacks for test in earlier.tests],
        }
        brief = Brief("attack", "attacker", staff.checker(job, "attacker"), values, timed=True)
        return attacks.tried(job, name, agents.write(job, name, brief, job.tree))

    names = [f"attack {number}.{index + 1}" for index in range(options[ATTACKERS])]
    found = agents.side_by_side(
        job, {name: partial(attack, name, index) for index, name in enumerate(names)}
    )
    return attacks.admit(job, number, [one for several in found.values() for one in several])


def _defend(job: Job, number: int, confirmed: list[Attack], tries: int) -> int:
    """Returns how many tries it took."""
    has_ruled = False
    for done in range(tries + 1):
        found = verdict.of(
            job, job.tree, f"after defence {number}.{done}" if done else f"with attacks {number}"
        )
        standing = attacks.standing(confirmed, found)
        if not found.new:
            return done
        if done == tries:
            break
        values = {"verdict": found, "attacks": standing, "may_dispute": not has_ruled}
        name = f"defence {number}.{done + 1}"
        work = agents.build(
            job, name, Brief("defend", "builder", staff.builder(job), values), job.tree
        )
        agents.adopt(job, work)
        if not has_ruled and (
            disputed := agents.disputes(work, [attack.id for attack in standing])
        ):
            has_ruled = True
            _rule(
                job,
                number,
                work,
                [attack for attack in standing if attack.id in disputed],
                disputed,
            )
    raise (
        Halt(f"Attacks are not fixed: {', '.join(a.id for a in standing)}.") if standing else Halt()
    )


def _rule(
    job: Job, number: int, defence: Work, disputed: list[Attack], reasons: dict[str, str]
) -> None:
    """The defender's word withdraws nothing. Neither does silence in the ruling."""
    ids = {"type": "string", "enum": [attack.id for attack in disputed]}
    ruling = json_answers.object_schema(
        id=ids, reason={"type": "string"}, test_is_wrong={"type": "boolean"}
    )
    schema = json_answers.object_schema(rulings={"type": "array", "items": ruling})
    provider = staff.chosen(job.config, "reviewer") or staff.other(defence.provider)
    brief = Brief(
        "dispute", "judge", provider, {"attacks": disputed, "reasons": reasons}, effort="high"
    )
    answer = agents.decide(job, f"ruling {number}", brief, schema)
    rulings = {ruling["id"]: ruling for ruling in answer["rulings"]}
    for attack in disputed:
        attack.dispute = reasons[attack.id]
        if ruling := rulings.get(attack.id, {}):
            attack.reason = ruling["reason"]
        if ruling.get("test_is_wrong"):
            attacks.withdraw(job, attack)
