"""uv, Poetry and pip in the sandboxed copy: the copy's code, with the user's packages."""

import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.ecosystems.lab import agents, workflow
from tests.support.world import TOOLS
from tests.workflows.sample import CALC, TASK, TEST_ADD, TEST_ODD, calls, step

pytestmark = pytest.mark.slow

WHEELS = TOOLS / "python/wheels"
USES_HALVES = CALC + "\n\ndef half(n):\n    import halves\n\n    return n / halves.TWO\n"
HATCH = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
SOURCES = {"src/calc/__init__.py": CALC, "tests/test_add.py": TEST_ADD, ".gitignore": ".venv\n"}


def make_wheel(folder, name, version="1", code="", requires=()):
    info = f"{name}-{version}.dist-info"
    fields = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {it}" for it in requires)]
    contents = {
        f"{name}.py": code,
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", *fields, ""]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in contents.items():
            wheel.writestr(member, text)
    return path


def offer_halves(world):
    """Offer `halves`, which needs a newer `numbers2` than the one that is returned."""
    folder = world.base / "wheels"
    make_wheel(folder, "halves", code="from numbers2 import TWO", requires=["numbers2>=2"])
    make_wheel(folder, "numbers2", "2", "TWO = 2")
    return make_wheel(folder, "numbers2", "1", "TWO = 1")


def pyproject(*dependencies, rest=""):
    fields = f'name = "calc"\nversion = "1"\nrequires-python = ">={sys.version.split()[0]}"'
    return f"[project]\n{fields}\ndependencies = {list(dependencies)}\n{rest}"


def install(world, environment, *packages):
    uv = Path(sys.executable).with_name("uv")
    options = ("--offline", "--no-index", "--find-links", WHEELS, "--compile-bytecode")
    world.run(uv, "pip", "install", "--python", environment, *options, *packages).expect()


def versions(*folders):
    paths = [path for folder in folders for path in folder.rglob("*")]
    return {path: path.lstat().st_mtime_ns for path in paths}


def build_with_halves(world, edits, users_folders, *options):
    """Have a builder add a dependency, and check that only the copy got it."""
    before = versions(*users_folders)
    edits = {"src/calc/__init__.py": USES_HALVES, "tests/test_odd.py": TEST_ODD, **edits}
    agents(world, step("build", edits))
    world.ro("trust", "--yes").expect()
    run = workflow(world, "auto-ralph", TASK, *options)
    assert world.read("src/calc/__init__.py") == USES_HALVES
    assert before
    assert versions(*users_folders) == before
    return run


def test_uv_runs_offline_and_installs_an_added_dependency(world):
    world.link("uv", Path(sys.executable).with_name("uv"))
    old = offer_halves(world)
    rest = f'{HATCH}[tool.uv]\nno-index = true\nfind-links = ["{WHEELS}", "{old.parent}"]\n'
    world.commit({**SOURCES, "pyproject.toml": pyproject("pytest", "numbers2<2", rest=rest)})
    world.run("uv", "sync", "--offline", "--compile-bytecode", "-p", sys.executable).expect()
    world.commit()
    edits = {"pyproject.toml": pyproject("pytest", "halves", rest=rest)}
    run = build_with_halves(world, edits, [world.project / ".venv", world.home / ".cache/uv"])
    assert run["test_command"] == "uv run python -m pytest"


def test_uv_takes_from_the_users_cache_what_no_index_can_give(world):
    world.link("uv", Path(sys.executable).with_name("uv"))
    wheels = offer_halves(world).parent
    for name in ("halves", "numbers2"):
        links = [f'<a href="../{path.name}">a</a>' for path in wheels.glob(f"{name}-*")]
        world.write(wheels / name / "index.html", "".join(links))
    handler = partial(SimpleHTTPRequestHandler, directory=wheels)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rest = f'[tool.uv]\nindex-url = "http://127.0.0.1:{server.server_port}"\n'
        for dependencies in (["halves"], []):
            world.write("pyproject.toml", pyproject(*dependencies, rest=rest))
            world.run("uv", "sync", "-p", sys.executable).expect()
        server.shutdown()
    world.commit(SOURCES)
    install(world, world.project / ".venv", "pytest")
    edits = {"pyproject.toml": pyproject("halves", rest=rest)}
    command = "uv sync && PYTHONPATH=src uv run pytest"
    build_with_halves(world, edits, [world.home / ".cache/uv"], "--verify", command)


def test_poetry_finds_its_environment_from_the_copy(world):
    world.link("poetry", TOOLS / "python/poetry/bin/poetry")
    wheel = make_wheel(world.base / "wheels", "halves", code="TWO = 2")
    world.commit({**SOURCES, "pyproject.toml": pyproject()})
    world.run("poetry", "install").expect()
    world.commit()
    [environment] = world.home.glob(".cache/pypoetry/virtualenvs/calc-*")
    install(world, environment, "pytest")
    edits = {"pyproject.toml": pyproject(f"halves @ {wheel.as_uri()}")}
    run = build_with_halves(world, edits, [world.home / ".cache/pypoetry"])
    assert run["test_command"] == "poetry run python -m pytest"


def test_pip_leaves_the_users_python_alone_and_its_installed_project_is_not_tested(world):
    old = offer_halves(world)
    sources = f"--no-index\n--find-links {old.parent}\n"
    world.commit({**SOURCES, "pyproject.toml": pyproject(rest=HATCH), "requirements.txt": sources})
    environment = world.base / "python"
    world.run(sys.executable, "-m", "venv", environment).expect()
    install(world, environment, "pytest", old, ".")
    world.env["PATH"] = f"{environment}/bin:{world.env['PATH']}"
    build_with_halves(world, {"requirements.txt": f"{sources}halves  # new\n"}, [environment])


def test_a_dependency_that_cannot_be_had_goes_back_to_the_builder(world):
    world.commit({"calc.py": CALC, "test_add.py": TEST_ADD, "requirements.txt": "--no-index\n"})
    turns = [step("build", {"requirements.txt": "--no-index\nabsent\n"}), step("fix")]
    fakes = agents(world, *turns)
    workflow(world, "auto-ralph", TASK, "--verify", "pytest", code=1)
    [repair, *_] = [call for fake in fakes for call in calls(fake, "fix")]
    assert "No matching distribution found for absent" in repair["prompt"]
    assert "--access network" in repair["prompt"]
