import http.server
import json
import os
import threading
from pathlib import Path

import pexpect
import pytest

from ro.plugins import contents, host_links, versions
from ro.plugins.host_links import find_link_targets
from ro.predecessors.codex_os_plugins import adopt_plugins
from tests.plugins.making import (
    commit,
    everything,
    folder,
    installed_text,
    links,
    listed,
    repository,
    skill,
    url,
    with_hosts,
)


def install(world, *args, **options):
    return world.ro("plugin", "install", *args, **options)


def test_the_shipped_plugins_install_offline_and_leave_no_trace(world):
    with_hosts(world)
    for name in ("sql-helper", "debug-helper", "api-designer"):
        install(world, name).expect()
        assert len(links(world, name)) == 2
    assert "already" in install(world, "sql-helper").expect().err
    world.ro("plugin", "remove", *listed(world)).expect()
    assert not listed(world) and not links(world, "sql-helper")
    assert not list((world.data_dir / "plugins").iterdir())


def test_the_whole_folder_arrives_byte_for_byte_and_pinned(world):
    world.git("config", "--global", "core.autocrlf", "input")
    files = {
        "SKILL.md": skill("zebra"),
        "scripts/run.sh": "#!/bin/sh\n",
        ".gitattributes": "* text eol=crlf\n",
    }
    (folder(world, "repo", files) / "scripts/run.sh").chmod(0o755)
    pinned = commit(
        world,
        "repo",
        {"logo.png": b"\x89PNG\0\xff\xe2\x80\xae", "alias.sh": Path("scripts/run.sh")},
    )
    [row] = install(world, url(world, "repo"), "--json").expect().json
    assert (row["name"], row["source"], row["commit"]) == ("zebra", url(world, "repo"), pinned)
    path = Path(row["path"])
    assert (
        set(contents.list_files(path)) == {*files, "logo.png", "alias.sh"}
        and not (path / ".git").exists()
    )
    assert (path / "alias.sh").read_bytes() == b"#!/bin/sh\n" and os.access(
        path / "scripts/run.sh", os.X_OK
    )


def test_a_folder_gets_a_commit_only_if_it_is_that_commit(world):
    head = commit(world, "repo", {"a/SKILL.md": skill("a"), "b/SKILL.md": skill("b")})
    top = folder(world, "repo", {"b/SKILL.md": skill("b", body="Edited.")})
    assert install(world, top / "a", "--json").expect().json[0]["commit"] == head
    assert install(world, top / "b/SKILL.md", "--json").expect().json[0]["commit"] is None


def test_everything_that_real_repositories_hold_installs(world):
    files = {
        "skills/.curated/dotted/SKILL.md": skill("dotted"),
        "skills/braces/SKILL.md": skill("braces", body="{{ x }} {% y %}\n---\nmore"),
        "skills/folded/SKILL.md": skill("folded", ">\n  Two\n  lines."),
        "skills/manual/SKILL.md": skill("manual", more="disable-model-invocation: true\n"),
        "skills/elsewhere/SKILL.md": skill("renamed"),
        "skills/outer/SKILL.md": skill("outer"),
        "skills/outer/inner/SKILL.md": skill("inner"),
        "skills/outer/AGENTS.md": "Rules.",
        "skills/outer/CLAUDE.md": Path("AGENTS.md"),
        "skills/outer/gone.md": Path("../missing.md"),
        "skills/bare/SKILL.md": "# Bare\n\nNo front matter.\n",
        "skills/colon/SKILL.md": skill("colon", "Use when: always"),
        "skills/lower/skill.md": skill("lower"),
        "skills/caps/SKILL.md": skill("Big Name"),
        "skills/huge/SKILL.md": skill("huge", body="word " * 60_000),
        "skills/emoji/SKILL.md": skill(
            "emoji", body="👩‍💻 ❤️ 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
        ),
        ".agents/skills/braces/SKILL.md": skill("braces", body="{{ x }} {% y %}\n---\nmore"),
        ".gemini/colon/SKILL.md": Path("../../skills/colon/SKILL.md"),
        ".gemini/dangling/SKILL.md": Path("../../nowhere/SKILL.md"),
    }
    source = repository(world, files)
    assert "--skill" in install(world, source).expect(2).err
    assert "gone.md" in install(world, source, "--all").expect().err
    expected = (
        "bare big-name braces colon dotted emoji folded huge inner lower manual outer renamed"
    )
    assert sorted(listed(world)) == expected.split()
    assert installed_text(world, "outer", "CLAUDE.md") == "Rules."


