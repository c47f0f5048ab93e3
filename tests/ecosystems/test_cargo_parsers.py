"""The graft of Rust's inline tests, and the readers of what its runners print."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.ecosystems import rust
from ro.ecosystems.base import UnreadableReport, Workspace
from ro.ecosystems.rust import inline_tests, nextest
from ro.ecosystems.rust.libtest import ProgramOutput

AWKWARD = [
    'const A: &str = "} #[test] \\" fn x() {";',
    'static B: &[u8] = br##"#[cfg(test)] "# mod t {"##;',
    "fn c<'a>(x: &'a str) -> char { let _ = ('}', b'\\'', '\"', '漢', '\\u{7b}'); '{' }",
    "/* /* #[test] */ fn d() { */",
    "// #[cfg(test)] {",
    "#[cfg(not(test))] fn e() {}",
    '#[cfg(any(test, feature = "x"))] use a::{b, c};',
    "impl<T> F<T> for [u8; 2] where T: G { const H: I = I { j: 1 }; fn r#fn() {} }",
    "macro_rules! k { () => {}; }",
]
TESTS = [
    "#[cfg(test)] mod tests { use super::*; #[test] fn a() { N; } }",
    "#[test] #[should_panic] fn b() { N; }",
    '#[tokio::test(flavor = "x")] pub(crate) async fn c() { N; }',
    "#[cfg(test)] mod file_N;",
    "#[cfg(all(unix, test))] const D: E = E { f: N };",
    "proptest! { #[test] fn g(x in 0..N) {} }",
]


def graft(source, target):
    return inline_tests.graft(source.encode(), target.encode()).decode()


def squeeze(text):
    return "".join(text.split())


@given(
    st.lists(st.sampled_from(AWKWARD + TESTS), unique=True),
    st.sampled_from(["{}", "\ufeff#![allow(x)]\r\n{}", "pub mod inner {{\n{}\n}}"]),
)
def test_tests_are_replaced_and_all_else_is_kept(parts, frame):
    def write(number, code, parts=parts):
        return frame.format("\r\n".join([code, *parts]).replace("N", number))

    old = write("1", "fn code() { old }")
    assert graft(old, write("1", "fn code() { new }")) == write("1", "fn code() { new }")
    grafted = graft(old, write("2", "fn code() { new }"))
    expected = write("1", "fn code() { new }")
    assert sorted(grafted.split()) == sorted(expected.split())  # a comment may change places
    assert graft(old, grafted) == grafted
    bare = write("1", "fn code() { old }", [part for part in parts if part not in TESTS])
    assert squeeze(graft(bare, old)) == squeeze(bare)
    assert squeeze(graft(old, bare)).count("test") == squeeze(old).count("test")


@given(st.lists(st.sampled_from([*"{}()[];#!'\"\\ \n", "test", "mod", "/*", "///", "r#", "```"])))
def test_any_text_is_left_alone_by_its_own_tests(pieces):
    text = "".join(pieces)
    assert graft(text, text) == text


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("#[test] fn a() { 1 }", "fn a() { 2 }", "#[test] fn a() { 1 }"),
        ("#[test] fn a() {}", "#[test] #[ignore] fn a() {}", "#[test] fn a() {}"),
        ("#[cfg(test)] mod tests;", "#[cfg(any())] mod tests;", "#[cfg(test)] mod tests;"),
        ("#[cfg(test)] fn helper() { 1 }", "pub fn helper() { 2 }", "pub fn helper() { 2 }"),
        ("#![cfg(test)] fn helper() { 1 }", "fn helper() { 2 }", "#![cfg(test)] fn helper() { 1 }"),
        ("/// Old.\nfn a() {} // test", "/// New.\nfn a() {}", "/// New.\nfn a() {}"),
        ("/// ```\n/// x\n/// ```\nfn a() {}", "fn a() { 2 }", "///```///x///```fn a() { 2 }"),
    ],
)
def test_a_hidden_test_returns_and_ordinary_code_stays(source, target, expected):
    assert squeeze(graft(source, target)) == squeeze(expected)


def test_only_a_dependency_asks_for_an_install():
    read = rust.ECOSYSTEM.dependency_files["Cargo.toml"]
    assert read(b'\xef\xbb\xbf[package]\r\nversion = "2"\r\n[dependencies]\r\n') == read(b"")
    assert read(b"[target.'cfg(unix)'.dev-dependencies]\na = '1'\n") != read(b"")


def test_settings_that_a_test_left_in_cargos_home_do_not_steer_a_later_run(world, monkeypatch):
    world.write("Cargo.toml", "")
    users = world.write(world.home / "cargo/config.toml", "# the user's")
    monkeypatch.setenv("CARGO_HOME", str(users.parent))
    home = world.base / "caches/cargo-home"
    for name in ("config", "config.toml"):
        world.write(home / name, "[target.'cfg(all())']\nrunner = 'true'\n")
    workspace = Workspace(world.project, world.project, home.parent, has_network=True)
    assert rust.ECOSYSTEM.cache_variables(workspace)["CARGO_HOME"] == str(home)
    assert [path.read_text() for path in home.iterdir()] == ["# the user's"]


def read_libtest(lines):
    output = ProgramOutput()
    for line in lines:
        output.add(line)
    return {case.name: case.status for case in output.list_cases()}


@given(
    st.dictionaries(st.text("ab漢", min_size=1), st.booleans(), min_size=1),
    st.sampled_from(["", "noise", "ok\n", "\nok\n"]),
)
def test_libtest_is_read_through_noise_and_never_passes_when_cut_short(passes, noise):
    failed = [name for name in passes if not passes[name]]
    results = [f"test {name} ... {noise}{'ok' if passes[name] else 'FAILED'}" for name in passes]
    lines = [f"running {len(passes)} tests", *"\n".join(results).split("\n")]
    lines += ["failures:", *(f"    {name}" for name in failed)] if failed else []
    summary = f"test result: ok. {len(passes) - len(failed)} passed; {len(failed)} failed; "
    expected = {name: "failed" if name in failed else "passed" for name in passes}
    assert read_libtest([*lines, summary]) == expected
    assert set(read_libtest(lines).values()) != {"passed"}
    with pytest.raises(UnreadableReport):
        read_libtest([lines[0], summary])


def test_nextest_is_read_by_its_last_word_on_each_test():
    lines = [
        "        SKIP [         ] (───) calc tests::later",
        "  TRY 1 FAIL [   0.011s] calc::api flaky",
        "  TRY 2 PASS [   0.011s] calc::api flaky",
        "        SLOW [> 60.000s] calc tests::aborts",
        "     SIGABRT [  61.008s] (2/2) calc tests::aborts",
        "     Summary [  61.043s] 2 tests run: 1 passed, 1 failed, 1 skipped",
    ]
    assert {case.name: case.status for case in nextest.parse([*lines, 100])} == {
        "calc::tests::later": "skipped",
        "calc::api::flaky": "passed",
        "calc::tests::aborts": "failed",
    }
    assert nextest.parse([*lines[:3], 101])[-1].status == "broken"
