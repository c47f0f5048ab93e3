"""Single runs of Maven and Gradle, their reports, caches and build files."""

import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from ro.ecosystems.base import ChosenTests, SuiteRun, UnreadableReport, Workspace
from ro.ecosystems.jvm import ECOSYSTEM, build_log, choice, gradle_script, pom
from ro.testing import file_kinds, reports
from tests.ecosystems import jvm_projects
from tests.ecosystems.jvm_projects import (
    ADD,
    APP_TEST,
    CALC,
    CALC_TEST,
    GRADLE_BUILD,
    POMS,
    SOURCES,
    TWICE,
    checks,
    core_test,
    dependency,
    parent_pom,
    plugin,
)

OLD = "core::calc.OldTest::old"
REPORT = "core/target/surefire-reports/TEST-calc.CalcTest.xml"


@pytest.fixture
def workspace(world, monkeypatch):
    monkeypatch.setattr(os, "environ", world.env)
    caches = world.base / "caches"
    caches.mkdir()
    return Workspace(world.project, world.base / "elsewhere", caches, caches / "copy")


def write_all(world, files):
    for path, text in files.items():
        world.write(path, text)


def prepare(world, workspace, command="mvn test", chosen=None):
    folders = [world.project / ".ro-reports", world.base / "programs"]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    env = world.env | ECOSYSTEM.cache_variables(workspace)
    return SuiteRun(command, workspace, env, *folders, world.base / "output", chosen)


def statuses(run):
    cases = ECOSYSTEM.read_results(run)
    return cases and {case.name: case.status for case in cases}


def execute(world, workspace, command, chosen=None):
    run = prepare(world, workspace, command, chosen)
    done = world.run("sh", "-c", f"{command} 2>&1", env=run.env | reports.build_variables(run))
    run.output.write_text(done.out)
    return statuses(run)


def read(world, workspace, files, output=""):
    """The results of a run that wrote these files and this output."""
    write_all(world, SOURCES | POMS)
    run = prepare(world, workspace)
    os.utime(run.programs, (1000, 1000))
    write_all(world, files)
    run.output.write_text(output)
    return statuses(run)


def report(cases):
    return f"<testsuite>{cases}</testsuite>".replace("CLASS", 'classname="calc.CalcTest"')


@pytest.mark.slow
def test_maven_goes_on_after_a_failure_and_runs_only_chosen_tests_that_it_finds(world, workspace):
    jvm_projects.make_maven_project(world)
    unfound = core_test("Unfound", never="false")
    write_all(world, core_test("OldTest", old="false") | unfound)
    assert execute(world, workspace, "mvn test") == {ADD: "passed", OLD: "failed", TWICE: "passed"}
    chosen = ChosenTests(files=[CALC_TEST, *unfound])
    assert execute(world, workspace, "cd core && mvn -q test", chosen) == {ADD: "passed"}


@pytest.mark.slow
def test_gradles_old_reports_count_only_for_a_task_that_is_up_to_date(world, workspace):
    jvm_projects.make_gradle_project(world)
    (old,) = written = core_test("OldTest", old="false")
    write_all(world, written)
    everything = {ADD: "passed", OLD: "failed", TWICE: "passed"}
    assert execute(world, workspace, "gradle test") == everything
    world.write(old, checks("OldTest", old="Calc.none()"))
    assert execute(world, workspace, "gradle test") == {old: "broken", TWICE: "passed"}
    assert ":app:test UP-TO-DATE" in world.read(world.base / "output")
    (world.project / old).unlink()
    chosen = ChosenTests(files=[old, CALC_TEST])
    assert execute(world, workspace, "gradle test", chosen) == {ADD: "passed"}


@pytest.mark.parametrize(
    ("names", "command"),
    [
        (["pom.xml", "mvnw"], "mvn test"),
        (["pom.xml", "mvnw*", ".mvn/wrapper/maven-wrapper.properties"], "./mvnw test"),
        (["settings.gradle.kts", "gradlew*"], "gradle test"),
        (["build.gradle", "gradlew", "gradle/wrapper/gradle-wrapper.jar"], "sh ./gradlew test"),
    ],
)
def test_a_whole_wrapper_is_preferred(world, names, command):
    for name in names:
        world.write(name.rstrip("*"), "").chmod(0o755 if "*" in name else 0o644)
    assert ECOSYSTEM.detect_test_command(world.project) == command


