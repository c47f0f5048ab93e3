"""Splitting, quote checking and merging on generated input, and what other commands call."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.config.layers import Config
from ro.errors import RoError
from ro.git import object_store, revisions, trees
from ro.review import code_bundle, dedupe, file_filter, ledger, rounds, subject, threads
from ro.review.diff_chunks import ChunkedDiff
from ro.review.evidence import EvidenceChecker
from ro.review.findings import Claim
from ro.review.subject import Subject
from ro.runs import lifecycle
from ro.runs.caller import Caller
from ro.runs.context import RunResult
from ro.runs.requests import ReviewRequest
from ro.snapshots import capture
from tests.review.replies import BUGGY, finding, reply
from tests.support.fake import Turn

LINES = st.lists(
    st.sampled_from(["", "diff --git a/x b/x", "@@ -1 +1 @@", "index 1", "é文" * 150])
    | st.text("ab +-\r")
)


def checker(text):
    return EvidenceChecker(
        Subject("old", "new"),
        lambda tree, path: text.encode() if tree == "new" else None,
        lambda _: False,
    )


@given(files=st.lists(LINES.filter(bool), min_size=1, max_size=3), room=st.integers(300, 2000))
def test_parts_fit_and_lose_nothing(world, files, room):
    store = object_store.open_store(world.project)
    texts = ["".join(f"{line}\n" for line in lines) for lines in files]
    entries = [trees.TreeEntry(trees.FILE, store.write("blob", text.encode())) for text in texts]
    patch = ChunkedDiff(
        store, [trees.TreeDifference(f"f{at}", None, entry) for at, entry in enumerate(entries)]
    )
    parts = list(patch.chunks(room))
    sent = [part.read_text(store) for part in parts]
    assert all(len(text.encode()) <= room for text in sent)
    assert {path for part in parts for path in part.files} == {f"f{at}" for at in range(len(files))}
    whole = "".join(text.split("(continued)\n", 1)[-1] for text in sent)
    assert all("".join(f"+{line}\n" for line in lines) in whole for lines in files)


@given(
    st.integers(1, 60),
    st.integers(0, 3),
    st.integers(1, 10**6),
    st.sampled_from(["", "+", "  ", "12: "]),
    st.booleans(),
)
def test_a_quote_corrects_any_line_number(start, more, claimed, prefix, crlf):
    lines = [f"call(item_{number}, [x])" for number in range(1, 70)]
    quote = "\n".join(prefix + line for line in lines[start - 1 : start + more])
    claim = Claim("codex", **finding(evidence=quote, line_start=claimed, line_end=claimed))
    checked = checker(("\r\n" if crlf else "\n").join(lines)).check(claim)
    assert (checked.verified, checked.line_start, checked.line_end) == (True, start, start + more)
    assert checked.code.split("\n")[start - checked.code_start] == lines[start - 1]


@given(st.text(), st.text())
def test_a_quote_that_is_not_there_is_unverified(text, quote):
    claim = Claim("codex", **finding(evidence=f"absent_word {quote}"))
    assert not checker(text).check(claim).verified


CLAIMS = st.lists(
    st.builds(
        lambda provider, title, severity, same_as: Claim(
            provider, **finding(title, severity=severity, same_as=same_as)
        ),
        st.sampled_from(["codex", "claude", "hermes"]),
        st.sampled_from(
            [
                "Divides by zero",
                "Division by zero on empty input",
                "Leaks a handle",
                "Handle is leaked",
            ]
        ),
        st.sampled_from(["high", "low"]),
        st.sampled_from(["", "F1", "F99"]),
    ),
    max_size=6,
)


@given(CLAIMS, CLAIMS)
def test_merging_loses_no_text_and_no_severity(first, second):
    ids, findings = (f"F{number}" for number in range(1, 50)), []
    for number, claims in enumerate((first, second)):
        findings = dedupe.update_findings(
            findings, claims, [], checker(BUGGY), ids, number, Subject("old", "new")
        )
    kept = {
        (claim.provider, claim.text) for found in findings for claim in (found.claim, *found.also)
    }
    assert kept == {(claim.provider, claim.text) for claim in first + second}
    assert {claim.severity for claim in first + second} - {"low"} <= {
        found.claim.severity for found in findings
    }
    assert len({found.fingerprint for found in findings}) == len(findings)


@given(st.integers(0, 4000))
def test_a_key_is_masked_wherever_it_lies_in_a_large_file(offset):
    key = (
        "-----BEGIN PRIVATE KEY-----\n"
        + f"{'MIIEvQIBADANBgkq' * 4}\n" * 50
        + "-----END PRIVATE KEY-----\n"
    )
    text = "\n" * (file_filter.BLOCK_BYTES - offset) + key + "é = 1"
    safe = file_filter.mask_content(text.encode()).decode()
    assert "MIIE" not in safe and safe.count("\n") == text.count("\n") and safe.endswith("é = 1")


def reviewed(world, *subjects):
    done = []

    def work(run):
        done.extend(rounds.review(run, one) for one in subjects)
        return RunResult()

    lifecycle.execute(
        lifecycle.create(
            lifecycle.NewRun("test", ReviewRequest(), Config(world.project)), Caller()
        ),
        work,
    )
    return done


def test_a_plan_is_reviewed_whole_and_then_checked_against(world):
    plan = "1. Add mean().\n2. Reject empty lists.\n"
    on_plan = finding("No step for floats", "1. Add mean().", file="PLAN-UNDER-REVIEW.md")
    missing = finding("Step 2 is missing", "2. Reject empty lists.")
    codex = world.fake("codex", Turn(reply(on_plan)), Turn(reply(F1="fixed")), Turn(reply(missing)))
    world.write("app.py", BUGGY)
    root = world.project
    first, second, code = reviewed(
        world,
        subject.plan_as_subject(root, "plan:a", plan),
        subject.plan_as_subject(root, "plan:a", plan + "3. Floats.\n"),
        Subject(
            revisions.empty_tree(root),
            capture.working_tree(root).tree,
            "flow",
            author="claude",
            plan=plan,
        ),
    )
    assert first.blocking and (second.number, second.outcome) == (2, "clean")
    assert "+1. Add mean()." in codex.calls[1]["prompt"] and "app.py" in codex.calls[1]["files"]
    assert (
        code.cross_model
        and code.blocking == ledger.list_findings(threads.list_recent(root, "flow")[0].number) != []
    )


def test_a_bundle_of_files_is_masked_and_bounded(world):
    world.commit(
        {
            "src/app.py": BUGGY + "password = 'hunter2hunter2'\n",
            "src/.env": "canary",
            "other.py": "other",
        }
    )
    found = code_bundle.bundle_files(Config(world.project), ["src"], 1000)
    assert found.files == ["src/app.py"] and found.left_out == [("src/.env", "secret file")]
    assert "def mean" in found.text and "hunter2" not in found.text
    with pytest.raises(RoError, match="Narrow it"):
        code_bundle.bundle_files(Config(world.project), ["src"], 20)
