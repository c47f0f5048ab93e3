from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.ecosystems import junit
from ro.ecosystems.base import UnreadableReport
from ro.git import object_store, trees
from ro.git.trees import FILE, TreeEntry
from ro.testing import file_kinds
from ro.workflows import new_tests
from ro.workflows.state import NewTests
from tests.workflows.sample import RIGHT, TASK, both, review, step

CHILDREN = {"passed": "", "failed": "<failure message='no'/>", "skipped": "<skipped/>"}


def read(folder, data):
    (folder / "report.xml").write_bytes(data)
    return junit.read([folder / "report.xml"], folder)


@given(
    st.dictionaries(st.text("abé漢<&\"'[] ", min_size=1), st.sampled_from(list(CHILDREN))),
    st.floats(0, 0.99),
)
def test_a_report_is_read_whole_or_not_at_all(tmp_path_factory, cases, cut):
    folder = tmp_path_factory.getbasetemp()
    body = "".join(
        f"<testcase name={quoteattr(name)}>{CHILDREN[status]}</testcase>"
        for name, status in cases.items()
    )
    data = f"<testsuites><testsuite>{body}</testsuite></testsuites>".encode()
    assert {case.name: case.status for case in read(folder, data)} == cases
    with pytest.raises(UnreadableReport):
        read(folder, data[: int(len(data) * cut)])


def test_colour_codes_do_not_spoil_a_report(tmp_path):
    [case] = read(
        tmp_path,
        b"<testsuite><testcase name='a'><failure>\x1b[31mred</failure></testcase></testsuite>",
    )
    assert case.status == "failed"


def test_a_renamed_test_file_is_still_one(world):
    store = object_store.open_store(world.project)
    names = ["tests/test_a.py", "a.test.js", "src/a.spec.ts", "a_test.go", "ATest.java"]
    new = NewTests(dict.fromkeys(names, TreeEntry(FILE, store.write("blob", b"class ATest {}"))))
    taken = dict.fromkeys(names, TreeEntry(FILE, "2"))
    placed = new_tests.rename_collisions(store, new, taken).files
    renamed = ["tests/test_a_2.py", "a_2.test.js", "src/a_2.spec.ts", "a_2_test.go", "A2Test.java"]
    assert list(placed) == renamed
    assert trees.read_file(store, placed["A2Test.java"]) == b"class A2Test {}"
    assert all(map(file_kinds.is_test_file, placed))
    assert not any(map(file_kinds.is_test_file, ("testament.py", "contest.js", "latest.go")))


def test_any_runner_can_write_to_ro_junit_and_its_failures_beat_its_exit_code(project):
    both(project, step("build", {"calc.py": RIGHT}), review())
    command = (
        'echo \'<testsuite><testcase name="t"><failure/></testcase></testsuite>\' > "$RO_JUNIT"'
    )
    run = (
        project.ro("auto-ralph", TASK, "--verify", command, "--cycles", "1", "--json")
        .expect(1)
        .json
    )
    assert run["tested"] == "1 failed"
