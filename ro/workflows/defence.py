"""The builder's tries at one round's confirmed attacks, and the rulings on those it disputes."""

from typing import NamedTuple

from ro.runs import json_answers, verify_loop
from ro.testing.comparison import SuiteVerdict
from ro.testing.purposes import SuitePurpose
from ro.workflows import agents, judging, new_tests
from ro.workflows.agents import Assignment
from ro.workflows.attacks import AttackFiles
from ro.workflows.code_spans import quote_names
from ro.workflows.context import HaltWorkflow, WorkflowContext
from ro.workflows.result import Attack
from ro.workflows.state import NewTests


class AttackRuling(NamedTuple):
    id: str
    reason: str
    test_is_wrong: bool


class AttackRulings(NamedTuple):
    rulings: list[AttackRuling]


class Defence:
    """The builder may dispute attacks once."""

    def __init__(
        self, context: WorkflowContext, round_number: int, groups: list[AttackFiles]
    ) -> None:
        self._context = context
        self._round = round_number
        self._groups = groups
        self._may_dispute = True

    def run(self, max_tries: int) -> int:
        """Return how many tries it took, or halt the workflow if they were not enough."""
        self._remove_tests("flaky", "invalid")
        end = verify_loop.check_and_repair(
            self._check, lambda verdict: bool(verdict.new), self._defend, max_tries
        )
        if not end.last_check.new:
            return end.repairs
        open_ids = ", ".join(attack.id for attack in self._list("open"))
        if open_ids:
            raise HaltWorkflow(f"Attacks are not fixed: {open_ids}.")
        raise HaltWorkflow  # the defence broke other tests, which the report names

    def _list(self, *statuses: str, within: AttackFiles | None = None) -> list[Attack]:
        groups = [within] if within else self._groups
        latest = [self._context.log.attacks[each.id] for group in groups for each in group.attacks]
        return [attack for attack in latest if attack.status in statuses]

    def _check(self, tries: int) -> SuiteVerdict:
        """Test the work, and mark each attack as open or fixed."""
        context = self._context
        label = f"after defence {self._round}.{tries}" if tries else f"with attacks {self._round}"
        purpose = SuitePurpose.CHECK if tries else SuitePurpose.ATTACK
        verdict = judging.judge_tree(context, context.work.tree, label, purpose=purpose)
        for attack in self._list("open", "fixed"):
            is_fixed = (
                verdict.results.select_passed(attack.tests) and attack.tests[0] not in verdict.new
            )
            context.log.put_attack(attack._replace(status="fixed" if is_fixed else "open"))
        return verdict

    def _defend(self, number: int, verdict: SuiteVerdict) -> bool:
        context = self._context
        standing = self._list("open")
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
            self._remove_tests("withdrawn")
        return True  # a defence that changes nothing still gets its other tries

    def _settle_disputes(
        self, defender: str, disputed: list[Attack], disputes: dict[str, str]
    ) -> None:
        """Get a ruling on each. The defender's word withdraws nothing, and neither does silence."""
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
            status = "withdrawn" if ruling.test_is_wrong else attack.status
            context.log.put_attack(
                attack._replace(status=status, dispute=disputes[attack.id], reason=ruling.reason)
            )

    def _remove_tests(self, *statuses: str) -> None:
        """Take such attacks out of the work, and leave the others in their files."""
        work = self._context.work
        for group in self._groups:
            unwanted = self._list(*statuses, within=group)
            if not unwanted:
                continue
            standing = self._list("open", "fixed", within=group)
            if standing or group.new.registration:
                self._have_tests_removed(group, unwanted)
            else:
                tests = [test for attack in group.attacks for test in attack.tests]
                work.withdraw_tests(dict.fromkeys(group.new.files), tests)
        for attack in self._list("open", "fixed"):
            work.required.update(attack.tests)

    def _have_tests_removed(self, group: AttackFiles, unwanted: list[Attack]) -> None:
        """Ask the attacker to cut some tests from its files, and check that they are gone."""
        context = self._context
        step = f"removal of {', '.join(attack.id for attack in unwanted)}"
        values = {"attacks": unwanted, "files": sorted(group.new.edits)}
        assignment = Assignment("withdraw", "attacker", [unwanted[0].provider], values)
        written = agents.write_tests(context, step, assignment, context.work.tree)
        edits = context.trees.edits_between(context.work.tree, written.tree)
        tests = [test for attack in unwanted for test in attack.tests]
        context.work.withdraw_tests(
            {path: entry for path, entry in edits.items() if path in group.new.edits}, tests
        )
        left = {
            path: entry for path, entry in context.work.frozen.items() if path in group.new.files
        }
        if not left:
            return
        label = f"after the {step}"
        results = new_tests.run_on_work(context, NewTests(left), label, SuitePurpose.ATTACK)
        if not results.names.isdisjoint(tests):
            raise HaltWorkflow(
                f"Attacks that do not count are still in {quote_names(left)}: {quote_names(tests)}."
            )
