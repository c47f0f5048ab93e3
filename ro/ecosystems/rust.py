"""Rust, built and tested by Cargo."""

from ro.ecosystems.base import Ecosystem, command_if_present

ECOSYSTEM = Ecosystem(
    name="rust",
    manifests=("Cargo.toml",),
    detect_test_command=command_if_present("Cargo.toml", "cargo test"),
    load_errors=("could not compile",),
)
