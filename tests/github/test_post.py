"""`ro review --pr N --post`, through the real gh."""

import random
import shutil
import time
from contextlib import contextmanager

import pytest
from markdown_it import MarkdownIt

from tests.github.stand_in import BOT, PULL, Answer, Fault, GitHub, graphql_error, unprocessable
from tests.review.replies import BUGGY, MENDED, finding, reply
from tests.support.fake import Turn
from tests.workflows import sample

pytestmark = pytest.mark.slow

CREATE = f"POST {PULL}/reviews"
DIVISION = "Division by zero"
OUTAGE = Answer(502, {"message": "Server Error"})


def post(world, *answers, args=("--json",), env=None, keep_state=False):
    """Run a job with a clone and a state folder of its own. Return it, and the prompts."""
    codex = world.fake("codex", *(Turn(answer) for answer in answers or [reply()]))
    clone = world.base / "clone"
    if not keep_state:
        for folder in (clone, world.state_dir, world.data_dir, world.home / ".cache"):
            shutil.rmtree(folder, ignore_errors=True)
        only_main = ("--no-local", "--single-branch", "--branch", "main")
        world.git("clone", "--quiet", *only_main, world.project, clone)
    done = world.ro("review", "--pr", "7", "--post", *args, cwd=clone, env=env)
    return done, [call["prompt"] for call in codex.calls]


def statuses(done):
    return {each["id"]: each["status"] for each in done.json["findings"]}


def edit_old(world, *numbers):
    text = world.read("old.py")
    for number in numbers:
        text = text.replace(f"value_{number} = {number}\n", f"value_{number} = None\n")
    return {"old.py": text}


def test_three_rounds_each_from_an_empty_state_folder(world, github):
    github.page_size = 2
    github.push({"app.py": BUGGY, "tax.py": "rate = 19\n", **edit_old(world, 5, 20)})
    first = reply(
        finding(),
        finding("The rate is a percentage", "rate = 19", file="tax.py"),
        finding("A value is lost", "value_5 = None", file="old.py", line_start=5, line_end=5),
        finding("Far from the change", "value_35 = 35", file="old.py"),
        finding("Across a hunk's end", "value_22 = 22\nvalue_23 = 23\nvalue_24", file="old.py"),
    )
    forced = {"CLICOLOR_FORCE": "1", "GH_FORCE_TTY": "80", "GH_PAGER": "rev", "GH_DEBUG": "api"}
    done, _ = post(world, first, env=forced)
    assert done.expect(1).json["post"]["status"] == "posted"
    (review,) = github.reviews
    assert review["commit"] == github.head and "Far from the change" in review["body"]
    assert {(each["path"], each.get("start_line"), each["line"]) for each in github.threads} == {
        ("app.py", None, 2),
        ("tax.py", None, 1),
        ("old.py", None, 5),
        ("old.py", 22, 23),
    }
    ids = {each["title"][:7]: each["id"] for each in done.json["findings"]}
    division, rate, lost, far, across = map(
        ids.get, ("Divisio", "The rat", "A value", "Far fro", "Across ")
    )

    github.reply(DIVISION, "coverage[bot]", "Not covered.")
    github.reply("The rate is", "stranger", "/ro dismiss it is fine")
    github.reply("The rate is", "reader", "/ro dismiss it is fine")
    github.reply("The rate is", None, "/ro dismiss it is fine")
    github.reply("A value is", "maria", "Hm.")
    github.reply("A value is", "maria", "/ro dispute\r\nnobody reads value_5")
    github.comments.append(github.note("maria", f"/ro dismiss {far} it was there before"))
    github.comments.append(github.note("maria", f"> /ro dismiss {across} quoted"))
    github.comments.append(github.note("maria", "/ro dismiss F99 no such thing"))
    github.push({"app.py": MENDED})
    second = reply(
        finding("No median", "def mean(items):", severity="low"),
        **{division: "fixed", lost: "withdrawn"},
    )
    done, (prompt,) = post(world, second)
    assert done.expect(1).json["round"] == 2
    assert "nobody reads value_5" in prompt and "+rate = 19" not in prompt
    after_two = {division: "fixed", lost: "withdrawn", far: "dismissed", "F6": "open"}
    assert statuses(done) == after_two | {rate: "open", across: "open"}
    assert [each["isResolved"] for each in github.threads].count(True) == 1
    assert github.thread(DIVISION)["isResolved"] and len(github.threads) == 5
    summary = github.reviews[1]["body"]
    assert "no finding F99" in summary and "by reader was ignored" in summary

    github.reply("Across a", "maria", "/ro defer next week")
    github.push({"tax.py": "rate = 0.19\n"})
    done, _ = post(world, reply(**{rate: "fixed"}))
    assert done.expect(0).json["round"] == 3
    assert statuses(done) == after_two | {rate: "fixed", across: "deferred"}
    assert not github.thread("The rate is")["isResolved"]  # people wrote in it
    assert len(github.reviews) == 3 and len(github.threads) == 5
    assert "F99" not in github.reviews[2]["body"]

    done, prompts = post(world, args=())
    assert "has all of this already" in done.expect(0).out
    assert not prompts and len(github.reviews) == 3


