"""A workflow delivers all that a builder made, or keeps and names the rest and does not exit 0."""

import pytest

from tests.workflows.sample import RIGHT, TASK, both, kept, python_project, review, step

IGNORED = "lib/\nbuild/\n*.log\n.env\nnode_modules/\n"


def pipeline(world, files=None, shell="", code=0, options=()):
    both(
        world,
        step("plan", answer="p"),
        step("build", {"calc.py": RIGHT, **(files or {})}, shell=shell),
        review(),
    )
    return (
        world.ro("pipeline", TASK, "--verify", "true", "--yes", "--json", *options)
        .expect(code)
        .json
    )


@pytest.fixture(autouse=True)
def ignoring(world):
    python_project(world, {".gitignore": IGNORED, "src/index.ts": "", "src/keep": ""})


@pytest.mark.slow
def test_edits_in_a_submodule_are_delivered(world):
    world.git("clone", "-q", ".", "../library")
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "sub")
    run = pipeline(world, {"sub/calc.py": "x = 2\n", "sub/new.py": "y = 1\n"})
    assert run["changed_files"] == ["calc.py", "sub/calc.py", "sub/new.py"]
    assert world.git("status", "--short", cwd=world.project / "sub") == " M calc.py\n?? new.py\n"


def tool(world, script):
    """A command whose text says nothing of what it writes."""
    world.program("tool", script)
    return "tool"


def test_ignored_sources_are_delivered_and_build_output_is_named(world):
    script = """mkdir -p lib src/build node_modules/x; echo 1 | tee lib/shell.py \
        src/build/deep.py lib/index.js \
        run.log build/copy.py node_modules/x/a.js; printf '\\0' > lib/app"""
    run = pipeline(world, {"lib/tool.py": "1\n", "build/tool.py": "1\n"}, tool(world, script))
    sources = ["build/tool.py", "lib/shell.py", "lib/tool.py", "src/build/deep.py"]
    assert world.git("ls-files", "--others").split() == sources
    assert "`build`, `lib/app`, `lib/index.js`, `node_modules`, `run.log`" in " ".join(run["notes"])


@pytest.mark.slow
def test_what_a_command_spells_out_or_moves_is_work_wherever_it_lies(world):
    world.commit({"scripts/release.sh": "echo release\n"})
    shell = f"""mkdir -p lib build; {tool(world, "echo compiled > build/out.js")}
cat build/out.js; echo ran > run.log
cat > lib/index.js <<'END'
export const half = (n) => n / 2;
END
git mv scripts build/scripts; cd build && printf 'set -e\\nmake all\\n' > setup.sh"""
    pipeline(world, shell=shell)
    delivered = ["build/scripts/release.sh", "build/setup.sh", "lib/index.js"]
    assert world.git("ls-files", "--others").split() == delivered
    undone = world.ro("undo", "--yes", "--json").expect().json
    assert not undone["lost_files"] and not (world.project / "build").exists()
    world.ro("undo", undone["id"], "--yes").expect()
    assert world.git("ls-files", "--others").split() == delivered


def test_what_a_build_generates_is_kept_aside_and_fails_nothing(world):
    world.commit(
        {".gitignore": f"{IGNORED}site/\nmany/\n*_pb2.py\nreport.xml\n", "docs/page.html": ""}
    )
    mine = ["api_pb2.py", "site/index.html"]
    for path in mine:
        world.write(path, "mine\n")
    script = """mkdir site many; echo new | tee site/index.html site/app.js api_pb2.py report.xml
        cd many; seq 2001 | xargs touch"""
    run = pipeline(world, shell=tool(world, script))
    assert world.git("ls-files", "--others").split() == mine and run["changed_files"] == ["calc.py"]
    kept_in = next(world.state_dir.glob("patches/*/build"))
    assert (
        str(kept_in) in " ".join(run["notes"]) and (kept_in / "site/app.js").read_text() == "new\n"
    )


@pytest.mark.parametrize(
    ("shell", "code"), [("echo B=2 >> .env", 3), ("cp .env lib.env; printf '\\0' >> dev.db", 0)]
)
def test_a_commands_edit_to_an_included_file_counts_unless_it_is_a_database(world, shell, code):
    world.commit(
        {
            ".gitignore": "*.env\n*.db\n",
            ".worktreeinclude": ".env\ndev.db\n",
            ".env": "A=private\n",
            "dev.db": "",
        }
    )
    run = pipeline(world, shell=shell, code=code)
    assert (
        run["changed_files"] == ["calc.py"]
        and world.read(".env") == "A=private\n"
        and "private" not in kept(run)
    )
    if code:
        assert next(world.state_dir.glob("patches/*/build/.env")).read_text() == "A=private\nB=2\n"


def test_a_new_file_where_the_user_has_an_ignored_one_is_kept_as_a_patch(world):
    world.write("lib/h.py", "the user's\n")
    run = pipeline(world, {"lib/h.py": "the builder's\n"}, code=3)
    assert (world.read("calc.py"), world.read("lib/h.py")) == (RIGHT, "the user's\n")
    assert "lib/h.py" in run["error"] and "+the builder's" in kept(run, "left-out")
    assert "the user's" not in kept(run) + kept(run, "left-out")
    assert "lib/h.py" in world.ro("flow", "apply", "left-out").expect(3).err
    (world.project / "lib/h.py").unlink()
    world.ro("flow", "apply", "left-out").expect()
    assert world.read("lib/h.py") == "the builder's\n"


@pytest.mark.slow
def test_large_files_are_kept_and_named(world):
    run = pipeline(world, shell="truncate -s 11M large.dat; truncate -s 51M huge.dat", code=3)
    assert (
        "large.dat" in run["error"]
        and "huge.dat" in run["error"]
        and world.read("calc.py") == RIGHT
    )
    assert next(world.state_dir.glob("patches/*/build/huge.dat")).stat().st_size == 51 * 2**20
    world.ro("flow", "apply", "left-out").expect()
    assert (world.project / "large.dat").stat().st_size == 11 * 2**20


def test_an_edit_to_an_included_file_is_kept_outside_the_patches(world):
    world.commit({".worktreeinclude": ".env\n", ".env": "A=private\n"})
    run = pipeline(world, {".env": "A=private\nB=2\n"}, code=3)
    assert (
        ".env" in run["error"]
        and world.read(".env") == "A=private\n"
        and "private" not in kept(run)
    )
    assert next(world.state_dir.glob("patches/*/build/.env")).read_text() == "A=private\nB=2\n"
