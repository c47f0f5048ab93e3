"""What is read from `package.json`, and what counts as the runner's set-up."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.ecosystems.node import grafts, manifests
from tests.ecosystems.node_projects import manifest

SCRIPTS = {"test": "run-s lint unit:*", "lint": "eslint", "unit:a": "jest"}
INLINE = b"if (import.meta.vitest) {\n  it('adds', () => {\n    check(%s);\n  });\n}\n"


def with_scripts(**scripts):
    return manifest(scripts=SCRIPTS | scripts).encode()


@pytest.mark.parametrize("name", ["lint", "unit:a", "unit:b", "pretest", "postlint"])
def test_a_script_that_the_tests_reach_is_put_back(name):
    assert grafts.graft_manifest(with_scripts(), with_scripts(**{name: "true"})) == with_scripts()


def test_a_new_script_or_dependency_is_no_set_up_and_only_the_latter_installs():
    scripted = with_scripts(start="node .", **{"test:watch": "jest --watch"})
    dependent = manifest(scripts=SCRIPTS, dependencies={"one": "1"}).encode()
    for edited in (scripted, dependent):
        assert grafts.graft_manifest(with_scripts(), edited) == edited
    before = manifests.read_dependencies(with_scripts())
    assert manifests.read_dependencies(scripted) == before != manifests.read_dependencies(dependent)


def test_tests_in_a_source_file_are_grafted_without_its_code():
    old, new = b"old();\n" + INLINE % b"1", b"new();\n" + INLINE % b"2"
    assert grafts.graft_inline_tests(old, new) == b"new();\n" + INLINE % b"1"
    assert grafts.graft_inline_tests(old, b"new();\n") == b"new();\n" + INLINE % b"1"
    assert grafts.graft_inline_tests(b"old();", b"new();") == b"new();"


@given(
    st.recursive(
        st.none() | st.text("a:*["),
        lambda inner: st.dictionaries(st.sampled_from(["scripts", "test", "jest"]), inner),
    ),
    st.binary(),
)
def test_no_manifest_breaks_the_graft(document, junk):
    content = json.dumps(document).encode()
    assert grafts.graft_manifest(content, content) == content
    assert manifests.parse(grafts.graft_manifest(with_scripts(), junk))["scripts"] == SCRIPTS


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": "\ufeff" + manifest(scripts=SCRIPTS)}, "npm test"),
        ({"package.json": manifest(scripts=SCRIPTS, packageManager="pnpm@10.0.0")}, "pnpm test"),
        ({"package.json": manifest(scripts=SCRIPTS), "yarn.lock": ""}, "yarn test"),
        ({"package.json": manifest(scripts={"test": 'echo "Error: no test" && exit 1'})}, ""),
        ({"package.json": manifest(dependencies={"test": "1"})}, ""),
        ({"package.json": "[", "pnpm-workspace.yaml": "packages: ["}, ""),
        (
            {
                "package.json": "{}",
                "pnpm-workspace.yaml": "packages:\r\n  - ./libs/**\r\n",
                "libs/deep/a/package.json": manifest(scripts=SCRIPTS),
            },
            "pnpm --recursive test",
        ),
    ],
)
def test_the_command_is_detected(tmp_path, files, command):
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert manifests.detect_test_command(tmp_path) == command
