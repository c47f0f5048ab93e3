"""A small Rust crate, for the tests and the benchmark."""

from tests.support.world import TOOLS

CALC = """\
/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
pub fn add(a: i32, b: i32) -> i32 {
    a + b
}
"""
HALF = "\npub fn half(n: f64) -> f64 {\n    n / 2.0\n}\n"
FLOORED = HALF.replace("n / 2.0", "(n / 2.0).floor()")


def manifest(name="calc", more=""):
    package = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'
    return f"{package}{more}\n[profile.dev]\ndebug = false\n"


def function(name, body):
    return f"#[test]\nfn {name}() {{\n    {body};\n}}\n"


def check(name, condition):
    return function(name, f"assert!({condition})")


ADDS = check("adds", "super::add(1, 2) == 3")


def library(code=CALC, tests=ADDS):
    return f"{code}\n#[cfg(test)]\nmod tests {{\n{tests}}}\n"


def add_toolchain(world):
    for name in ("cargo", "rustc", "rustdoc"):
        world.link(name, TOOLS / "cargo/bin" / name)


def make_project(world, files=None):
    add_toolchain(world)
    world.commit(
        {
            ".gitignore": "/target/\nCargo.lock\n",
            "Cargo.toml": manifest(),
            "src/lib.rs": library(),
            **(files or {}),
        }
    )