def test_nothing_is_posted_without_post_and_a_dry_run_leaves_no_trace(world, github):
    github.push({"app.py": BUGGY})
    world.fake("codex", Turn(reply(finding())))
    world.ro("review", "--pr", "7").expect(1)
    assert len(github.requests) == 1 and not github.reviews
    post(world, reply(finding()))[0].expect(1)
    github.push({"app.py": MENDED})
    preview, prompts = post(world, args=("--dry-run", "--json"))
    assert preview.expect().json["round"] == 2 and DIVISION in preview.json["calls"][0]["prompt"]
    assert not prompts and len(github.reviews) == 1
    assert DIVISION not in world.ro("findings", "--all", cwd=world.base / "clone").out


def test_only_the_posting_accounts_own_markers_count(world, github):
    github.push({"app.py": BUGGY})
    github.viewer = "mallory"
    post(world, reply(finding()))[0].expect(1)
    github.reply(DIVISION, "maria", "/ro dismiss in a thread that is not ro's")
    github.reviews.clear()
    post(world, reply())[0].expect(0)
    clean = github.reviews[0]["body"]
    github.viewer = BOT
    github.reviews.append(github.note(BOT, f"Another job quotes this:\n{clean}", "COMMENTED"))
    github.reviews.append(github.note(BOT, clean, "PENDING"))
    done, prompts = post(world, reply(finding()))
    assert done.expect(1).json["round"] == 1 and prompts and len(github.threads) == 2

    ours = github.reviews[-1]
    ours["body"] = ours["body"].replace(" 1/1 ", " 1/1 edited")
    done, prompts = post(world, reply(finding()))
    assert "was edited" in done.expect(1).json["post"]["lines"][0]
    assert prompts and len(github.threads) == 2


def test_a_models_text_stays_text(world, github):
    code = "/approve\n@dependabot merge\n```\n![x](http://evil.invalid/a.png)\n"
    token = "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"
    words = f"/lgtm @maria <img src=x> fixes #12 www.evil.invalid {token}\n{code}\n ::error::x"
    words += " ##[error]y <!-- ro:finding x 0 --> \ud800"
    github.push({"app.py": BUGGY})
    answer = reply(
        finding(words, body=words, recommendation=words),
        finding("Unquoted", code, body="```suggestion\nrm -rf\n```"),
        summary=words,
    )
    done, _ = post(world, answer, args=(), env={"GITHUB_ACTIONS": "true"})
    done.expect(1)
    seen = github.visible
    for active in ("@maria", "@dependabot", "\n/lgtm", "\n/approve", "#12", "www.", token):
        assert active not in seen
    html = MarkdownIt().render(seen)
    assert "<img" not in html and "<a " not in html and "<!--" not in html
    assert "language-suggestion" not in html and "maria" in html and "\u200b" not in seen
    log = done.out + done.err
    assert "##[" not in log and not any(line.lstrip()[:2] == "::" for line in log.split("\n"))


