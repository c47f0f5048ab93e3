"""A small project, and the turns of scripted agents that work on it."""

from pathlib import Path

from tests.review import replies
from tests.support.fake import Turn

BUILT_IN_FLOWS = [
    "pipeline",
    "auto-plan",
    "auto-ralph",
    "auto-validate",
    "team",
    "race",
    "blind-test",
    "stress",
    "forge",
]
CALC = "def add(a, b):\n    return a + b\n"
STUB = CALC + "\n\ndef half(n):\n    raise NotImplementedError\n"
RIGHT = CALC + "\n\ndef half(n):\n    return n / 2\n"
FLOORED = CALC + "\n\ndef half(n):\n    return n // 2\n"
WRONG = CALC + "\n\ndef half(n):\n    return n\n"
BROKEN = RIGHT.replace("a + b", "a - b")
TEST_ADD = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
TASK = "add half(n) to calc"
PYTEST = ("--verify", "pytest -q")
# Quicker, for tests that need no single results.
SCRIPT = ("--verify", "python -S -c 'import calc; assert calc.add(1, 2) == 3'")
REVIEW = "As the reviewer"


def check(name, condition):
    return f"import calc\n\n\ndef test_{name}():\n    assert {condition}\n"


TEST_EVEN, TEST_ODD = check("even", "calc.half(4) == 2"), check("odd", "calc.half(3) == 1.5")


def python_project(world, files=None):
    world.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    config = '[project]\nname = "calc"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
    world.commit(
        {"calc.py": CALC, "tests/test_add.py": TEST_ADD, "pyproject.toml": config, **(files or {})}
    )


def step(name, write=None, answer="done", **options):
    return Turn(answer, f"# Your step: {name}", write or {}, **options)


def finding(evidence, title="half is wrong", line=6, **fields):
    return replies.finding(
        title, evidence, **{"file": "calc.py", "line_start": line, "line_end": line} | fields
    )


def review(*findings, **earlier):
    return Turn(replies.reply(*findings, **earlier), REVIEW)


def ruling(is_called_for, reason="Because.", refused=()):
    answer = {"reason": reason, "all_called_for": is_called_for, "not_called_for": list(refused)}
    return step("rule on changed tests", answer=answer)


def calls(fake, name):
    return [
        call
        for call in fake.calls
        if (REVIEW if name == "review" else f"# Your step: {name}") in call["prompt"]
    ]


def forge_turns():
    """For either provider: the build floors, an attack finds that, and the defence mends it."""
    return [
        step("plan", answer="PLAN-MARK: divide"),
        step("spec", {"calc.py": STUB}, "SPEC-MARK: half(n) is half of n"),
        step("write tests", {"tests/test_even.py": TEST_EVEN}),
        step("build", {"calc.py": FLOORED}),
        step("attack", {"tests/test_odd.py": TEST_ODD}),
        step("defend", {"calc.py": RIGHT}),
        review(),
    ]


def split(*parts):
    """Each part is its worker, then the numbers of the parts that it needs."""
    fields = [
        {
            "number": number,
            "title": f"title {number}",
            "instructions": "Do it.",
            "worker": worker,
            "after": after,
        }
        for number, (worker, *after) in enumerate(parts, 1)
    ]
    return step("split", answer={"parts": fields})


def copies_left(world):
    return list(world.state_dir.glob("copies/*"))


def both(world, *turns):
    """Codex and Claude, with the same script."""
    return world.fake("codex", *turns), world.fake("claude", *turns)


def kept(run, name="result"):
    """The text of one of a run's patches."""
    return next(
        Path(patch["file"]).read_text() for patch in run["patches"] if patch["name"] == name
    )


def meet(world, name):
    """A command that ends only once two agents have begun it."""
    folder = world.base / name
    wait = f"until [ $(ls {folder} | wc -l) -ge 2 ]; do sleep 0.05; done"
    return f"mkdir -p {folder}; touch {folder}/$$; {wait}"


def paired_review(world):
    return Turn(replies.reply(), REVIEW, shell=meet(world, "reviews"))
