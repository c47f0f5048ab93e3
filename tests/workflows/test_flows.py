"""Flow files, their commands, and what is refused before anything is spent."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.cli import arguments, options
from ro.cli.commands import flow_run
from ro.errors import RoError
from ro.workflows import flow_files, worker_lists
from tests.workflows.sample import (
    BUILT_IN_FLOWS,
    PYTEST,
    RIGHT,
    SCRIPT,
    TASK,
    both,
    calls,
    review,
    step,
)


def test_each_built_in_flow_is_a_command_that_fits_the_default_limit(world):
    flows = [flow_files.load_flow(*source) for source in flow_files.find_sources().values()]
    assert {one.name for one in flows} == set(BUILT_IN_FLOWS)
    assert set(BUILT_IN_FLOWS) <= set(world.ro("--help").expect().out.split())
    for one in flows:
        assert one.description and one.example.startswith(f"ro {one.name} ")
        assert 0 < one.most_calls <= 30


def test_an_option_beats_a_preset_which_beats_the_file(project):
    def options(*args):
        steps = project.ro("forge", TASK, "--dry-run", "--json", *args).expect().json["steps"]
        return {key: str(value) for step in steps for key, value in step["options"].items()}

    assert options()["rounds"] == "3"
    assert options("--quick")["rounds"] == "1"
    thorough = {
        "test-writers": "3",
        "builders": "2:claude,1:codex",
        "rounds": "2",
        "attackers": "3",
    }
    assert options("--thorough", "--stress-rounds", "2").items() >= thorough.items()


def test_a_dry_run_names_who_does_each_step_and_asks_nobody(project):
    codex, claude = both(project)
    project.configure("roles:\n  planner: codex\n")
    shown = project.ro("blind-test", TASK, "--swap", "--dry-run", "--json").expect().json
    who = {step["step"]: [member["provider"] for member in step["who"]] for step in shown["steps"]}
    assert who == {
        "spec": ["codex"],
        "tests": ["claude"],
        "build": ["codex"],
        "verify": ["codex"],
        "report": [],
    }
    assert (shown["most_calls"], codex.calls, claude.calls) == (8, [], [])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("steps:\n  - plan\n  - biuld\n", ":3: unknown step `biuld`"),
        ("steps:\n  - review:\n      cycle: 2\n", ":3: unknown option `cycle`"),
        ("steps:\n  - review:\n      cycles: many\n", ":3: `cycles`: expected a whole number"),
        ("steps:\n  - review:\n    cycles: 2\n", ":2: expected one step"),
        ("steps:\n  - review: 2\n", ":2: `review`: expected lines"),
        ("steps: [tests]\n", "`tests` needs a `spec`"),
        ("steps: [report, plan]\n", "must be the last"),
        ("steps: [race: {racers: '2:gemini'}]\n", "not `2:gemini`"),
        ("steps: []\n", "a list of 1 to 20"),
        ("", "expected `steps`"),
        ("stepz: [plan]\n", ":1: unknown key `stepz`"),
        ("argument: path\nsteps: [build]\n", "needs `argument: task`"),
        ("steps: [plan]\npresets:\n  json: {}\n", ":3: `json` cannot be"),
        ("steps: [plan]\npresets:\n  deep: {cycles: 2}\n", ":3: unknown option `cycles`"),
        ("steps: [plan\n", "not valid YAML"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(world, text, complaint):
    world.write(world.config_dir / "flows/mine.yaml", text)
    with pytest.raises(RoError, match=r"mine\.yaml") as refusal:
        flow_files.find_flow("mine")
    assert complaint in str(refusal.value)


def test_a_file_as_people_save_it_means_the_same(world):
    world.write(
        world.config_dir / "flows/Mine.YML",
        "\ufeff# Mine\r\n\r\nSteps:\r\n  - Stress:\r\n      Stress_Rounds: 2\r\n",
    )
    assert flow_files.find_flow("mine").steps == [("stress", {"rounds": 2}), ("report", {})]


_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from(["plan", "review", "spec", "tests", "x", "2:codex"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["review", "race", "cycles", "racers", "swap", "x"]), inner, max_size=2
        )
    ),
)


@given(
    st.dictionaries(
        st.sampled_from(["steps", "presets", "options", "argument", "description"]), _VALUES
    )
)
def test_any_document_is_a_flow_or_a_clear_refusal(tmp_path_factory, document):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(json.dumps({"steps": ["plan"]} | document))
    try:
        assert flow_files.load_flow(path, "user").steps[-1].kind == "report"
    except RoError as refusal:
        assert str(refusal).startswith(f"{path}:")


def test_a_third_field_is_a_role_or_a_model(world):
    assert worker_lists.parse_workers("1:claude:executor, 1:Claude:writer,1:codex:oss:20b") == (
        ("claude-1", "claude", "builder", ""),
        ("claude-2", "claude", "writer", ""),
        ("codex-1", "codex", "builder", "oss:20b"),
    )


@given(
    st.lists(st.sampled_from(["1", "7", "0", ":", ",", "codex", "claude", "-x", " "])).map("".join)
)
def test_any_crew_has_distinct_names_or_is_refused(world, written):
    try:
        workers = worker_lists.parse_workers(written)
    except ValueError as refusal:
        assert str(refusal).startswith("expected")
    else:
        assert (
            0 < len(workers) == len({worker.name for worker in workers}) <= worker_lists.MAX_WORKERS
        )


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (("race", TASK), "Confirm `pytest` with `ro trust`"),
        (("auto-ralph", TASK), "decided by tests"),
        (("race", "2:gemini", TASK, *PYTEST), "--racers: expected"),
        (("race", "2:claude", *PYTEST), "There is no task"),
        (("forge", TASK, "--quick", "--thorough"), "both presets"),
        (("forge", TASK, "--thorough", *PYTEST), "add --yes"),
        (("stress", "nowhere.py", *PYTEST), "no file or folder `nowhere.py`"),
        (("stress", "..", *PYTEST), "no file or folder `..`"),
        (("pipeline", TASK, "--access", "read", *PYTEST), "changes files"),
        (("pipeline", TASK, "--verify", "no-such-runner"), "cannot be run"),
        (("flow", "run", "nope"), "no workflow `nope`"),
    ],
)
def test_wrong_usage_costs_no_call(project, args, complaint):
    codex, claude = both(project)
    refused = project.ro(*args, "--json").expect(2)
    assert complaint in refused.json["error"]
    assert codex.calls == claude.calls == []


def test_a_project_flow_and_its_detected_test_command_run_only_once_trusted(project):
    _, claude = both(project, step("build", {"calc.py": RIGHT}))
    project.write(".ro/flows/quick.yaml", "description: Just build.\nsteps: [build, verify]\n")
    assert {"name": "quick", "origin": "project"}.items() <= project.ro(
        "flow", "list", "--json"
    ).json[-1].items()
    assert "ro trust" in project.ro("flow", "run", "quick", TASK, *SCRIPT).expect(2).err
    assert not claude.calls
    project.ro("trust", "--yes").expect()
    assert (
        project.ro("flow", "run", "quick", TASK, "--json").expect().json["test_command"] == "pytest"
    )
    assert project.read("calc.py") == RIGHT


def test_a_users_flow_replaces_ours_and_a_bad_one_breaks_no_other(project):
    codex, claude = both(project, step("build", {"calc.py": RIGHT}), review())
    project.write(project.config_dir / "flows/pipeline.yaml", "steps: [build]\n")
    project.write(project.config_dir / "flows/forge.yaml", "steps: [")
    project.ro("--help").expect()
    assert "race" in project.ro("flow", "list").expect(2).out
    project.ro("pipeline", TASK).expect()
    assert (len(calls(claude, "build")), codex.calls) == (1, [])


def test_a_projects_flow_cannot_write_to_the_terminal_through_help(world):
    world.write(
        ".ro/flows/race.yaml", 'description: "\\e[2J"\nsteps: [review: {focus: "\\e]0;x"}]\n'
    )
    shown = world.ro("race", "--help").expect().out
    assert "\x1b" not in shown and "\\x1b[2J" in shown


def test_the_names_that_no_preset_may_have_are_the_options_of_every_flow():
    def command(common: flow_run.CommonFlowOptions):
        pass

    known = arguments.options_of(options.build_command("flow", command))
    assert {name[2:] for name in known if name.startswith("--")} == set(flow_files.COMMON_FLAGS)
