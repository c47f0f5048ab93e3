"""The ledger, over several rounds."""

import json

import pytest

from tests.review.replies import BUGGY, MENDED, finding, reply
from tests.support import messages_api, responses_api
from tests.support.fake import Turn
from tests.support.world import wait_for

DEFECTS = {
    "Division by zero when the list is empty": (
        "mean = total / count",
        "mean = total / (count or 1)",
    ),
    "Query is open to SQL injection": ("db.run('select ' + name)", "db.run('select ?', name)"),
    "File handle leaks": ("data = open(path).read()", "data = path.read_text()"),
    "Last element is skipped": ("for i in range(n - 1): use(i)", "for i in range(n): use(i)"),
    "Password compared in variable time": (
        "ok = given == stored",
        "ok = compare_digest(given, stored)",
    ),
    "Errors are swallowed": ("except Exception: pass", "except KeyError: raise"),
}


def statuses(review):
    return {found["id"]: found["status"] for found in review["findings"]}


def review(world, code, *args):
    return world.ro("review", "--json", *args).expect(code).json


@pytest.fixture
def buggy(world):
    world.commit({"README.md": "hello\n"})
    world.write("app.py", BUGGY)


@pytest.mark.slow
@pytest.mark.parametrize("host", ["codex", "claude"])
def test_three_rounds_through_the_real_cli(world, host):
    six = [
        finding(title, wrong, line_start=99, line_end=99) for title, (wrong, _) in DEFECTS.items()
    ]
    broke = finding("The mean is now rounded down", "mean = total // (count or 1)")
    script = [
        reply(*six),
        reply(broke, F1="fixed", F2="fixed", F3="fixed", F4="fixed", F5="open", F6="open"),
        reply(
            six[1] | {"title": "SQL injection in the query again"},
            F5="fixed",
            F6="fixed",
            F7="fixed",
        ),
        reply(F2="fixed"),
    ]
    if host == "codex":
        api = world.codex(*(responses_api.Text(json.dumps(answer)) for answer in script))
    else:
        api = world.claude(*map(messages_api.structured, script))
    wrong, right = map(list, zip(*DEFECTS.values(), strict=True))

    def round_on(lines, code):
        world.write("app.py", "\n\n\n\n\n\n".join(lines))
        return review(world, code)

    first = round_on(wrong, 1)
    assert [found["line_start"] for found in first["findings"]] == [1, 7, 13, 19, 25, 31]
    second = round_on([broke["evidence"], *right[1:4], *wrong[4:]], 1)
    assert [name for name, status in statuses(second).items() if status == "open"] == [
        "F5",
        "F6",
        "F7",
    ]
    assert "Errors are swallowed" in json.dumps(api.requests[-1].body)
    third = round_on([right[0], wrong[1], *right[2:]], 1)
    assert [(f["id"], f["regression"]) for f in third["findings"] if f["blocking"]] == [
        ("F2", True)
    ]
    last = round_on(right, 0)
    assert (last["round"], last["outcome"], last["reviewers"]) == (4, "clean", [host])
    assert set(statuses(last).values()) == {"fixed"}


@pytest.mark.slow
def test_unchanged_input_costs_nothing_and_another_question_does(world, buggy):
    codex = world.fake("codex", Turn(reply(finding())))
    first, again = review(world, 1), review(world, 1)
    assert (again["round"], again["findings"], len(codex.calls)) == (1, first["findings"], 1)
    assert (
        review(world, 0, "--fail-on", "critical")["outcome"] == "findings" and len(codex.calls) == 1
    )
    world.git("switch", "-qc", "topic")
    world.commit()
    assert review(world, 1)["round"] == 1 and len(codex.calls) == 1
    assert statuses(review(world, 1, "--adversarial")) == {"F1": "open"}
    assert "+def mean" in codex.calls[1]["prompt"]
    fresh = review(world, 1, "--fresh")
    assert (fresh["round"], statuses(fresh)) == (1, {"F2": "open"}) and "F1" not in codex.calls[2][
        "prompt"
    ]


