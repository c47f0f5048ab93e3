# Debian 12's plain `cargo` is too old to name the test that does not compile.
command -v cargo >/dev/null || system_packages cargo-web
# rustup's launchers need the real home, so the tests get the programs behind them.
[ -x .tools/cargo/bin/cargo ] || ln -sfn "$(rustc --print sysroot)" .tools/cargo
