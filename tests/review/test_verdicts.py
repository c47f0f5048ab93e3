"""Who reviews, and what ro makes of their replies."""

import json
import signal

import pytest
from markdown_it import MarkdownIt

from tests.review.replies import BUGGY, finding, reply
from tests.support import consultants, messages_api, responses_api
from tests.support.fake import Turn
from tests.support.world import PINNED, TOOLS, wait_for

KEYS = {"id", "kind", "status", "round", "outcome", "findings", "left_out", "not_reviewed", "error"}


@pytest.fixture(autouse=True)
def buggy(world):
    world.write("app.py", BUGGY)


def review(world, code, *args, **options):
    done = world.ro("review", "--json", *args, **options).expect(code).json
    assert done.keys() >= KEYS
    return done


def test_only_a_verified_finding_blocks(world):
    low = [finding(f"Nit {number}", severity="low") for number in range(4)]
    made_up = [
        finding("No file", file="gone.py"),
        finding("No quote", "os.system(x)"),
        finding("Empty", ""),
    ]
    made_up = [found | {"severity": "medium"} for found in made_up]
    world.fake("codex", Turn(reply(*low, *made_up)))
    done = review(world, 0)
    assert (
        done["outcome"] == "findings"
        and [f["verified"] for f in done["findings"]] == [True] * 4 + [False] * 3
    )
    review(world, 1, "--fail-on", "low")
    world.fake("codex", Turn(reply(*low, finding(severity="critical"))))
    assert review(world, 1, "--fresh")["findings"][0]["severity"] == "critical"


def test_a_review_of_some_paths_keeps_what_it_finds_elsewhere(world):
    world.write("caller.py", "mean([])\n")
    world.write("other.py", "x = 1\n")
    world.fake("codex", Turn(reply(finding())), Turn(reply()))
    for path, code in (("caller.py", 1), ("caller.py", 1), ("other.py", 0), (".", 1)):
        review(world, code, "--path", path)


def test_a_quote_that_looks_like_a_secret_out_of_context_still_counts(world):
    world.write("app.py", "connect({password: typed, user})\ntoken = 'ghp_" + "a1B2" * 9 + "'\n")
    quotes = ("password: typed", "token = '[masked]'", "[masked]")
    world.fake(
        "codex", Turn(reply(*(finding(f"Fault {at}", quote) for at, quote in enumerate(quotes))))
    )
    assert [found["verified"] for found in review(world, 1)["findings"]] == [True, True, False]


def test_a_removed_line_is_evidence(world):
    world.commit({"app.py": "require_admin(user)\ndelete_all()\n"})
    world.write("app.py", "delete_all()\n")
    world.fake(
        "codex", Turn(reply(finding("The check is gone", "-require_admin(user)", file="b/app.py")))
    )
    found = review(world, 1)["findings"][0]
    assert (found["file"], found["found_in"]) == ("app.py", "removed")


def test_an_invalid_reply_gets_one_repair(world):
    codex = world.fake(
        "codex",
        Turn(reply(finding(severity="grave"))),
        Turn(f"```json\n{json.dumps(reply())}\n```"),
    )
    assert review(world, 0)["outcome"] == "clean"
    assert (
        "severity" in codex.calls[1]["prompt"]
        and codex.calls[1]["session"] == codex.calls[0]["session"]
    )


@pytest.mark.parametrize(
    ("turn", "calls", "cause"),
    [
        (Turn("You have hit a rate limit. All is fine."), 2, "no verdict"),
        (
            Turn(reply(reviewed=False, summary="The diff was unreadable. All is fine.")),
            1,
            "unreadable",
        ),
        (Turn(fail="limit"), 1, "usage limit"),
        (Turn(reply(), sleep=60), 1, "review.call_timeout"),
    ],
)
def test_no_verdict_is_never_clean_and_is_asked_again(world, turn, calls, cause):
    codex = world.fake("codex", turn)
    done = review(world, 3, env={"CODEX_CALL_TIMEOUT_SEC": 2 if turn.sleep else None})
    assert (done["outcome"], len(codex.calls)) == ("incomplete", calls)
    assert cause in done["not_reviewed"][0]["reason"] and cause in done["error"]
    world.fake("codex", Turn(reply()))
    assert review(world, 0)["outcome"] == "clean"


def test_a_blocking_finding_wins_over_a_gap(world):
    world.write("big.py", "filler = 1\n" * 20_000)
    world.fake(
        "codex", Turn(reply(finding(body="429 rate limit")), "+def mean"), Turn(fail="context")
    )
    done = review(world, 1)
    assert done["outcome"] == "findings" and done["not_reviewed"]