def test_skills_are_picked_by_name_folder_or_path(world):
    source = repository(world, {f"s/{name}/SKILL.md": skill(f"the-{name}") for name in "abcd"})
    assert (
        "the-a, the-b"
        in install(world, source, "--skill", "the-a", "--skill", "nope").expect(2).err
    )
    install(world, source, "--skill", "the-a", "--skill", "b", "--skill", "s/c").expect()
    assert list(listed(world)) == ["the-a", "the-b", "the-c"]


def test_a_terminal_gets_a_picker_and_is_asked_about_hooks(world):
    with_hosts(world)
    source = repository(
        world, {"a/SKILL.md": skill("a"), "b/SKILL.md": skill("b", more="hooks: {}\n")}
    )
    child = pexpect.spawn(
        str(world.bin / "ro"), ["plugin", "install", source], env=world.env, cwd=world.project
    )
    for question, answer in (("Install which", "2"), ("brings hooks", "y")):
        child.expect(question, timeout=60)
        child.sendline(answer)
    child.expect(pexpect.EOF, timeout=60)
    assert list(listed(world)) == ["b"] and links(world, "b")


@pytest.mark.parametrize(
    ("written", "body"),
    [
        ("acme/kit/skills/zebra", "main"),
        ("https://github.com/acme/kit/tree/main/skills/zebra/", "main"),
        ("https://github.com/acme/kit/tree/feature/x/skills/zebra", "feature"),
        ("github.com/acme/kit/blob/main/skills/zebra/SKILL.md?plain=1", "main"),
        ("acme/kit/skills/zebra@feature/x", "feature"),
    ],
)
def test_github_addresses(world, written, body):
    world.git("config", "--global", f"url.{url(world, '')}/.insteadOf", "https://github.com/")
    top = folder(world, "acme/kit", {"skills/other/SKILL.md": skill("other")})
    commit(world, "acme/kit", {"skills/zebra/SKILL.md": skill("zebra", body="feature")})
    world.git("branch", "feature/x", cwd=top)
    commit(world, "acme/kit", {"skills/zebra/SKILL.md": skill("zebra", body="main")})
    assert [row["source"] for row in install(world, written, "--json").expect().json] == [
        "https://github.com/acme/kit"
    ]
    assert installed_text(world, "zebra") == skill("zebra", body=body)


def test_refs_and_ranges(world):
    tags = ("v1.2.0", "v1.10.0", "v2.0.0")
    commits = {
        tag: commit(world, "repo", {"SKILL.md": skill("zebra", body=tag)}, tag) for tag in tags
    }
    for ref, tag in (
        ("^1.2", "v1.10.0"),
        ("v1.2.0", "v1.2.0"),
        (commits["v1.10.0"][:9], "v1.10.0"),
    ):
        assert (
            install(world, url(world, "repo"), "--ref", ref, "--json").expect().json[0]["commit"]
            == commits[tag]
        )
        world.ro("plugin", "remove", "zebra").expect()
    assert "v2.0.0" in install(world, url(world, "repo"), "--ref", ">=3").expect(2).err