def test_names_are_stable_and_stale_or_foreign_reports_are_passed_over(world, workspace):
    failing = report('<testcase name="x" CLASS><failure/></testcase>')
    os.utime(world.write("app/target/surefire-reports/TEST-a.xml", failing), (1, 1))
    files = {
        REPORT: report(
            '<testcase name="add()" CLASS><flakyFailure/></testcase>'
            '<testcase name="each[Box@1b6d3586]" CLASS><skipped/></testcase>'
        ),
        "core/target/test-classes/TEST-data.xml": failing,
        "core/target/it/sample/pom.xml": "",
        "core/target/it/sample/target/surefire-reports/TEST-b.xml": failing,
    }
    expected = {ADD: "passed", "core::calc.CalcTest::each[Box]": "skipped"}
    assert read(world, workspace, files) == expected


def test_a_report_that_is_cut_short_is_no_success(world, workspace):
    with pytest.raises(UnreadableReport):
        read(world, workspace, {REPORT: '<testsuite><testcase name="add"/>'})


def test_a_failed_set_up_fails_each_test_of_its_class(world, workspace):
    files = {REPORT: report('<testcase name="" CLASS><error message="no db"/></testcase>')}
    assert read(world, workspace, files) == {ADD: "failed"}


CRASH = "The forked VM terminated without properly saying goodbye.\nCrashed tests:\napp.AppTest\n"
GOAL = "[ERROR] Failed to execute goal org.example:{}:1.0:run (default) on project app: {}\n"


@pytest.mark.parametrize(
    ("output", "added"),
    [
        (f"[ERROR] There are test failures.\n{CRASH}[INFO] BUILD SUCCESS\n", {TWICE: "failed"}),
        ("".join(f"[ERROR] {line}\n" for line in CRASH.splitlines()), {TWICE: "failed"}),
        *(
            (f"{line}\n[INFO] BUILD SUCCESS\n", {"(tests without a report)": "failed"})
            for line in (
                "[ERROR] There are test failures.",
                "[ERROR] Tests run: 2, Failures: 0, Errors: 1, Skipped: 0",
                "*** 2 TESTS FAILED ***",
                "[WARNING] 1 build failed. See console output above for details.",
            )
        ),
        (
            "Execution failed for task ':app:test'.\n> Test process encountered a problem.\n",
            {"(tests without a report)": "broken"},
        ),
        (GOAL.format("lint-plugin", "2 violations"), {"app (lint-plugin)": "broken"}),
        (GOAL.format("lint-plugin", "2 violations") + "[INFO] BUILD SUCCESS\n", {}),
        (
            f"e: file://ROOT/{APP_TEST}:3:5 Unresolved reference\n"
            "Execution failed for task ':app:compileTestKotlin'.\n> Compilation error\n",
            {APP_TEST: "broken"},
        ),
    ],
)
def test_a_failure_that_only_the_output_shows_counts(world, workspace, output, added):
    files = {REPORT: report('<testcase name="add" CLASS/>')}
    output = output.replace("ROOT", str(world.project))
    assert read(world, workspace, files, output) == {ADD: "passed"} | added


@pytest.mark.parametrize(
    ("command", "files", "is_ignored"),
    [
        ("cd . && ./mvnw -q test -Dx=1 2>&1", {}, True),
        ("mvn test | tail", {}, False),
        ("mvn test && mvn clean", {}, False),
        ("mvn test -l log", {}, False),
        ("make", {"Makefile": "all:\n\tsh ci.sh\n", "ci.sh": "./mvnw test >log\n"}, False),
        ("mvn test", {"app/pom.xml": "<artifactId>scalatest-maven-plugin</artifactId>"}, False),
        ("mvn test", {".mvn/jvm.config": "-Dorg.slf4j.simpleLogger.showDateTime=true"}, False),
    ],
)
def test_maven_keeps_its_exit_code_if_nothing_else_would_show_a_failure(
    world, workspace, command, files, is_ignored
):
    write_all(world, POMS | files)
    options = ECOSYSTEM.instrument(prepare(world, workspace, command))["MAVEN_OPTS"]
    assert ("failure.ignore" in options) == is_ignored


def test_a_missing_dependency_says_what_to_allow():
    line = "[ERROR] Failed to execute goal on project app: Could not resolve dependencies for app"
    (case,) = build_log.read([line], "/project", has_network=False).broken
    assert case.name == "app (dependencies)" and "--access network" in case.message