@pytest.mark.parametrize("meanwhile", ["grew", "committed", "branched", "renamed"])
def test_the_same_work_is_the_next_round(world, buggy, meanwhile):
    codex = world.fake("codex", Turn(reply(finding())), Turn(reply()))
    review(world, 1)
    world.write("other.py", "more = 1\n")
    if meanwhile == "branched":
        world.git("switch", "-qc", "topic")
    if meanwhile in ("committed", "branched"):
        world.commit()
    if meanwhile == "renamed":
        (world.project / "app.py").rename(world.project / "stats.py")
    second = review(world, 1)  # silence closes nothing
    assert (second["round"], statuses(second)) == (2, {"F1": "open"})
    assert second["findings"][0]["file"] == ("stats.py" if meanwhile == "renamed" else "app.py")
    prompt = codex.calls[1]["prompt"]
    assert "Division by zero" in prompt and "+more = 1" in prompt and "+def mean" not in prompt


def test_other_work_gets_none_of_the_findings(world, buggy):
    world.fake("codex", Turn(reply(finding())), Turn(reply()))
    world.git("switch", "-qc", "one")
    world.commit()
    review(world, 1)
    world.git("switch", "-qc", "two", "main")
    world.write("app.py", "unrelated = 1\n")
    assert (review(world, 0)["round"], world.ro("findings", "--json").json) == (1, [])
    (world.project / "app.py").unlink()
    world.git("switch", "-q", "one")
    assert statuses(review(world, 1)) == {"F1": "open"}


@pytest.mark.slow
def test_on_main_a_finding_follows_its_file_and_stays_listed(world, buggy):
    codex = world.fake("codex", Turn(reply(finding())), Turn(reply(F1="fixed")))
    review(world, 1)
    world.commit({"app.py": BUGGY + "x = 1\n"})
    world.write("other.py", "more = 1\n")
    assert statuses(review(world, 0)) == {"F1": "fixed"} and "+x = 1" in codex.calls[1]["prompt"]
    world.commit()
    world.fake("codex", Turn(reply(finding(file="next.py"))), Turn(reply()))
    world.write("next.py", BUGGY)
    review(world, 1)
    world.commit()
    world.write("unrelated.py", "y = 2\n")
    assert review(world, 0, "--uncommitted")["findings"] == []
    assert [found["id"] for found in world.ro("findings", "--json").json] == ["F2"]


@pytest.mark.slow
@pytest.mark.parametrize("between", [(), ("--uncommitted",)])
def test_no_stray_file_hides_a_finding_that_was_committed_to_main(world, buggy, between):
    codex = world.fake(
        "codex",
        Turn(reply(F1="fixed"), "max(1"),
        Turn(reply(finding()), "+def mean"),
        Turn(reply()),
    )
    review(world, 1)
    world.commit()
    notes = world.write("notes.txt", "todo\n")
    review(world, 0 if between else 1, *between)
    notes.unlink()
    assert statuses(review(world, 1)) == {"F1": "open"}
    world.write("notes.txt", "more\n")
    assert statuses(review(world, 1)) == {"F1": "open"}
    assert not any("+def mean" in call["prompt"] for call in codex.calls[1:])
    world.commit({"app.py": MENDED})
    assert statuses(review(world, 0)) == {"F1": "fixed"}


def test_starting_over_reads_the_code_of_the_findings_that_it_drops(world, buggy):
    codex = world.fake("codex", Turn(reply(finding())))
    review(world, 1)
    world.commit()
    world.write("notes.txt", "todo\n")
    assert (
        statuses(review(world, 1, "--fresh")) == {"F2": "open"}
        and "+def mean" in codex.calls[1]["prompt"]
    )


@pytest.mark.slow
def test_a_plain_review_answers_for_every_blocked_work_of_its_branch(world):
    world.commit({"README.md": "hello\n"})
    turns = [Turn(reply(finding(file=name)), f"+++ b/{name}") for name in ("a.py", "b.py")]
    world.fake("codex", *turns, Turn(reply()))
    world.commit({"a.py": BUGGY})
    world.commit({"c.py": ""})
    review(world, 1, "--commit", "HEAD~1")
    world.write("b.py", BUGGY)
    review(world, 1, "--uncommitted")
    world.commit()
    world.ro("findings", "dismiss", "F2", "fine").expect()
    assert statuses(review(world, 1))["F1"] == "open"


