"""What is reviewed, and what of it is sent."""

import json
import os
import shutil

import pytest

from tests.review.replies import BUGGY, finding, reply
from tests.support.fake import Turn

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def codex(world):
    return world.fake("codex", Turn(reply()))


def sent(world, *args, **options):
    calls = world.ro("review", "--dry-run", "--json", *args, **options).expect().json["calls"]
    return "\n".join(call["prompt"] for call in calls)


def reasons(omissions):
    return {omission["file"]: omission["reason"] for omission in omissions}


@pytest.mark.slow
def test_each_scope_takes_its_own_change(world):
    world.commit({"base.py": "on_main\n"})
    world.git("switch", "-qc", "topic")
    world.commit({"committed.py": "in_commit\n"})
    assert "+in_commit" in sent(world)
    world.write("staged.py", "in_index\n")
    world.git("add", "staged.py")
    world.write("sub/new.py", "in_tree\n")
    expected = {
        (): {"in_commit", "in_index", "in_tree"},
        ("--scope", "staged"): {"in_index"},
        ("--scope", "branch"): {"in_commit"},
        ("--base", "main"): {"in_commit", "in_index", "in_tree"},
        ("--commit", "main"): {"on_main"},
        ("--path", "sub"): {"in_tree"},
        ("--path", "committed.py"): {"in_commit"},
    }
    for args, words in expected.items():
        prompt = sent(world, *args)
        assert {
            word for word in ("on_main", "in_commit", "in_index", "in_tree") if f"+{word}" in prompt
        } == words
    assert "+in_tree" in sent(world, "--path", "new.py", cwd=world.project / "sub")


def test_a_dry_run_is_exactly_what_is_sent_and_records_nothing(world, codex):
    world.write("app.py", BUGGY)
    prompt = sent(world, "--adversarial", "it's; $(echo x) {{ 1 }}")
    assert not codex.calls and world.ro("history", "--json").json == []
    assert (
        world.ro("review", "--json", "--adversarial", "it's; $(echo x) {{ 1 }}")
        .expect()
        .json["round"]
        == 1
    )
    assert codex.calls[0]["prompt"] == prompt.strip()
    assert "it's; $(echo x) {{ 1 }}" in prompt and "adversarial" in prompt


def test_nothing_to_review_calls_no_model(world, codex):
    assert "Nothing to review" in world.ro("review").expect().out
    world.commit({"app.py": BUGGY})
    assert world.ro("review", "--json").expect().json["outcome"] == "clean"
    assert not codex.calls


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("--base", "nowhere"), "no commit or branch named 'nowhere'"),
        (("--commit", "HEAD", "--base", "main"), "name different changes"),
        (("--path", "absent.py"), "no such file or folder in the project"),
        (("--path", "../home"), "outside the project"),
        (("--path", ""), "--path is empty"),
        (("--plan", ""), "no plan ``"),
        (("--scope", "all"), "expected one of"),
        (("--fail-on", "grave"), "expected one of"),
        (("--pr", "3"), "needs GitHub's `gh`"),
    ],
)
def test_wrong_usage_names_the_cause(world, codex, args, cause):
    world.commit({"app.py": BUGGY})
    assert cause in world.ro("review", "--json", *args).expect(2).json["error"]


def test_a_pull_request_is_reviewed_without_touching_the_checkout(world, codex):
    world.commit({"base.py": "x\n"})
    base, clone = world.git("rev-parse", "HEAD").strip(), world.base / "clone"
    world.git("clone", "-q", "--no-local", world.project, clone)
    world.commit({"app.py": BUGGY})
    head = world.git("rev-parse", "HEAD").strip()
    world.git("update-ref", "refs/pull/7/head", head)
    facts = {"baseRefOid": base, "headRefOid": head, "url": "https://example.invalid/o/r/pull/7"}
    world.program("gh", f"echo '{json.dumps(facts)}'")
    world.write(clone / "mine.py", "my_own_edit\n")

    def state():
        return [
            world.git(*args, cwd=clone)
            for args in (("status", "--short", "--branch"), ("for-each-ref",))
        ]

    before = state()
    world.ro("review", "--pr", "7", cwd=clone).expect()
    assert "+def mean" in codex.calls[0]["prompt"] and "my_own_edit" not in codex.calls[0]["prompt"]
    assert codex.calls[0]["files"] == ["app.py", "base.py"] and state() == before