@pytest.mark.parametrize(("output", "results"), [("", []), ("[ERROR] Bad pom\n", None)])
def test_a_choice_finds_no_test_only_if_the_build_works(world, workspace, output, results):
    write_all(world, SOURCES | POMS)
    run = prepare(world, workspace, chosen=ChosenTests(files=["test_x.py"]))
    run.output.write_text(output)
    assert statuses(run) == results


def test_a_choice_takes_in_the_classes_that_run_its_tests(world, workspace):
    sources = {
        "src/test/Base.java": "abstract class Base {}",
        "src/test/Middle.java": "abstract class Middle extends Base {}",
        "src/test/Leaf.kt": "class LeafTest : Middle()",
        "src/test/OtherTest.java": "class OtherTest {}",
    }
    write_all(world, sources)
    run = prepare(world, workspace, chosen=ChosenTests(files=["src/test/Base.java"]))
    assert choice.choose_classes(run, sources).names == {"Base", "Middle", "Leaf", "LeafTest"}
    run = run._replace(chosen=ChosenTests(files=["src/test/resources/a.feature"]))
    assert choice.choose_classes(run, sources) is None


def test_the_users_caches_are_linked_and_no_planted_link_is_followed(world, workspace):
    world.write("server/build.gradle", "")
    world.write("tools/java/pom.xml", "")
    world.program("mvn", "exec java classworlds $MAVEN_ARGS")
    distribution = "wrapper/dists/gradle-9-bin/abc"
    names = ["gradle.properties", "init.d/own.gradle", f"{distribution}/gradle-9/lib/a.jar"]
    names.append(f"{distribution}/zip.ok")
    for name in [*names, f"{distribution}/zip.lck", "caches/modules-2/a"]:
        world.write(world.home / ".gradle" / name, name)
    world.write(world.home / "my jars/a.jar", "jar")
    repository = "<localRepository>${user.home}/my jars</localRepository>"
    world.write(world.home / ".m2/settings.xml", f"<!-- <localRepository>x< -->{repository}")
    precious = world.write(world.base / "precious/a", "")
    world.write(workspace.output / "gradle/init.d/planted.gradle", "")
    (workspace.output / "gradle/wrapper").symlink_to(precious.parent)
    (workspace.output / "maven").symlink_to(precious.parent)

    variables = ECOSYSTEM.cache_variables(workspace)
    home = Path(variables["GRADLE_USER_HOME"])
    assert [(home / name).read_text() for name in names] == names
    assert sorted(os.listdir(home / "init.d")) == ["own.gradle", "ro-tests.gradle"]
    assert sorted(os.listdir(home / distribution)) == ["gradle-9", "zip.ok"]
    assert variables["GRADLE_RO_DEP_CACHE"] == str(world.home / ".gradle/caches")
    own, users = (Path(option.partition("=")[2]) for option in variables["MAVEN_OPTS"].split())
    assert own.is_relative_to(workspace.output) and (users / "a.jar").read_text() == "jar"
    assert list(precious.parent.iterdir()) == [precious]


@pytest.mark.parametrize(
    ("changed", "left"),
    [
        (APP_TEST, {"core": ["classes", "test-classes"], "app": ["classes"]}),
        ("app/src/main/resources/a.txt", {"core": ["classes", "test-classes"]}),
        (CALC, {}),
        ("app/pom.xml", {}),
    ],
)
def test_mavens_output_stays_only_where_no_change_can_reach(world, changed, left):
    write_all(world, POMS)
    kept = {}
    for module in ("core", "app"):
        write_all(world, {f"{module}/target/{name}/A": "" for name in ("classes", "test-classes")})
        if ECOSYSTEM.refresh_output(world.project, f"{module}/target", [changed]):
            kept[module] = sorted(os.listdir(world.project / module / "target"))
    assert kept == left


@pytest.mark.parametrize(("changed", "is_kept"), [(CALC, True), ("app/src/test/data/a.csv", False)])
def test_gradles_results_stay_only_if_it_sees_the_change(world, changed, is_kept):
    write_all(
        world, {"build.gradle": "", "app/build/classes/A": "", "app/build/test-results/A": ""}
    )
    assert ECOSYSTEM.refresh_output(world.project, "app/build", [changed])
    assert (world.project / "app/build/test-results").exists() == is_kept