def test_a_review_that_github_refuses_is_posted_without_inline_comments(world, github):
    github.push({"app.py": BUGGY})
    github.faults = [Fault(CREATE, unprocessable("Line could not be resolved"))]
    done, _ = post(world, reply(finding()))
    assert done.expect(1).json["post"]["status"] == "posted"
    (review,) = github.reviews
    assert DIVISION in review["body"] and "sum(items)" in review["body"] and not github.threads


def test_limits_and_lost_answers_post_nothing_twice(world, github):
    github.push({"app.py": BUGGY})
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time())}
    secondary = {"message": "You have exceeded a secondary rate limit."}
    github.faults = [
        Fault("reviewThreads", graphql_error("RATE_LIMITED", "API rate limit exceeded", spent)),
        Fault("/files", OUTAGE),
        Fault(CREATE, Answer(403, secondary, {"Retry-After": 1})),
        Fault(CREATE, OUTAGE, is_carried_out=True),
    ]
    done, _ = post(world, reply(finding()))
    assert done.expect(1).json["post"]["status"] == "posted" and not github.faults
    assert len(github.reviews) == len(github.threads) == 1 and "rate limit" in done.err


def test_a_failed_post_shows_in_the_verdict_and_the_exit_code(world, github):
    github.push({"app.py": BUGGY})
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}
    limit = Answer(403, {"message": "API rate limit exceeded"}, spent)
    github.faults = [Fault("reviewThreads", limit)]
    done, prompts = post(world)
    assert "nothing was reviewed" in done.expect(3).json["error"] and not prompts

    github.faults = [Fault(CREATE, limit)]
    done, _ = post(world, reply(finding(severity="low")), args=())
    assert "; not posted." in done.expect(3).out and "rate limit" in done.err
    done, prompts = post(world, keep_state=True)
    assert done.expect(0).json["post"]["status"] == "posted" and not prompts

    github.can_write = {"pull-requests"}
    github.push({"app.py": MENDED})
    done, _ = post(world, reply(F1="fixed"), args=())
    assert "posted in part" in done.expect(3).out and "`contents: write`" in done.err
    github.can_write.add("contents")
    post(world)[0].expect(0)
    assert len(github.reviews) == 2 and github.threads[0]["isResolved"]

    github.push({"app.py": BUGGY})
    done, _ = post(world, reply(finding()))
    assert done.expect(1).json["findings"][0]["regression"]
    assert [thread["isResolved"] for thread in github.threads] == [True, False]


def test_a_forks_token_falls_back_to_annotations(world, github):
    github.push({"a,b.py": BUGGY})
    github.is_fork = True
    github.can_write = set()
    summary = world.base / "summary.md"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary}
    low = finding("Empty: 100%", file="a,b.py", severity="low", body="One\n::add-mask::two")
    done, _ = post(world, reply(low), env=env)
    assert done.expect(0).json["post"]["status"] == "annotated"
    assert [line for line in done.err.split("\n") if line.startswith("::")] == [
        "::warning title=F1 (low) Empty%3A 100%25,file=a%2Cb.py,line=2,endLine=2"
        "::One%0A::add-mask::two%0A%0AGuard against it."
    ]
    assert "Empty: 100%" in summary.read_text() and not github.reviews

    github.is_fork = False  # then a missing permission is a fault of the workflow
    done, _ = post(world, env=env, keep_state=True)
    assert "`pull-requests: write`" in done.expect(3).json["error"] and "::warning" in done.err