def test_a_folder_outside_git(world, codex):
    shutil.rmtree(world.project / ".git")
    for path in ("app.py", "server.pem", "node_modules/x/index.js"):
        world.write(path, BUGGY)
    done = world.ro("review", "--json").expect().json
    assert reasons(done["left_out"]) == {"server.pem": "secret file", "node_modules": "generated"}
    assert "would send all of" in world.ro("review", cwd=world.home).expect(2).err
    assert codex.calls[0]["files"] == ["app.py"] and not (world.project / ".git").exists()


def test_masking_reach_neither_the_prompt_nor_the_copy(world):
    body = [f"{'MIIEvQIBADANBgkq' * 3}{line:04}" for line in range(100)]
    key = "\n".join(["-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----\n"])
    world.commit(
        {
            "old.py": f"t = '{TOKEN}'\n",
            "k.txt": key,
            ".env.old": "MOVED=canary",
            ".gitignore": "ignored\n",
        }
    )
    world.git("mv", ".env.old", "notes.txt")
    private = [
        ".env",
        ".env.staging",
        ".env-local",
        "id_rsa",
        ".npmrc",
        "a/credentials.json",
        "A.PEM",
        "app.sqlite3",
    ]
    for path in (*private, "ignored"):
        world.write(path, "canary")
    world.write("old.py", "t = read()\n")
    world.write("new.py", f"u = '{TOKEN}'\n")
    world.write("k.txt", key.replace(f"{body[50]}\n", ""))
    copied = world.base / "copied"
    quoting = finding(file=".env", evidence="canary")
    codex = world.fake("codex", Turn(reply(quoting), shell=f"cat * > {copied}"))
    done = world.ro("review", "--json").expect(3).json
    for text in (codex.calls[0]["prompt"], copied.read_text()):
        assert "u = '[masked:" in text
        assert not [secret for secret in ("canary", TOKEN, "MIIEvQ") if secret in text]
    assert "-t = '[masked:" in codex.calls[0]["prompt"]
    assert codex.calls[0]["files"] == [".gitignore", "k.txt", "new.py", "old.py"]
    assert reasons(done["left_out"]) == dict.fromkeys(
        [*private, ".env.old", "notes.txt"], "secret file"
    )
    assert not done["findings"][0]["verified"]


def test_noise_is_listed_and_not_sent(world, codex):
    world.commit({"sly.py": "x = 1\n"})
    world.configure("review:\n  exclude: ['private/']\n")
    noise = {
        "uv.lock": ("lock file", "noise"),
        "logo.png": ("binary", b"noise\0" * 20_000),
        "film.mp4": ("binary", b"noise\0" * 2_000_000),
        "api.go": ("generated", "// Code generated by x. DO NOT EDIT.\nnoise"),
        "private/a.py": ("excluded by review.exclude", "noise"),
    }
    for path, (_, content) in noise.items():
        world.write(path, content)
    done = world.ro("review", "--json").expect(3).json
    assert done["outcome"] == "incomplete" and not codex.calls
    assert reasons(done["left_out"]) == {path: reason for path, (reason, _) in noise.items()}
    world.write("sly.py", "# @generated\nx = 2\n")
    world.ro("review").expect()
    assert "+x = 2" in codex.calls[0]["prompt"] and "noise" not in codex.calls[0]["prompt"]


