"""Finding a finding's quote, and what comes of one that is not there."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.review import quotes
from tests.chat.hosts import Chat, gated, let_go
from tests.review.replies import BUGGY, finding, reply
from tests.support import messages_api, responses_api
from tests.support.fake import Turn
from tests.workflows import sample

CODE = """\
def send(user, items):
    total = charge(
        user.card,
        amount=sum(items) // 2,
        note="it's paid",
    )
    ok = total > 0 and \\
        user.active
    log({'to': [user, admin], ...rest})
    return "合計を
    返す"
    why = (
        f"The card of {user} "
        "was refused"
    )
"""
MADE_UP = finding(evidence="return total / count", severity="critical")
ASKED_AGAIN = "are not in the files that they name"


@pytest.mark.parametrize(
    ("quote", "lines"),
    [
        ("amount = sum( items )//2", (4, 4)),
        ('charge(user.card, amount=sum(items) // 2, note="it\'s paid")', (2, 6)),
        ("note='it\\'s paid',)", (5, 6)),
        ("note=“it’s paid”", (5, 5)),
        ("total = charge(..., amount=sum(items) // 2, ...)", (2, 6)),
        ("total = charge(…)", (2, 4)),
        ("def send(user, items):\n    # ...\n    log(", (1, 9)),
        ("ok = total > 0 and user.active", (7, 8)),
        ("ok = total > 0 and \\", (7, 7)),
        ('log({\n  "to": [\n user,\n admin,\n ],\n ...rest,\n})', (9, 9)),
        ("total = charge(\\n        user.card,", (2, 3)),
        ("合計を返す", (10, 11)),
        ('why = f"The card of {user} was refused"', (12, 14)),
        ("amount=sum(items) / 2", None),
        ("charge(user.card amount", None),
        ("user.active ... total = charge", None),
        ("refund(...)", None),
        ("... ( ... )", None),
        ("...", None),
    ],
)
def test_a_quote_is_found_in_any_layout_and_other_code_is_not(quote, lines):
    for text in (CODE, CODE.replace("\n", "\r\n")):
        assert quotes.find_quote(text.encode(), quote, "+") == ([lines] if lines else [])


@given(
    st.lists(st.sampled_from(["name", "(", ")", "[", "]", "=", "+", "'s'", "é", "1", "<", ">"])),
    st.randoms(),
)
def test_no_layout_hides_a_quote(tokens, random):
    def laid_out():
        parts = ["start"]
        for token in tokens:
            parts += [random.choice(["", ","])] if token in ")]" else []
            parts += [
                random.choice([" ", "\n\t", "\r\n  "]),
                token.replace("'", random.choice("'\"")),
            ]
        return "".join(parts)

    text = laid_out()
    assert quotes.find_quote(f"\n{text}".encode(), laid_out(), "+") == [(2, 2 + text.count("\n"))]


@given(st.text(), st.text("a.…,\\'[]\n\ud800"))
def test_any_quote_can_be_looked_for(text, quote):
    assert all(first <= last for first, last in quotes.find_quote(text.encode(), quote, "+"))


def review(world, code, *args, **options):
    return world.ro("review", "--json", *args, **options).expect(code).json


def test_a_file_is_found_by_the_end_of_its_path(world):
    for path in ("src/stats/app.py", "a/twin.py", "b/twin.py", "src/myapp.py"):
        world.write(path, BUGGY)
    names = ("app.py", "stats\\app.py:2", "/srv/repo/src/stats/app.py", "twin.py", "pp.py")
    world.fake(
        "codex", Turn(reply(*(finding(f"Fault {at}", file=name) for at, name in enumerate(names))))
    )
    found = [(f["file"], f["verified"]) for f in review(world, 1)["findings"]]
    assert found == [("src/stats/app.py", True)] * 3 + [("twin.py", False), ("pp.py", False)]


def on_the_real_cli(world, host, *replies):
    world.write("app.py", BUGGY)
    if host == "codex":
        return world.codex(*(responses_api.Text(json.dumps(answer)) for answer in replies))
    return world.claude(*map(messages_api.structured, replies))


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_the_reviewer_is_asked_once_in_its_conversation_and_cannot_soften_it(world, host):
    api = on_the_real_cli(world, host, reply(MADE_UP), reply(finding(severity="low")))
    [found] = review(world, 1)["findings"]
    assert (found["severity"], found["evidence"]) == ("critical", finding()["evidence"])
    last = json.dumps(api.requests[-1].body)
    assert ASKED_AGAIN in last and last.count("# Round 1 of") == 1


@pytest.mark.slow
@pytest.mark.parametrize("host", ["codex", "claude"])
def test_a_later_ruling_can_bring_the_quote(world, host):
    ruled = reply(F1="open")
    ruled["earlier"][0] |= {"file": "app.py", "evidence": "sum(items) / len(items)"}
    api = on_the_real_cli(world, host, reply(MADE_UP), reply(MADE_UP), ruled)
    done = review(world, 3)
    assert (done["complete"], done["unverified"]) == (
        False,
        ["F1"],
    ) and "F1 could not be verified" in done["error"]
    done = review(world, 1)
    assert done["complete"] and [(f["id"], f["blocking"]) for f in done["findings"]] == [
        ("F1", True)
    ]
    assert "give a new quote with your ruling" in json.dumps(api.requests[-1].body)


@pytest.mark.parametrize(
    "second", [Turn(reply()), Turn("prose"), Turn(fail="limit")], ids=["silent", "prose", "limit"]
)
def test_a_grave_finding_without_its_quote_is_incomplete_until_it_is_settled(world, second):
    world.write("app.py", BUGGY)
    codex = world.fake("codex", Turn(reply(MADE_UP | {"severity": "high"})), second)
    assert "incomplete" in world.ro("review").expect(3).out
    review(world, 0, "--fail-on", "critical")
    world.ro("findings", "dismiss", "F1", "there is no such code").expect()
    assert review(world, 0)["outcome"] == "clean" and len(codex.calls) == 2


def test_a_mild_wording_of_the_same_defect_does_not_hide_a_grave_one(world):
    world.write("app.py", BUGGY)
    world.fake("codex", Turn(reply(MADE_UP)))
    world.fake("claude", Turn(reply(finding(severity="low"))))
    assert review(world, 3, "--provider", "codex,claude")["unverified"] == ["F1"]


def test_a_plan_with_such_a_finding_is_incomplete(world):
    world.fake("codex", Turn(reply(MADE_UP)))
    world.ro("plan", "review", "-", input="Add mean().\n").expect(3)
    assert "F1 could not be verified" in world.ro("plan", "approve").expect().out


def test_so_is_a_workflow(world):
    sample.python_project(world)
    grave = Turn(reply(sample.finding("return floor(n)", severity="critical")))
    sample.both(
        world, sample.step("plan"), sample.step("build", {"calc.py": sample.FLOORED}), grave
    )
    done = world.ro("pipeline", sample.TASK, *sample.SCRIPT, "--yes").expect(3)
    assert done.out.startswith("# pipeline: incomplete") and "F1 could not be verified" in done.out


@pytest.mark.slow
def test_the_gate_lets_go_and_says_so(world):
    gated(world, Turn(reply(MADE_UP | {"file": "nowhere.py"})), Turn(reply()))
    chat = Chat(world).say()
    for content in (BUGGY, f"{BUGGY}# more\n"):
        told = let_go(chat.edit(content=content).stop())
        assert (
            "incomplete: F1 could not be verified" in told and "F1 [critical, unverified]" in told
        )
    assert "apart from this turn: F1" in let_go(chat.say().edit("other.py", "x = 1\n").stop())


ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0"}


def test_accents_in_an_ascii_locale(world):
    on_plan = finding("Où?", "Add the café table", file="PLAN-UNDER-REVIEW.md")
    codex = world.fake("codex", Turn(reply(on_plan)), Turn(reply(finding("Zéro", file="café.py"))))
    world.ro("plan", "review", world.write("plán.md", "Add the café table.\n"), env=ASCII).expect(1)
    world.write("café.py", BUGGY)
    for form in ("text", "markdown", "sarif"):
        world.ro("review", "café.py", "la durée", "--format", form, env=ASCII).expect(1)
    assert (
        "+Add the café table." in codex.calls[0]["prompt"]
        and "la durée" in codex.calls[1]["prompt"]
    )
    done = world.ro("findings", "dismiss", "F2", "déjà vu", "--json", env=ASCII).expect().json
    assert done["decisions"][0]["reason"] == "déjà vu"


def test_the_gate_in_an_ascii_locale(world):
    gated(world, Turn(reply(finding("Zéro", file="été/café.py"))))
    chat = Chat(world, env=ASCII, cwd=world.write("été/a.txt", "").parent).say("Écris-le.")
    assert "été/café.py" in chat.edit("été/café.py").stop()["reason"]
