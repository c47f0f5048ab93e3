"""The step `stress`: attackers add tests, and those that really fail are fixed or disputed."""

from functools import partial
from typing import NamedTuple

from ro.config.setting_types import Setting, whole_number
from ro.errors import RoError
from ro.git import trees
from ro.runs import json_answers, verify_loop
from ro.testing.comparison import SuiteVerdict
from ro.workflows import agents, attacks, parallel
from ro.workflows.agents import Assignment
from ro.workflows.attacks import TriedAttack
from ro.workflows.code_spans import quote_names
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.options import FOCUS, FlowOptions
from ro.workflows.result import Attack
from ro.workflows.step_kind import StepKind, StepOutline, UseOfTests

ROUNDS = Setting("rounds", 7, whole_number(0, 50), "The most rounds of attack.")
ATTACKERS = Setting("attackers", 1, whole_number(1, 8), "How many attack, side by side.")

CLEAN_ROUNDS = 3  # in a row, which end the step
DEFENCES_PER_ROUND = 3
ANGLES = ("boundaries", "state", "types", "data", "security", "resources", "concurrency", "timing")
ANGLES_PER_ATTACKER = 3


class AttackRuling(NamedTuple):
    id: str
    reason: str
    test_is_wrong: bool


class AttackRulings(NamedTuple):
    rulings: list[AttackRuling]


def outline(options: FlowOptions) -> StepOutline:
    attackers = ["attacker"] * options[ATTACKERS]
    calls_per_round = len(attackers) + 1  # with one ruling on disputes
    most_calls = options[ROUNDS] * calls_per_round + _count_defences(options)
    who = [*attackers, "builder", "reviewer"]
    return StepOutline(who, most_calls, writes=True, tests=UseOfTests.NEEDED)


def run(context: WorkflowContext, options: FlowOptions) -> None:
    """Attack and defend in rounds, until several in a row find no fault."""
    targets = _list_targets(context)
    clean_rounds = 0
    defences_left = _count_defences(options)
    for number in range(1, options[ROUNDS] + 1):
        if clean_rounds == CLEAN_ROUNDS or not defences_left:
            break
        context.test_before_new_tests(f"before attack {number}")
        tried = _run_attackers(context, options, number, targets)
        confirmed_ids = attacks.admit_attacks(context, number, tried)
        if confirmed_ids:
            clean_rounds = 0
            defence = _Defence(context, number, confirmed_ids)
            defences_left -= defence.run(min(DEFENCES_PER_ROUND, defences_left))
        else:
            clean_rounds += 1
    _report_if_untested(context, options)


def _count_defences(options: FlowOptions) -> int:
    """Allow one for each round, and enough to spare that any round can have all its tries."""
    if not options[ROUNDS]:
        return 0
    return options[ROUNDS] + DEFENCES_PER_ROUND - 1


def _list_targets(context: WorkflowContext) -> list[str]:
    """Return the paths that the user named, or else the files of the work so far."""
    work = context.work
    named = list(context.request.paths)
    if not named:
        changed = context.trees.changed_paths(context.start.tree, work.tree)
        return [path for path in changed if path not in work.frozen]
    files = context.trees.list_entries(work.tree)
    present = {".", *files, *trees.all_parents(files)}
    absent = [path for path in named if path not in present]
    if absent:
        raise RoError(
            f"{quote_names(absent)} is empty or ignored by git, so the copies do not hold it."
        )
    return named


def _report_if_untested(context: WorkflowContext, options: FlowOptions) -> None:
    log = context.log
    if not log.attacks:
        if options[ROUNDS]:
            log.note("No usable attack was written, so this says nothing about the code.")
    elif all(attack.message == attacks.NOT_RUN for attack in log.attacks.values()):
        log.mark_incomplete(
            f"`{context.tests.command}` ran none of the attacks. "
            "Give a --verify that finds new tests."
        )
    elif all(attack.status == "invalid" for attack in log.attacks.values()):
        log.mark_incomplete("None of the attacks could be run, so the code was not stressed.")


def _run_attackers(
    context: WorkflowContext, options: FlowOptions, number: int, targets: list[str]
) -> list[TriedAttack]:
    """Have one round's attackers write their tests, and try those."""
    earlier_tests = [test for attack in context.log.attacks.values() for test in attack.tests]
    providers = context.providers_for("attacker", context.work.first_author)

    def attack(step: str, turn: int) -> list[TriedAttack]:
        values = {
            "targets": targets,
            "focus": options[FOCUS],
            "angles": _pick_angles(turn),
            "mark": f"attack_{context.start.run_id[:4]}_{turn + 1}",
            "earlier": earlier_tests,
        }
        assignment = Assignment("attack", "attacker", providers, values, is_timed=True)
        written = agents.write_tests(context, step, assignment, context.work.tree)
        return attacks.try_attacks(context, step, written)

    earlier_turns = (number - 1) * options[ATTACKERS]
    jobs = {}
    for index in range(options[ATTACKERS]):
        step = f"attack {number}.{index + 1}"
        jobs[step] = partial(attack, step, earlier_turns + index)
    by_attacker = parallel.run_workers(context, jobs)
    return [tried for several in by_attacker.values() for tried in several]


