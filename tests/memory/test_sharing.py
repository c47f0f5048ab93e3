"""--context and --share."""

import hashlib
import shutil

import pytest

from tests.benchmarks import memory_corpus

RULE = "Tokens are signed with Ed25519."


@pytest.fixture
def other(world):
    world.fake("codex")
    world.commit({"AGENTS.md": "ours\n"})
    folder = world.base / "auth"
    world.write(
        folder / "memory/decisions.md", f"- {RULE}\n- See {folder}/keys and {world.home}/notes.\n"
    )
    return folder


def prompt(world, *args):
    return world.ro("--dry-run", "--json", *args, "how are tokens signed").expect().json["prompt"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def copy_of(world, other):
    return world.project / f"memory/shared_{hashlib.sha1(bytes(other)).hexdigest()[:10]}.md"


def test_context_is_read_for_one_run_and_nothing_is_written(world, other):
    before = contents(other)
    assert RULE in prompt(world, "--context", "../auth")
    world.ro("--context", "../auth", "a task").expect()
    assert contents(other) == before and world.git("status", "--porcelain", "--ignored") == ""
    assert RULE not in prompt(world)


def test_a_large_context_gives_what_is_relevant_and_where_the_rest_is(world, other):
    world.write(other / "memory/decisions.md", memory_corpus.memory([RULE], 2000, "bullets"))
    text = prompt(world, "--context", other)
    assert RULE in text and f"search {other}.)" in text and len(text) < 20_000
    assert str(other) not in prompt(world, "--share", other)


def test_a_project_with_only_templates_gives_its_readme_and_instructions(world, other):
    shutil.rmtree(other / "memory")
    world.write(other / "Readme.md", "# Auth\n\nIssues tokens.\n")
    world.write(other / "AGENTS.md", "Run make check.\n")
    world.ro("init", cwd=other).expect()
    text = prompt(world, "--context", other)
    assert "Issues tokens." in text and "Run make check." in text


def test_a_name_is_looked_up_in_the_projects_folder_and_a_file_will_do(world, other):
    assert RULE in prompt(world, "--context", other / "memory/decisions.md")
    shutil.copytree(other, world.home / "projects/login")
    assert RULE in prompt(world, "--context", "login")


def test_the_other_project_cannot_pull_in_more(world, other):
    world.write(world.base / "third/a.md", "- canary\n")
    world.write(other / "memory/shared_0123456789.md", "- canary\n")
    world.write(other / "docs/a.md", "- its own source\n")
    world.write(other / ".ro/config.yaml", "memory:\n  sources: [../third, docs, memory]\n")
    (other / "memory/link.md").symlink_to(world.base / "third/a.md")
    text = prompt(world, "--context", other)
    assert "its own source" in text and "canary" not in text


@pytest.mark.parametrize("option", ["--context", "--share"])
@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("https://example.invalid/a", "URL"),
        ("git@example.invalid:a/b.git", "URL"),
        ("../nowhere", "no project or file"),
        ("../auth/.env", "secrets"),
        (".", "this project"),
    ],
)
def test_what_cannot_be_read_is_refused_before_anything_is_done(world, other, option, path, cause):
    world.write(other / ".env", "A=1\n")
    assert cause in world.ro(option, path, "a task").expect(2).err
    assert not (world.project / "memory").exists()


def test_share_keeps_a_copy_without_paths_out_of_git_for_runs_that_name_it(world, other):
    before = contents(other)
    assert RULE in prompt(world, "--share", other) and not (world.project / "memory").exists()
    world.ro("--share", other, "a task").expect()
    kept = copy_of(world, other).read_text()
    assert RULE in kept and "See auth/keys and ~/notes." in kept and str(world.base) not in kept
    assert world.git("status", "--porcelain") == "" and contents(other) == before
    assert RULE not in prompt(world)
    assert prompt(world, "--context", other).count(RULE) == 1
    shutil.rmtree(other)
    world.ro("--share", other, "a task").expect()
    assert RULE in prompt(world, "--share", other)


def test_sharing_again_refreshes_the_copy_and_keeps_other_text(world, other):
    copy = world.write(copy_of(world, other), f"source: {other}\n\n## Update 1\n- from before")
    world.write("memory/.gitignore", "drafts/")
    world.ro("--share", other, "a task").expect()
    copy.write_text(copy.read_text() + "\n- my own note\n")
    world.write(other / "memory/decisions.md", "- Tokens are signed with RSA.\n")
    world.ro("--share", other, "a task").expect()
    for text in (copy.read_text(), prompt(world, "--share", other)):
        assert "from before" in text and "my own note" in text and "RSA" in text
        assert RULE not in text and str(other) not in text
    assert world.read("memory/.gitignore") == "drafts/\nshared_*.md\n"