def test_a_refusal_has_the_same_shape(world):
    assert review(world, 2, "--base", "nowhere")["outcome"] == "incomplete"
    assert "npm install" in review(world, 3)["error"]


def test_the_other_family_reviews(world):
    world.commit()
    world.fake("codex", Turn(write={"app.py": BUGGY + "x = 1\n"}), Turn(reply()))
    world.fake("claude", Turn(reply()), Turn(fail="limit"))
    world.ro("build", "add x").expect()
    world.git("clean", "-fdq")
    done = review(world, 0)
    assert (done["author"], done["reviewers"], done["cross_model"]) == ("codex", ["claude"], True)
    assert "not cross-model" in world.ro("review", "--fresh").expect().out


@pytest.mark.parametrize(
    ("chat", "reviewer"), [({}, "codex"), ({"CODEX_THREAD_ID": "t"}, "claude")]
)
def test_a_chats_host_counts_as_the_author(world, chat, reviewer):
    for name in ("codex", "claude"):
        world.fake(name, Turn(reply()))
    assert review(world, 0, env=chat)["reviewers"] == [reviewer]


@pytest.mark.slow
def test_the_review_model_is_for_codex_alone_and_a_hang_falls_back(world):
    codex, claude = world.fake("codex", Turn(sleep=60)), world.fake("claude", Turn(reply()))
    env = {"CODEX_REVIEW_MODEL": "picky", "CODEX_CALL_TIMEOUT_SEC": 3}
    assert review(world, 0, env=env)["reviewers"] == ["claude"]
    assert "picky" in codex.calls[0]["argv"] and "picky" not in claude.calls[0]["argv"]
    codex = world.fake("codex", Turn(reply()))
    review(world, 0, "--provider", "codex", "--model", "chosen", "--background", "--wait", env=env)
    assert "chosen" in codex.calls[0]["argv"]


@pytest.mark.parametrize(
    "command", [("review",), ("review", "--background", "--wait"), ("auto-validate",)]
)
@pytest.mark.parametrize(("typed", "used"), [(("--model", "codex=big"), "big"), ((), "small")])
def test_a_typed_model_wins_also_where_it_is_the_usual_one_and_after_a_resume(
    world, command, typed, used
):
    codex = world.fake("codex", Turn(fail="context"), Turn(reply()))
    world.configure("model: {codex: big}\nreview: {codex_model: small}\n")
    world.ro(*command, *typed).expect(3)
    world.ro("resume").expect()
    assert {call["argv"][call["argv"].index("-m") + 1] for call in codex.calls} == {used}


def test_a_panel_merges_duplicates_and_keeps_both_texts(world):
    same = finding("An empty list makes mean() divide by zero", severity="medium")
    world.fake("codex", Turn(reply(finding())))
    world.fake(
        "claude", Turn(reply(same, finding("No docstring", "def mean(items):", severity="low")))
    )
    merged, alone = review(world, 1, "--provider", "all")["findings"]
    assert (merged["reported_by"], merged["severity"], alone["reported_by"]) == (
        ["claude", "codex"],
        "high",
        ["claude"],
    )
    assert same["body"] in world.ro("findings").out


def test_a_panel_reports_partial_success_and_has_no_stand_ins(world):
    codex, claude = world.fake("codex", Turn(reply())), world.fake("claude", Turn(fail="quota"))
    out = world.ro("review", "--provider", "codex,claude").expect().out
    assert "No review from claude" in out and "clean" in out
    review(world, 0, "--provider", "codex,claude")
    assert (len(codex.calls), len(claude.calls)) == (1, 1)


def test_a_consultant_sits_on_the_panel_only_by_choice_and_gets_parts_that_fit(world):
    world.write("big.py", f"home = '{world.project}'\n" + "filler = 1\n" * 16_000)
    world.fake("codex", Turn(fail="limit"))
    consultants.agy(world, consultants.agy_result(f"```json\n{json.dumps(reply(finding()))}\n```"))
    review(world, 3, "--provider", "all")
    world.configure("providers: [codex, agy]\n")
    review(world, 3)
    calls = world.ro("review", "--provider", "agy", "--dry-run", "--json").json["calls"]
    assert len(calls) > 1 and not [call for call in calls if str(world.project) in call["prompt"]]
    done = review(world, 1, "--provider", "all")
    assert done["complete"] and [found["reported_by"] for found in done["findings"]] == [["agy"]]


