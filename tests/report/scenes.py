"""Real runs of each kind, by scripted providers. Each returns the arguments of `ro report`."""

from tests.review.replies import finding, reply
from tests.support.fake import Turn
from tests.switching.transcripts import ClaudeChat
from tests.workflows import sample

CART = '''"""The shopping cart."""

from decimal import Decimal


def total(items, discount=0):
    subtotal = sum(item.price * item.count for item in items)
    return subtotal - discount


def average(items):
    return total(items) / len(items)


def find(db, name):
    return db.run("select * from items where name = '" + name + "'")
'''
ROUNDED = CART.replace(
    "subtotal - discount", 'max(subtotal - discount, 0).quantize(Decimal("0.01"))'
)
ANSWER = """## What changed

`total` now rounds to whole cents and **never goes below zero**.
See [the decimal module](https://example.invalid/decimal).

- A discount larger than the cart gives `0.00`
- `shop/__init__.py` exports it

```python
>>> total([Item(price=Decimal("0.335"), count=3)])
Decimal('1.00')
```

| Cart | Before | After |
|---|--:|--:|
| 3 × 0.335 | 1.005 | 1.00 |
| 5.00, less 8.00 | -3.00 | 0.00 |
"""
EMPTY = finding(
    "The average of an empty cart divides by zero",
    "return total(items) / len(items)",
    file="cart.py",
    severity="medium",
    body=(
        "`average([])` raises `ZeroDivisionError`, "
        "and the cart page calls it before anything is added."
    ),
    recommendation="Return zero when there are no items.",
)
INJECTION = finding(
    "The name is pasted into the query",
    'name = \'" + name + "\'")',
    file="cart.py",
    severity="critical",
    body=(
        "`name` comes from the search box. A quote in it ends the string, and the rest runs as SQL."
    ),
    recommendation="Pass it as a parameter: `db.run(query, name)`.",
)
NEGATIVE = finding(
    "A discount can make the total negative", "return subtotal - discount", file="cart.py"
)


def task(world):
    world.commit({"cart.py": CART, "NOTES.txt": "one\ntwo\n", ".env": "MODE=old\n"})
    world.fake("codex", Turn(fail="limit"))
    written = {
        "cart.py": ROUNDED,
        "tests/test_cart.py": sample.check("cents", "True"),
        ".env": "MODE=new\n",
    }
    world.fake("claude", Turn(ANSWER, write=written, shell="mv NOTES.txt NOTES.md", sleep=0.3))
    world.ro("Round the cart's total to whole cents", "--verify", "echo 4 passed").expect()
    return []


def review(world):
    world.commit({"README.md": "hello\n"})
    world.write("cart.py", CART)
    summary = "The total is right now. The search is still open to injection."
    world.fake(
        "codex",
        Turn(reply(NEGATIVE, INJECTION)),
        Turn(reply(EMPTY, summary=summary, F1="fixed", F2="open")),
    )
    world.ro("review").expect(1)
    world.write("cart.py", ROUNDED)
    world.write("uv.lock", "version = 1\n")
    world.ro("review").expect(1)
    return []


def plan(world):
    world.commit({"cart.py": CART})
    found = finding(
        "Old orders cannot be read back", "Drop the float column", file="PLAN-UNDER-REVIEW.md"
    )
    world.fake("codex", Turn(reply(found)))
    world.ro(
        "plan",
        "review",
        "-",
        input="# Prices in cents\n\n1. Add a column\n2. Drop the float column\n",
    ).expect(1)
    return []


def consult(world):
    world.commit({"cart.py": CART})
    world.fake("codex", Turn('{"use": "Decimal", "because": ["floats drift", "cents are exact"]}'))
    world.fake(
        "claude", Turn("Use whole cents.\nIntegers cannot drift, and every database has them.")
    )
    world.ro(
        "consult",
        "Floats or decimals for prices?",
        "--provider",
        "codex,claude",
        "--path",
        "cart.py",
    ).expect()
    return []