@pytest.mark.slow
def test_a_finding_that_does_not_block_or_was_put_back_holds_no_later_work(world, buggy):
    world.fake("codex", Turn(reply(finding(severity="low")), "+def mean"), Turn(reply()))
    review(world, 0)
    world.commit()
    world.write("notes.txt", "todo\n")
    assert review(world, 0)["findings"] == []
    assert statuses(review(world, 1, "--fail-on", "low")) == {"F1": "open"}
    (world.project / "notes.txt").unlink()
    world.git("reset", "-q", "--hard", "HEAD~1")
    assert review(world, 0, "--fail-on", "low")["round"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(("status", "code"), [("dismissed", 0), ("open", 1)])
def test_a_stacked_branch_pays_only_for_what_it_adds(world, buggy, status, code):
    codex = world.fake("codex", Turn(reply(finding()), "+def mean"), Turn(reply()))
    world.git("switch", "-qc", "one")
    world.commit()
    review(world, 1)
    if status == "dismissed":
        world.ro("findings", "dismiss", "F1", "fine").expect()
    world.git("switch", "-qc", "two")
    world.commit({"b.py": "added = 1\n"})
    [planned] = world.ro("review", "--dry-run", "--json").expect().json["calls"]
    assert statuses(review(world, code)) == {"F1": status}
    assert planned["files"] == ["b.py"] and codex.calls[1]["prompt"] == planned["prompt"].strip()
    for name in ("one", "two"):
        world.git("switch", "-q", name)
        assert len(world.ro("findings", "--json").json) == code
        assert statuses(review(world, code)) == {"F1": status}
    assert len(codex.calls) == 2


def test_a_fix_on_a_stacked_branch_does_not_clear_its_parent(world, buggy):
    world.fake("codex", Turn(reply(F1="fixed"), "max(1"), Turn(reply(finding())))
    world.git("switch", "-qc", "one")
    world.commit()
    review(world, 1)
    world.git("switch", "-qc", "two")
    world.commit({"app.py": MENDED})
    assert statuses(review(world, 0)) == {"F1": "fixed"}
    world.git("switch", "-q", "one")
    assert review(world, 1)["findings"][0]["blocking"]
    world.git("switch", "-q", "two")
    assert review(world, 0)["unchanged"]
    world.git("switch", "-qc", "three")
    assert review(world, 0)["unchanged"]


@pytest.mark.slow
def test_a_branch_has_the_same_findings_from_main_and_on_itself(world, buggy):
    codex = world.fake("codex", Turn(reply(finding())))
    world.git("switch", "-qc", "feat")
    world.commit()
    world.git("switch", "-q", "main")
    review(world, 1, "feat")
    assert review(world, 0)["round"] == 0
    world.git("switch", "-q", "feat")
    assert statuses(review(world, 1)) == {"F1": "open"}
    world.ro("findings", "dismiss", "F1", "fine").expect()
    world.git("switch", "-q", "main")
    assert statuses(review(world, 0, "feat")) == {"F1": "dismissed"} and len(codex.calls) == 1
    world.git("switch", "-q", "feat")
    assert statuses(review(world, 1, "--fresh")) == statuses(review(world, 1)) == {"F2": "open"}


@pytest.mark.slow
def test_a_dismissed_finding_stays_so_in_other_words_and_another_place(world, buggy):
    reworded = finding("An empty input makes mean() divide by zero", line_start=30, line_end=30)
    reworded["same_as"] = "F1"
    other = finding("Generators have no length, so this raises TypeError", severity="low")
    codex = world.fake(
        "codex", Turn(reply(finding())), Turn(reply()), Turn(reply()), Turn(reply(reworded, other))
    )
    review(world, 1)
    world.ro("findings", "dismiss", "f1", "callers reject it; will not fix").expect()
    for lines in (10, 20, 30):
        world.write("app.py", "import os\n" * lines + BUGGY)
        last = review(world, 0)
    assert (last["round"], statuses(last)) == (4, {"F1": "dismissed", "F2": "open"})
    assert "callers reject it; will not fix" in codex.calls[3]["prompt"]
    assert [found["id"] for found in world.ro("findings", "--json").json] == ["F2"]
    shown = world.ro("findings", "--all").out
    assert (
        "person: callers reject it" in shown
        and "1 high" not in shown
        and "1 open, 1 dismissed" in shown
    )


def test_a_dismissal_does_not_cover_the_same_mistake_elsewhere(world, buggy):
    second = finding(evidence="return sum(ages) / len(ages)")
    world.fake("codex", Turn(reply(finding())), Turn(reply(second)))
    review(world, 1)
    world.ro("findings", "dismiss", "F1", "never empty").expect()
    world.write("app.py", BUGGY + "\n" * 20 + "return sum(ages) / len(ages)\n")
    assert statuses(review(world, 1)) == {"F1": "dismissed", "F2": "open"}


@pytest.mark.slow
def test_an_agent_can_only_dispute_and_the_reviewer_decides(world, buggy):
    script = [reply(finding()), reply(F1="fixed"), reply(F1="open"), reply(F1="withdrawn")]
    codex = world.fake("codex", *map(Turn, script))
    review(world, 1)
    for verb in ("dismiss", "defer"):
        assert (
            "Only a person"
            in world.ro("findings", verb, "F1", "no", env={"RO_DEPTH": 1}).expect(2).err
        )
    for code, status in ((1, "disputed"), (1, "open"), (0, "withdrawn")):
        world.ro("findings", "dispute", "F1", "it is never empty", env={"RO_DEPTH": 1}).expect()
        assert statuses(review(world, code)) == {"F1": status}
        assert "it is never empty" in codex.calls[-1]["prompt"]


@pytest.mark.slow
def test_decisions_need_a_reason_and_record_who_made_them(world, buggy):
    codex = world.fake("codex", Turn(reply(finding())))
    review(world, 1)
    assert "Say why" in world.ro("findings", "defer", "F1").expect(2).err
    assert "no finding `F9`" in world.ro("findings", "defer", "F9", "x").expect(2).err
    deferred = world.ro(
        "findings", "defer", "F1", "later", "--json", env={"CODEX_THREAD_ID": "t"}
    ).json
    assert deferred["decisions"][0]["by"] == "chat:codex:t"
    assert review(world, 0)["outcome"] == "clean"
    world.ro("findings", "reopen", "F1").expect()
    assert review(world, 1)["outcome"] == "findings" and len(codex.calls) == 1


@pytest.mark.slow
def test_several_findings_are_decided_at_once_or_not_at_all(world):
    world.write("app.py", "".join(f"step_{number}()\n" for number in range(3)))
    world.fake("codex", Turn(reply(*(finding(f"Fault {n}", f"step_{n}()") for n in range(3)))))
    review(world, 1)

    def decided(*args):
        done = world.ro("findings", "--json", *args).expect().json
        listed = done if isinstance(done, list) else [done]
        return [
            (found["id"], found["status"], found["decisions"][-1]["reason"]) for found in listed
        ]

    assert "no finding `F9`" in world.ro("findings", "dismiss", "F1", "F9", "why").expect(2).err
    assert "Say why" in world.ro("findings", "dismiss", "F1", "F2").expect(2).err
    assert decided("dismiss", "F1", "f2", "why") == [
        ("F1", "dismissed", "why"),
        ("F2", "dismissed", "why"),
    ]
    assert "nothing to reopen" in world.ro("findings", "reopen", "F1", "F3").expect(2).err
    assert decided("reopen", "F1,F2") == [("F1", "open", ""), ("F2", "open", "")]
    assert decided("dispute", "1", "2", "no") == [
        ("F1", "disputed", "no"),
        ("F2", "disputed", "no"),
    ]
    assert decided("defer", "F1", "2", "callers") == [("F1", "deferred", "2 callers")]
    for args in (("F2", "why", "F3"), ("F2", "why not", "F3"), ("F2", "3", "why not")):
        assert "Put the ids first" in world.ro("findings", "dismiss", *args).expect(2).err
    assert decided("dismiss", "F2", "and", "F3", "why") == [
        ("F2", "dismissed", "why"),
        ("F3", "dismissed", "why"),
    ]
    assert decided("defer", "F2", "same", "as", "F3") == [("F2", "deferred", "same as F3")]
    assert decided("defer", "F2", "F3 covers it") == [("F2", "deferred", "F3 covers it")]


def test_going_back_to_code_that_was_faulty_is_not_clean(world, buggy):
    world.fake("codex", Turn(reply(finding())), Turn(reply(F1="fixed")), Turn(reply(finding())))
    review(world, 1)
    world.write("app.py", MENDED)
    review(world, 0, "another focus")
    world.write("app.py", BUGGY)
    assert review(world, 1)["findings"][0]["regression"]


def test_a_fix_that_is_taken_back_reopens_its_finding_whatever_the_reviewer_says(world, buggy):
    codex = world.fake("codex", Turn(reply(finding())), Turn(reply(F1="fixed")))
    review(world, 1)
    world.write("app.py", MENDED)
    review(world, 0)
    world.write("app.py", BUGGY)
    [planned] = world.ro("review", "--dry-run", "--json").expect().json["calls"]
    assert review(world, 1)["findings"][0]["regression"]
    assert codex.calls[2]["prompt"] == planned["prompt"].strip()


def test_a_failed_round_changes_no_status_and_only_its_gaps_are_sent_again(world):
    for name in "ab":
        world.write(f"{name}.py", f"part_{name} = 1\n" * 12_000)
    first = finding(file="a.py", evidence="part_a = 1", severity="low")
    turns = [
        Turn(reply(first), "+part_a"),
        Turn(when="+part_b", fail="context"),
        Turn(reply(), "+part_b"),
    ]
    codex = world.fake("codex", *turns)
    done = review(world, 3)
    assert [gap["file"] for gap in done["not_reviewed"]] == ["b.py"] and not done["complete"]
    resumed = world.ro("resume", "--json").expect().json
    assert resumed["complete"] and statuses(resumed) == {"F1": "open"} and len(codex.calls) == 3


@pytest.mark.slow
def test_many_at_once_cost_one_call_and_lose_no_decision(world):
    world.write("app.py", "".join(f"step_{number}()\n" for number in range(8)))
    codex = world.fake(
        "codex", Turn(reply(*(finding(f"Fault {n}", f"step_{n}()") for n in range(8))))
    )
    for commands, code in (
        ([["review"]] * 8, 1),
        ([["findings", "defer", n, "later"] for n in range(1, 9)], 0),
    ):
        children = [world.start("ro", *command) for command in commands]
        assert [(child.communicate(), child.returncode)[1] for child in children] == [code] * 8
    assert list(statuses(review(world, 0)).values()) == ["deferred"] * 8 and len(codex.calls) == 1


def test_a_line_that_was_removed_since_the_last_round_is_evidence(world):
    world.write("app.py", f"check_permission(user)\n{MENDED}")
    world.fake(
        "codex", Turn(reply()), Turn(reply(finding("The check is gone", "check_permission(user)")))
    )
    review(world, 0)
    world.write("app.py", MENDED)
    assert [found["found_in"] for found in review(world, 1)["findings"]] == ["removed"]


def test_waiting_for_the_same_review_ends_at_the_time_limit(world, buggy):
    codex = world.fake("codex", Turn(reply(), sleep=600))
    with world.start("ro", "review") as first:
        wait_for(lambda: codex.calls)
        second = review(world, 3, "--timeout", "1s")
        first.terminate()
    assert "waiting for another review" in second["error"] and second["outcome"] == "incomplete"
    assert len(codex.calls) == 1


def test_json_may_come_before_the_verb(world, buggy):
    world.fake("codex", Turn(reply(finding())))
    review(world, 1)
    assert (
        world.ro("findings", "--json", "defer", "F1", "later").expect().json["status"] == "deferred"
    )
    assert world.ro("gate", "--json", "on").expect().json["enabled"]
    assert world.ro("plan", "--json", "show").expect().json is None
