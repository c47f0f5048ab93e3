"""The step `stress`: attackers add tests, and those that really fail are fixed or disputed."""

from functools import partial

from ro.config.setting_types import Setting, whole_number
from ro.errors import RoError
from ro.git import trees
from ro.workflows import agents, attacks, judging, new_tests, parallel
from ro.workflows.agents import Assignment
from ro.workflows.attacks import AttackFiles
from ro.workflows.code_spans import quote_names
from ro.workflows.context import WorkflowContext
from ro.workflows.defence import Defence
from ro.workflows.options import FOCUS, FlowOptions
from ro.workflows.step_kind import StepKind, StepOutline, UseOfTests

ROUNDS = Setting("rounds", 7, whole_number(0, 50), "The most rounds of attack.")
ATTACKERS = Setting("attackers", 1, whole_number(1, 8), "How many attack, side by side.")

CLEAN_ROUNDS = 3  # in a row, which end the step
DEFENCES_PER_ROUND = 3
ANGLES = ("boundaries", "state", "types", "data", "security", "resources", "concurrency", "timing")
ANGLES_PER_ATTACKER = 3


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
    for _ in range(options[ROUNDS]):
        if clean_rounds == CLEAN_ROUNDS or not defences_left:
            break
        number = context.log.begin_attack_round()
        judging.test_before_new_tests(context, f"before attack {number}")
        tried = _run_attackers(context, options, number, targets)
        confirmed = attacks.admit_attacks(context, number, tried)
        if confirmed:
            clean_rounds = 0
            defence = Defence(context, number, confirmed)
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
    if not options[ROUNDS] or any(attack.status != "invalid" for attack in log.attacks.values()):
        return
    if not log.attacks:
        log.mark_incomplete("No attack was written, so the code was not stressed.")
    elif all(attack.message == new_tests.NOT_RUN for attack in log.attacks.values()):
        log.mark_incomplete(
            f"`{context.tests.command}` ran none of the attacks. "
            "Give a --verify that finds new tests."
        )
    else:
        log.mark_incomplete("None of the attacks could be run, so the code was not stressed.")


def _run_attackers(
    context: WorkflowContext, options: FlowOptions, number: int, targets: list[str]
) -> list[AttackFiles]:
    """Have one round's attackers write their tests, and try those."""
    earlier = list(context.log.attacks.values())
    patch = context.trees.patch_for_prompt(context.work.tests_tree, context.work.tree)
    providers = context.providers_for("attacker", context.work.first_author)

    def attack(step: str, turn: int) -> list[AttackFiles]:
        values = {
            "targets": targets,
            "focus": options[FOCUS],
            "angles": _pick_angles(turn),
            "mark": f"attack_{context.start.run_id[:4]}_{turn + 1}",
            "earlier": earlier,
            "spec": context.work.spec,
            "patch": patch,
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


STEP = StepKind(outline, run, [ROUNDS, ATTACKERS, FOCUS])