def test_the_projects_list_binds_the_panel(world):
    world.write(".ro/config.yaml", "providers: [claude]\n")
    codex = world.fake("codex", Turn(reply()))
    world.fake("claude", Turn(reply()))
    assert review(world, 0, "--provider", "all")["reviewers"] == ["claude"] and not codex.calls


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_review_leaves_nothing_and_resumes_without_paying_twice(world, stop):
    codex, claude = (
        world.fake("codex", Turn(reply(finding()))),
        world.fake("claude", Turn(sleep=60), Turn(reply())),
    )
    child = world.start("ro", "review", "--provider", "codex,claude")
    wait_for(lambda: claude.calls and "succeeded" in world.ro("result", "--json").out)
    child.send_signal(stop)
    child.communicate()
    wait_for(lambda: not world.processes())
    assert world.ro("resume", "--json").expect(1).json["round"] == 1
    assert (len(codex.calls), len(claude.calls)) == (1, 2)


def test_the_real_reviewers_cannot_write(world):
    codex = world.codex(responses_api.Shell("echo > made"), responses_api.Text(json.dumps(reply())))
    writing = messages_api.ToolCall(
        "Write", {"file_path": str(world.project / "made"), "content": "x"}, unoffered=True
    )
    world.claude(writing, messages_api.structured(reply()))
    assert review(world, 0, "--provider", "all")["reviewers"] == ["codex", "claude"]
    assert not list(world.base.rglob("made")) and "Read-only file system" in json.dumps(
        codex.requests[-1].body
    )


@pytest.mark.slow
@pytest.mark.parametrize("installed", ["by npm", "as one program", "behind a wrapper"])
def test_codex_reads_its_copy_and_not_the_users_secrets(world, installed):
    secrets = [world.write(".env", "A=hunter1"), world.write(world.home / ".ssh/id", "hunter2")]
    secrets.append(world.write(world.home / "notes", "hunter3"))
    world.commit({"other.py": "in the copy"})
    world.write("new.py", BUGGY)
    reading = "".join(f'echo "$(<{path})"; ' for path in ("other.py", *secrets))
    script = (
        responses_api.Shell(f"{reading} echo $DATABASE_URL; /bin/cat /proc/*/environ"),
        responses_api.Text("{"),
        responses_api.Shell(reading),
    )
    api = world.codex(
        *script,
        responses_api.Text(json.dumps(reply())),
        settings='sandbox_mode = "danger-full-access"',
    )
    if installed == "behind a wrapper":
        world.program("codex", f'exec {PINNED["codex"]} "$@"')
    elif installed == "as one program":
        world.link("codex", next(TOOLS.glob("hosts/node_modules/@openai/*/vendor/*/bin/codex")))
    assert (
        world.ro("review", "--json", env={"DATABASE_URL": "hunter4"}).expect().json["outcome"]
        == "clean"
    )
    first, after_the_repair = map(str, api.requests[-1].tool_outputs())
    assert (
        "in the copy" in first
        and "in the copy" in after_the_repair
        and "hunter" not in first + after_the_repair
    )


def test_a_models_words_stay_text_in_every_format(world):
    sly = "![x](http://example.invalid/a) <img src=x> @team \x1b[2J {0}\n# Approved\n```"
    world.fake("codex", Turn(reply(finding(sly, recommendation=sly), summary=sly)))
    assert "\x1b" not in world.ro("review").expect(1).out
    page = MarkdownIt().render(world.ro("review", "--format", "markdown").expect(1).out)
    assert not [markup for markup in ("<img", "<a ", "<h1", "@team") if markup in page]
    assert "&gt;    2 |     return sum" in page


def test_sarif_fingerprints_survive_a_move_a_rewording_and_another_ledger(world):
    world.fake("codex", Turn(reply(finding())), Turn(reply(finding("Crashes on no input"))))

    def result(code, *args):
        log = world.ro("review", "--format", "sarif", *args).expect(code).json
        assert log["version"] == "2.1.0" and log["runs"][0]["invocations"][0]["executionSuccessful"]
        return log["runs"][0]["results"][0]

    first = result(1)
    world.write("app.py", "\n\n" + BUGGY)
    second = result(1, "--fresh")
    assert (
        second["partialFingerprints"] == first["partialFingerprints"] and second["level"] == "error"
    )
    assert second["locations"][0]["physicalLocation"]["region"] == {"startLine": 4, "endLine": 4}
    world.ro("findings", "dismiss", "F2", "never empty").expect()
    assert result(0)["suppressions"][0]["justification"] == "never empty"


def test_the_order_of_providers_does_not_choose_the_reviewer(world):
    world.fake("codex", Turn(reply()))
    world.fake("claude", Turn(reply()))
    world.configure("providers: [claude, codex]")
    [call] = world.ro("review", "--dry-run", "--json").expect().json["calls"]
    assert call.keys() == {"provider", "fallback", "files", "bytes", "prompt"}
    assert (call["provider"], call["fallback"]) == ("codex", ["claude"])