@pytest.mark.slow
def test_odd_files_and_the_users_diff_settings(world):
    world.commit(
        {"before.py": "kept = 1\n" * 20, "becomes_link": "text\n", ".gitattributes": "*.py -diff\n"}
    )
    for setting, value in {
        "diff.noprefix": "true",
        "diff.external": "false",
        "color.ui": "always",
    }.items():
        world.git("config", setting, value)
    world.git("mv", "before.py", "after.py")
    (world.project / "becomes_link").unlink()
    (world.project / "becomes_link").symlink_to("after.py")
    world.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},library")
    (world.project / "library").mkdir()
    odd = {
        "with space.py": b"first = 1\n",
        "файл 文件.py": b"\xef\xbb\xbfsecond = 2\r\n",
        'a"b\nc.py': b"third = 3",
        "-dash*.py": "fourth = 4\n".encode("utf-16"),
        os.fsdecode(b"caf\xe9.py"): b"fifth = 5 # caf\xe9\n",
    }
    quotes = ["first = 1", "second = 2", "third = 3", "fourth = 4", "fifth = 5"]
    for path, content in odd.items():
        world.write(path, content)
    found = [finding(quote, quote, file=path) for path, quote in zip(odd, quotes, strict=True)]
    codex = world.fake("codex", Turn(reply(*found)))
    done = world.ro("review", "--json").expect(1).json
    assert {f["file"] for f in done["findings"] if f["verified"]} == set(odd)
    for expected in (
        *(f"\n+{quote}" for quote in quotes),
        "rename to after.py",
        "+Subproject commit 111",
        "+after.py",
    ):
        assert expected in codex.calls[0]["prompt"]
    for args in (("review",), ("review", "--format", "sarif"), ("review", "--format", "markdown")):
        assert "fifth = 5" in world.ro(*args).expect(1).out


def test_a_small_change_goes_with_its_surroundings_and_the_decisions(world):
    lines = [f"line_{number}\n" for number in range(200)]
    world.commit(
        {
            "app.py": "".join(lines),
            "memory/decisions.md": "# Decisions\n\n- Money is held in cents.\n",
        }
    )
    world.write("app.py", "".join(lines).replace("line_100\n", "changed\n"))
    prompt = sent(world)
    assert (
        " line_75\n" in prompt and " line_5\n" not in prompt and "Money is held in cents." in prompt
    )


@pytest.mark.slow
def test_a_large_change_is_split_and_all_of_it_is_sent(world, codex):
    lines = [f"value_{number} = {'é' * 30}" for number in range(8000)]
    world.write("big.py", "\n".join(lines))
    for number in range(3000):
        world.write(f"many/{number}.py", f"small_{number}\n")
    assert world.ro("review", "--json").expect().json["outcome"] == "clean"
    added = {line[1:] for call in codex.calls for line in call["prompt"].split("\n")}
    assert added >= {*lines, *(f"small_{number}" for number in range(3000))}
    assert (
        len(codex.calls) > 3 and max(len(call["prompt"].encode()) for call in codex.calls) < 210_000
    )


def test_past_the_limit_nothing_is_spent(world, codex):
    world.commit({"same_size.py": "old_value = 1\n" * 20_000})
    world.write("same_size.py", "new_value = 2\n" * 20_000)
    error = world.ro("review", "--max-calls", "2").expect(2).err
    assert "more than 2 calls" in error and "--path" in error and "same_size.py" in error
    assert not codex.calls


def test_a_file_too_large_to_send_is_never_clean(world, codex):
    world.write("app.py", BUGGY)
    for path in ("staged.sql", "untracked.sql"):
        world.write(path, "insert into t values (1);\n" * 420_000)
    world.git("add", "staged.sql")
    done = world.ro("review", "--json").expect(3).json
    assert done["outcome"] == "incomplete" and set(reasons(done["not_reviewed"])) == {
        "staged.sql",
        "untracked.sql",
    }


def test_a_long_focus_arrives_whole(world, codex):
    world.write("app.py", BUGGY)
    world.ro("review", "-", input="-x " + "word " * 60_000 + "end").expect()
    assert "-x " + "word " * 60_000 + "end" in codex.calls[0]["prompt"]