def _pick_angles(turn: int) -> list[str]:
    """Deal out the angles, so that each attacker begins where the one before left off."""
    first = ANGLES_PER_ATTACKER * turn
    return [ANGLES[index % len(ANGLES)] for index in range(first, first + ANGLES_PER_ATTACKER)]


class _Defence:
    """The builder's tries at one round's confirmed attacks. It may dispute them once."""

    def __init__(self, context: WorkflowContext, round_number: int, attack_ids: list[str]) -> None:
        self._context = context
        self._round = round_number
        self._attack_ids = attack_ids
        self._may_dispute = True

    def run(self, max_tries: int) -> int:
        """Return how many tries it took, or halt the workflow if they were not enough."""
        end = verify_loop.check_and_repair(
            self._check, lambda verdict: bool(verdict.new), self._defend, max_tries
        )
        if not end.last_check.new:
            return end.repairs
        open_ids = ", ".join(attack.id for attack in self._list_open())
        if open_ids:
            raise HaltWorkflow(f"Attacks are not fixed: {open_ids}.")
        raise HaltWorkflow  # the defence broke other tests, which the report names

    def _list_attacks(self) -> list[Attack]:
        return [self._context.log.attacks[attack_id] for attack_id in self._attack_ids]

    def _list_open(self) -> list[Attack]:
        return [attack for attack in self._list_attacks() if attack.status == "open"]

    def _check(self, tries: int) -> SuiteVerdict:
        """Test the work, and mark each attack as open or fixed."""
        context = self._context
        label = f"after defence {self._round}.{tries}" if tries else f"with attacks {self._round}"
        verdict = context.judge_tree(context.work.tree, label)
        for attack in self._list_attacks():
            if attack.status != "withdrawn":
                status = "fixed" if set(attack.tests).isdisjoint(verdict.new) else "open"
                context.log.put_attack(attack._replace(status=status))
        return verdict

    def _defend(self, number: int, verdict: SuiteVerdict) -> bool:
        context = self._context
        standing = self._list_open()
        values = {"verdict": verdict, "attacks": standing, "may_dispute": self._may_dispute}
        assignment = Assignment("defend", "builder", context.providers_for_repair(), values)
        step = f"defence {self._round}.{number}"
        defence = agents.build(context, step, assignment, context.work.tree)
        agents.adopt_work(context, defence)
        disputes = agents.find_disputes(defence.answer, [attack.id for attack in standing])
        if disputes and self._may_dispute:
            self._may_dispute = False
            disputed = [attack for attack in standing if attack.id in disputes]
            self._settle_disputes(defence.provider, disputed, disputes)
        return True  # a defence that changes nothing still gets its other tries

    def _settle_disputes(
        self, defender: str, disputed: list[Attack], disputes: dict[str, str]
    ) -> None:
        """Get a ruling. The defender's word withdraws nothing, and neither does silence."""
        context = self._context
        ruling_schema = json_answers.object_schema(
            id={"type": "string", "enum": [attack.id for attack in disputed]},
            reason={"type": "string"},
            test_is_wrong={"type": "boolean"},
        )
        schema = json_answers.object_schema(rulings={"type": "array", "items": ruling_schema})
        providers = context.providers_for("reviewer", defender)
        values = {"attacks": disputed, "reasons": disputes}
        assignment = Assignment("dispute", "judge", providers, values, effort="high")
        step = f"ruling {self._round}"
        answer = agents.ask_for_record(context, step, assignment, schema, AttackRulings)

        rulings = {ruling.id: ruling for ruling in answer.rulings}
        for attack in disputed:
            ruling = rulings.get(attack.id, AttackRuling(attack.id, "", test_is_wrong=False))
            ruled = attack._replace(dispute=disputes[attack.id], reason=ruling.reason)
            if ruling.test_is_wrong:
                ruled = ruled._replace(status="withdrawn")
                context.work.remove_frozen_tests(attack.files, attack.tests)
            context.log.put_attack(ruled)


STEP = StepKind(outline, run, [ROUNDS, ATTACKERS, FOCUS])