@pytest.mark.parametrize(
    ("wanted", "tag"),
    {
        "^1.2": "v1.10.0",
        "~1.2": "v1.2.3",
        "1.x": "v1.10.0",
        "1.2": "v1.2.3",
        "^0.1.0": "0.1.5",
        "*": "v2.0.0",
        ">=1.0,<1.10": "v1.2.3",
        ">= 1 < 2": "v1.10.0",
        "~=1.2.0": "v1.2.3",
        "==1.2.0": "v1.2.0",
        ">=3.0.0rc1": "v3.0.0-rc.1",
        ">2": None,
        "mian": None,
        ",": None,
    }.items(),
)
def test_the_newest_tag_in_a_range(wanted, tag):
    tags = ["0.1.5", "0.2.0", "v1.2.0", "v1.2.3", "v1.10.0", "v2.0.0", "v3.0.0-rc.1", "nightly"]
    assert versions.find_newest_tag(wanted, tags) == tag


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"b/SKILL.md": skill("../../escape")}, "leads out"),
        ({"b/SKILL.md": skill("x" * 65)}, "1 to 64"),
        ({"b/SKILL.md": skill("b"), "b/key": Path("../../../canary")}, "leads out"),
        ({"b/SKILL.md": skill("b"), "b/up": Path("../a")}, "leads out"),
        ({"b/SKILL.md": skill("b", body="Hi\U000e0041")}, "U+E0041"),
        ({"b/SKILL.md": skill("b", '"Hi \\u202e"')}, "U+202E"),
        (
            {"b/SKILL.md": skill("b"), "b/more.md": "\n\u202eevil"},
            "more.md has the hidden character U+202E on line 2",
        ),
        ({"b/SKILL.md": skill("a", body="Another.")}, "Two skills"),
        ({"b/SKILL.md": skill("reasoning")}, "ro's own"),
        ({"b/SKILL.md": skill("[b")}, "not valid YAML"),
        ({"b/SKILL.md": skill("b", body="x" * 2**20)}, "larger than 1 MB"),
        ({"b/SKILL.md": skill("b"), "b/data": bytes(contents.MAX_BYTES)}, "larger than 50 MB"),
    ],
)
def test_a_refusal_changes_nothing(world, files, cause):
    with_hosts(world)
    world.write(world.base / "canary", "secret")
    source = repository(world, {"a/SKILL.md": skill("a"), **files})
    before = everything(world)
    assert cause in install(world, source, "--all").expect(2).err
    assert everything(world) == before and not list((world.base / "tmp").iterdir())


def test_a_skill_file_that_is_a_link_out_is_refused(world):
    canary = world.write(world.base / "canary", skill("canary"))
    assert (
        "leads out" in install(world, folder(world, "linked", {"SKILL.md": canary})).expect(2).err
    )


def test_an_installed_plugin_is_never_replaced_or_escaped_from(world):
    install(world, folder(world, "one", {"SKILL.md": skill("zebra")})).expect()
    before = everything(world)
    assert (
        "remove zebra"
        in install(world, folder(world, "two", {"SKILL.md": skill("Zebra")})).expect(2).err
    )
    assert "update zebra" in install(world, folder(world, "one", {"more.md": "new"})).expect(2).err
    for name in ("..", ".", "", "zebra/..", "../plugins/zebra", str(world.home)):
        world.ro("plugin", "remove", "zebra", name).expect(2)
    assert everything(world) == before


def test_removing_keeps_the_users_edits(world):
    install(world, "sql-helper").expect()
    world.write(world.data_dir / "plugins/sql-helper/mine.md", "mine")
    said = world.ro("plugin", "remove", "sql-helper").expect().err
    [kept] = world.data_dir.rglob("mine.md")
    assert str(kept.parent) in said and not listed(world)


def test_parallel_installs_all_arrive(world):
    sources = [
        folder(world, f"s{number}", {"SKILL.md": skill(f"s{number}")}) for number in range(5)
    ]
    children = [world.start("ro", "plugin", "install", source) for source in sources]
    errors = [child.communicate()[1] for child in children]
    assert [child.returncode for child in children] == [0] * 5, errors
    assert [row["source"] for row in listed(world).values()] == list(map(str, sources))


def test_a_clone_that_wants_a_password_fails_at_once(world):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    server = world.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Refusing))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    world.callback(server.shutdown)
    world.program("askpass", f"touch {world.base}/asked")
    asking = dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS"), world.bin / "askpass")
    for login in ("", "me:hunter2@"):
        done = install(
            world, f"http://{login}127.0.0.1:{server.server_port}/private.git", env=asking
        ).expect(1)
        assert "credential" in done.err and "hunter2" not in done.err
    assert not (world.base / "asked").exists()


@pytest.mark.parametrize(
    "files",
    [
        {"SKILL.md": skill("zebra", more="allowed-tools: Bash\n")},
        {"SKILL.md": skill("zebra", more='"\\x68ooks": {Stop: []}\n')},
        {"SKILL.md": skill("zebra"), ".mcp.json": "{}"},
        {"SKILL.md": skill("zebra"), ".claude-plugin/plugin.json": "{}"},
        {
            "SKILL.md": skill("zebra"),
            "agents/openai.yaml": "dependencies:\n  tools:\n  - type: mcp\n",
        },
    ],
)
def test_what_would_run_in_a_host_waits_for_agreement(world, files):
    with_hosts(world)
    assert (
        "ro plugin install zebra --yes"
        in install(world, folder(world, "zebra", files)).expect().err
    )
    assert not links(world, "zebra")
    install(world, "zebra", "--yes").expect()
    assert len(links(world, "zebra")) == 2