def race(world):
    sample.python_project(world)
    for name, code, test in (
        ("claude", sample.FLOORED, sample.TEST_EVEN),
        ("codex", sample.RIGHT, sample.TEST_ODD),
    ):
        built = sample.step(
            "build", {"calc.py": code, "tests/test_half.py": test}, "Added `half`, with a test."
        )
        world.fake(name, built, sample.review())
    world.ro("race", sample.TASK, *sample.PYTEST).expect()
    return []


def forge(world):
    sample.python_project(world)
    for name in ("claude", "codex"):
        world.fake(name, *sample.forge_turns())
    world.ro("forge", sample.TASK, *sample.PYTEST, "--yes").expect()
    return []


def proved(world, *options):
    sample.python_project(world)
    world.write("calc.py", sample.FLOORED)
    floors = sample.finding("return n // 2", "half drops the remainder")
    world.fake("codex", sample.review(floors), sample.review())
    world.fake(
        "claude",
        Turn(when="DISPUTE F1: <evidence>", write={"tests/test_proof.py": sample.TEST_ODD}),
        Turn(write={"calc.py": sample.RIGHT}),
    )
    world.ro("review", "--prove", *options, *sample.PYTEST).expect(0 if options else 1)
    return []


def fixed(world):
    return proved(world, "--fix")


def changed_test(world):
    """A task whose change to a test is allowed, and which is committed."""
    sample.python_project(world, {"AGENTS.md": ""})
    written = {"calc.py": sample.BROKEN, "tests/test_add.py": sample.TEST_ADD.replace("3", "-1")}
    world.fake("codex", Turn("Make add subtract", write=written))
    world.fake("claude", sample.ruling(True, "The task asks for subtraction."))
    world.ro("Make add subtract", *sample.PYTEST, "--commit").expect()
    return []


def switched(world):
    world.commit({"app.py": "", "AGENTS.md": ""})
    ClaudeChat(world).ask("Add a greeting").say("PRIVATE-CHAT")
    world.fake("claude")
    world.fake("codex", Turn("Added it.", write={"app.py": "print('hello')\n"}))
    world.ro("switch").expect()
    return []


def project(world):
    review(world)
    world.fake("codex", Turn(fail="quota"))
    world.ro("Explain the cart").expect(3)
    world.fake("claude", Turn(write={"README.md": "A cart.\n"}))
    world.ro("Say in the README what this is").expect()
    world.ro("undo", "--yes").expect()
    return ["--all"]


def hostile(world, server):
    """Markup in all that a user, a repository or a model can write.

    Yields the arguments for several pages.
    """
    markup = (
        f"</pre></title>\"'><script>fetch('{server}/script')</script>"
        f"<img src={server}/img onerror=alert(1)>"
    )
    answer = (
        f"# {markup}\n\n![image]({server}/image) [link]({server}/link) "
        "[run](javascript:alert(1))\n\n"
        f"<link rel=stylesheet href={server}/css>"
        f'<meta http-equiv=refresh content="0;{server}/refresh">\n\n'
        f"```{markup}\n{markup}\n```\n\n| {markup} |\n|-|\n| {'wide' * 200} |\n\n{'long' * 200}"
    )
    name = f"<img src=x onerror=alert(1)>{'name' * 40}.py"
    world.commit()
    world.fake("codex", Turn(answer, write={name: f"{markup}\n{'line' * 200}\n"}))
    world.ro(f"{markup}\n{answer}", "--verify", f"cat ./*.py # {markup}").expect()
    yield []
    found = finding(markup, markup, file=name, body=answer, recommendation=answer)
    world.fake(
        "claude",
        Turn(reply(found, finding("Other", markup[:-1] + "?", file=markup), summary=answer)),
    )
    world.ro("review", markup).expect(1)
    yield []
    yield ["--all"]
