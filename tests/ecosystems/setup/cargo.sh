# Debian 12's plain `cargo` is too old to name the test that does not compile.
command -v cargo >/dev/null || system_packages cargo-web