def test_a_post_too_large_for_one_review_is_finished_by_the_next_job(world, github):
    names = [f"part_{number:03}.py" for number in range(105)]
    github.push({name: f"def {name[:-3]}(): pass\n" for name in names})
    noise = random.Random(1)
    words = ["".join(noise.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(20_000)]
    found = [
        finding(f"Stub {name}", name[:-3], file=name, body=" ".join(noise.choices(words, k=400)))
        for name in names[-60:][::-1]
    ]
    github.faults = [Fault("More findings", Answer(403, {"message": "Issue is locked"}))]
    done, _ = post(world, reply(*found))
    assert done.expect(1).json["post"]["status"] == "partial"
    assert "Part 1 of" in github.reviews[0]["body"] and len(github.threads) == 30
    assert names[-1] in [thread["path"] for thread in github.threads]  # on the second page

    done, prompts = post(world)
    assert done.expect(1).json["post"]["status"] == "posted" and not prompts
    seen = github.visible
    assert [seen.count(each["body"]) for each in found] == [1] * 60


def test_a_laptop_and_a_job_share_the_findings_although_their_ids_differ(world, github):
    world.write("mine.py", BUGGY)
    world.fake("codex", Turn(reply(finding("My own", file="mine.py"))))
    laptop = {"RO_STATE_DIR": world.base / "laptop"}
    world.ro("review", env=laptop).expect(1)
    (world.project / "mine.py").unlink()
    github.push({"app.py": BUGGY})
    post(world, reply(finding()))[0].expect(1)

    def post_from_laptop(code):
        return world.ro("review", "--pr", "7", "--post", "--json", env=laptop).expect(code)

    done = post_from_laptop(1)
    assert statuses(done) == {"F2": "open"} and "F2 is F1" in done.json["post"]["lines"][-1]
    assert len(github.reviews) == 1
    world.fake("codex", Turn(reply()))
    world.ro("review", env=laptop).expect(1)  # which takes the finding over for the branch
    world.ro("findings", "dismiss", "F2", "never empty", env=laptop).expect()
    assert statuses(post_from_laptop(0)) == {"F2": "dismissed"}
    assert github.threads[0]["isResolved"] and "My own" not in github.visible

    assert statuses(post(world)[0].expect(0)) == {"F1": "dismissed"}
    github.comments.append(github.note("maria", "/ro reopen F1"))
    post(world)[0].expect(1)
    assert statuses(post_from_laptop(1)) == {"F2": "open"} and len(github.threads) == 2


def test_another_jobs_post_and_a_forced_push_during_the_review_lose_nothing(world, github):
    github.push({"app.py": BUGGY, "tax.py": "rate = 19\n"})
    rate = finding("The rate is a percentage", "rate = 19", file="tax.py")
    post(world, reply(rate))[0].expect(1)
    other_review = github.reviews.pop()
    other_thread = github.threads.pop()
    handle = github.handle

    def interfere(*request):
        answer = handle(*request)
        is_read = "$number) { comments(" in github.requests[-1]  # the last query before a review
        if is_read and not github.reviews:
            github.reviews.append(other_review)
            github.threads.append(other_thread)
            world.git("reset", "--soft", "HEAD~")
            github.push({}, "reworded")
        return answer

    github.handle = interfere
    post(world, reply(finding(), rate))[0].expect(1)
    assert len(github.threads) == 1 and f"### F3 (high) {DIVISION}" in github.reviews[1]["body"]
    done, _ = post(world)
    assert statuses(done.expect(1)) == {"F1": "open", "F3": "open"}
    assert github.visible.count("The rate is a percentage.\n") == 1

    done, prompts = post(world, args=("--json", "--fresh"))
    assert done.expect(0).json["round"] == 1 and "+rate = 19" in prompts[0]
    assert not post(world)[0].expect(0).json["findings"]


@contextmanager
def at_the_same_moment(github):
    """Hide the latest review from the job in the block, until that has posted its own."""
    review = github.reviews.pop()
    threads = [each for each in github.threads if each["comments"][0]["at"] > review["at"]]
    github.threads = [each for each in github.threads if each not in threads]
    handle = github.handle

    def arrive_first(method, address, payload):
        if f"{method} {address.path}" == CREATE:
            github.reviews.append(review)
            github.threads += threads
            github.handle = handle
        return handle(method, address, payload)

    github.handle = arrive_first
    yield
    assert github.handle == handle


def test_two_posts_at_the_same_moment_lose_nothing(world, github):
    github.push({"app.py": BUGGY, "tax.py": "rate = 19\n", "fee.py": "fee = -1\n"})
    rate = finding("The rate is a percentage", "rate = 19", file="tax.py")
    fee = finding("The fee is negative", "fee = -1", file="fee.py", severity="low")
    post(world, reply(finding(), rate))[0].expect(1)
    with at_the_same_moment(github):
        post(world, reply(finding(), fee))[0].expect(1)
    assert [each["isResolved"] for each in github.threads] == [False, False, True, False]

    github.reply(DIVISION, "maria", "/ro dismiss never empty")  # in the repeated thread
    github.comments.append(github.note("maria", "/ro dismiss F2 which both jobs have used"))
    done, _ = post(world)
    assert statuses(done.expect(1)) == {"F1": "dismissed", "F3": "open", "F4": "open"}
    assert "no finding F2" in github.reviews[-1]["body"] and len(github.threads) == 4
    assert "F3 (high) The rate" in github.reviews[-1]["body"]
    assert post(world)[0].json["post"]["status"] == "unchanged"


def test_a_fix_that_is_taken_back_while_it_is_reviewed_stays_open(world, github):
    github.push({"app.py": BUGGY})
    post(world, reply(finding()))[0].expect(1)
    github.push({"app.py": MENDED})
    post(world, reply(F1="fixed"))[0].expect(0)
    github.push({"app.py": BUGGY + "# as it was\n"})
    with at_the_same_moment(github):
        post(world, reply(F1="open"))[0].expect(1)
    assert statuses(post(world)[0].expect(1)) == {"F1": "open"}
    assert not github.threads[-1]["isResolved"]


def test_a_record_that_another_workflow_echoes_clears_nothing(world, github):
    def echo(body):
        github.reviews.append(github.note(BOT, body, "COMMENTED"))

    secret = {"RO_POST_SECRET": "only this job has it"}
    github.push({"tax.py": "rate = 0.19\n"})
    post(world, env=secret)[0].expect(0)
    github.push({"app.py": BUGGY})
    github.viewer = "mallory"
    post(world)[0].expect(0)
    github.viewer = BOT
    echo(github.reviews[-1]["body"])
    done, _ = post(world, reply(finding()), env=secret)
    assert "RO_POST_SECRET" in done.expect(1).json["post"]["lines"][0]

    echo(github.reviews[0]["body"])  # signed, and from before the finding
    assert statuses(post(world, env=secret)[0].expect(1)) == {"F1": "open"}


def test_a_proof_is_posted_and_its_test_decides_in_the_next_job(world):
    sample.python_project(world)
    world.git("switch", "--quiet", "--create", "feature")
    github = GitHub(world)
    github.push({"calc.py": sample.FLOORED})
    floors = finding("It drops the remainder", "return n // 2", file="calc.py")
    world.fake("claude", Turn(write={"tests/test_proof.py": sample.TEST_ODD}))
    args = ("--json", "--prove", *sample.PYTEST)
    secrets = {"GH_TOKEN": "dummy", "RO_POST_SECRET": "only this job has it"}
    post(world, reply(floors), args=args, env=secrets)[0].expect(1)
    assert "confirmed by a test" in github.visible and "half(3) == 1.5" in github.visible

    github.push({"calc.py": sample.FLOORED + "# still wrong\n"})
    done, _ = post(world, reply(F1="fixed"), env=secrets)
    assert statuses(done.expect(1)) == {"F1": "open"}
    assert "give one with --verify" in github.reviews[-1]["body"]
    github.push({"calc.py": sample.RIGHT})
    keyless = f'test -z "$GH_TOKEN$RO_POST_SECRET" && {sample.PYTEST[1]}'
    done, _ = post(world, args=("--json", "--verify", keyless), env=secrets)
    assert statuses(done.expect(0)) == {"F1": "fixed"} and github.threads[0]["isResolved"]


def test_an_old_gh_that_lacks_the_base_commit(world, github):
    (world.bin / "gh").rename(world.bin / "new-gh")
    refuse = "echo 'Unknown JSON field: \"baseRefOid\"' >&2; exit 1"
    world.program("gh", f'case "$*" in *baseRefOid*) {refuse};; esac; exec new-gh "$@"')
    github.push({"app.py": BUGGY})
    (call,) = world.ro("review", "--pr", "7", "--dry-run", "--json").expect().json["calls"]
    assert call["files"] == ["app.py"] and github.title in call["prompt"]