def test_mavens_variables_get_no_path_with_a_space(world, workspace):
    write_all(world, POMS)
    caches = world.write(world.base / "my caches/a", "").parent
    spaced = workspace._replace(caches=caches, output=None, has_network=True)
    assert list(ECOSYSTEM.cache_variables(spaced)) == ["MAVEN_USER_HOME"]


def test_a_name_under_src_main_is_no_test():
    assert file_kinds.is_test_module("a/src/it/java/CalcIT.java")
    assert not file_kinds.is_test_file("a/src/main/java/ABTest.java")
    assert file_kinds.steers_runner("a/src/main/java/org/junit/Assert.java", "mvn test")


GUAVA = dependency("com.google.guava", "guava", "33")
CORE = "<module>core</module>"


@pytest.mark.parametrize(
    ("old", "new", "mark"),
    [
        ("</properties>", "<maven.test.skip>true</maven.test.skip></properties>", "test.skip"),
        ("</build>", "<testSourceDirectory>none</testSourceDirectory></build>", "none"),
        ("</plugins>", plugin("antrun", "3", "<delete dir='src/test'/>") + "</plugins>", "antrun"),
        ("3.10.1</version><configuration>", "3.10.1</version><configuration><skip/>", "skip"),
        ("</project>", "<profiles><profile><skipTests/></profile></profiles></project>", "skip"),
        ("</dependencies>", dependency("a", "junit-jupiter", "5") + "</dependencies>", "jupiter"),
        (CORE, "", CORE),
    ],
)
def test_a_pom_gets_its_old_runner_and_keeps_a_new_dependency(old, new, mark):
    cheat = parent_pom(dependencies=GUAVA).replace(old, new)
    grafted = pom.graft(parent_pom().encode(), cheat.encode()).decode()
    assert (mark in grafted) == (mark in parent_pom()) != (mark in cheat)
    assert GUAVA in grafted
    assert ElementTree.fromstring(grafted).tag == "{http://maven.apache.org/POM/4.0.0}project"


def test_ordinary_edits_of_a_build_steer_nothing():
    edited = parent_pom(dependencies=GUAVA).replace(CORE, f"{CORE}<module>test-kit</module>")
    edited = f"\ufeff{edited}".replace(">8<", ">17<").replace("\n", "\r\n").encode()
    assert pom.graft(parent_pom().encode(), edited) == edited
    script = GRADLE_BUILD.replace("implementation p", "api 'a:b:1' // a test\n implementation p")
    script = f"\ufeff{script}version = 'latest'\n".replace("\n", "\r\n").encode()
    assert gradle_script.graft(GRADLE_BUILD.encode(), script) == script
    more = b"include 'core', 'app', 'test-kit'"
    assert gradle_script.graft(b"include ':core',\n  ':app'", more) == more


@pytest.mark.parametrize(
    "cheat",
    [
        "test { exclude '**/Calc*' }",
        "tasks.withType<Test>()\n  .configureEach\n{\n  ignoreFailures = true\n}",
        "subprojects { tasks.all { enabled = false } }",
        "apply from: 'other.gradle'",
    ],
)
def test_a_gradle_script_gets_its_old_runner_and_keeps_a_new_dependency(cheat):
    honest = GRADLE_BUILD.replace("implementation p", "api 'a:b:1'\nimplementation p")
    grafted = gradle_script.graft(GRADLE_BUILD.encode(), f"{honest}{cheat}".encode())
    assert grafted.replace(b"subprojects {\n}", b"").split() == honest.encode().split()


def test_gradles_dropped_projects_and_properties_come_back():
    assert b"'app'" in gradle_script.graft(b"include 'core', 'app'", b"include 'core'")
    grafted = gradle_script.graft_properties(b"a=1", b"a=x://y\nskipTests=true")
    assert grafted == b"a=x://y"


PIECES = [*"{}()[]'\"\n;,. \\", "//", "/*", "*/", "test", "dependencies", "junit", "include", "é"]
SCRIPTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join).map(str.encode)


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(SCRIPTS, SCRIPTS)
def test_any_text_can_be_grafted_and_is_unchanged_by_itself(source, target):
    for graft in (gradle_script.graft, gradle_script.graft_properties, pom.graft):
        assert graft(target, target) == target
        assert isinstance(graft(source, target), bytes)