def test_past_the_listing_budget_plugins_serve_ro_only(world):
    files = {
        f"s{number:02}/SKILL.md": skill(f"s{number:02}", "word " * 220) for number in range(20)
    }
    said = install(world, folder(world, "many", files), "--all").expect().err
    assert "s19: the hosts' listing budget" in said and "1,099 characters" in said
    assert (
        len(find_link_targets()) == host_links.LISTING_BUDGET // 1055 and len(listed(world)) == 20
    )


def test_the_registry_is_ours_and_the_users(world):
    source = repository(
        world, {"plugins/zebra/SKILL.md": skill("zebra"), "plugins/other/SKILL.md": skill("other")}
    )
    registry = world.write(
        world.config_dir / "plugin-registry.json", "\ufeff" + json.dumps({"Zebra": source})
    )
    found = world.ro("plugin", "search", "Postgres", "--json").expect().json
    assert [item["name"] for item in found] == ["sql-helper", "supabase-postgres-best-practices"]
    assert [row["name"] for row in install(world, "zebra", "--json").expect().json] == ["zebra"]
    assert "ro plugin search" in install(world, "unheard-of").expect(2).err
    registry.write_text("{,}")
    assert "line 1" in install(world, "zebra").expect(2).err


def test_codex_os_plugins_and_entries_are_brought_along_once(world):
    entries = {
        "sql-helper": "https://github.com/example/sql-helper.git",
        "mine": "https://example.invalid/mine.git",
    }
    files = {
        "plugins/old/SKILL.md": "# Old\n\nAdvice.",
        "plugins/bad/SKILL.md": skill("bad", body="\u202e"),
    }
    system = folder(world, "system", {**files, "plugin-registry.json": json.dumps(entries)})
    before = contents.hash_folder(system)
    notes = adopt_plugins(system)
    assert list(find_link_targets()) == ["old"] and any(
        "`bad` stays behind" in note for note in notes
    )
    assert json.loads((world.config_dir / "plugin-registry.json").read_text()) == {
        "mine": entries["mine"]
    }
    world.ro("plugin", "remove", "old").expect()
    adopt_plugins(system)
    assert not listed(world) and contents.hash_folder(system) == before


def test_a_name_means_the_original_and_not_a_tools_copy(world):
    places = (".agents/skills", "docs/fr/skills", "skills")
    files = {f"{place}/ledger/SKILL.md": skill("ledger", body=f"In {place}.") for place in places}
    files |= {f"{place}/tax/SKILL.md": skill("tax", body=f"In {place}.") for place in (".x", "y")}
    source = folder(world, "kit", files)
    install(world, source, "--skill", "ledger").expect()
    assert "In skills." in installed_text(world, "ledger")
    install(world, source, "--all").expect()
    assert "In y." in installed_text(world, "tax")
    install(world, source, "--skill", ".x/tax", "--project").expect()


def test_parts_in_a_submodule_or_in_lfs_are_refused_by_name_until_they_are_there(world):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    files = {
        f"{name}/SKILL.md": skill(name) for name in ("sub", "linked", "lfs", "reasoning", "ok")
    }
    files |= {"lfs/form.pdf": pointer, "linked/run.py": Path("../vendor/run.py")}
    helper = repository(world, {"run.py": "print(1)"}, name="helper")
    source = repository(world, files)
    top = world.base / "sources/repo"
    for path in ("sub/helper", "vendor"):
        world.git("-c", "protocol.file.allow=always", "submodule", "add", helper, path, cwd=top)
    commit(world, "repo", {})
    refused = install(world, source, "--all").expect(2).err
    causes = ("`sub`: helper is kept in a git submodule", "`linked`: run.py is kept in a git")
    causes += ("`lfs`: form.pdf is kept in Git LFS", "`reasoning` is the name")
    assert all(cause in refused for cause in causes) and not listed(world)
    skipped = install(world, source, "--all", "--skip-refused").expect().err
    assert all(cause in skipped for cause in causes) and list(listed(world)) == ["ok"]
    assert "git submodules: sub/helper, vendor" in skipped
    install(world, source, "--skill", "lfs", "--skip-refused").expect(2)

    world.git("clone", "--quiet", source, world.base / "clone")
    assert "git submodule" in install(world, world.base / "clone/sub").expect(2).err
    install(world, top / "sub").expect()
    assert installed_text(world, "sub", "helper/run.py") == "print(1)"
