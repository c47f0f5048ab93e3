#!/usr/bin/env bash
# installers/install.sh [--from SOURCE] ["task"]
#
# Installs or upgrades ro for this user, runs `ro install`, then runs the task if one is given.
# SOURCE is a checkout, a wheel or a git URL; the default is the checkout that holds this script.
# Uses uv or pipx if present, else a private venv. Needs no sudo and edits no shell file.
[ -n "${BASH_VERSION:-}" ] || { echo "install.sh: Run it with bash, not sh." >&2; exit 2; }
set -euo pipefail

PACKAGE=ro-agents
LAUNCHERS="ro ro-claude"

say() { printf '%s\n' "$*" >&2; }
fail() { say "install.sh: $*"; exit 2; }
has() { command -v "$1" >/dev/null; }

# Sets `origin`: something that uv, pipx and pip all accept.
find_origin() {
    local given="$1"
    case "$given" in
        git+*) origin="$given" ;;
        *://*.whl) origin="$given" ;;
        *://*) origin="git+$given" ;;
        git@*:*) origin="git+ssh://${given/://}" ;;
        *.whl) [ -f "$given" ] || fail "There is no file $given."
            origin="$(cd "$(dirname "$given")" && pwd)/$(basename "$given")" ;;
        *) grep -qs "^name = \"$PACKAGE\"" "$given/pyproject.toml" ||
                fail "$given is not a checkout of ro. Name one, or a wheel or git URL, with --from."
            origin="$(cd "$given" && pwd)" ;;
    esac
}

# The route that installed ro before is also the one to upgrade it.
choose_route() {
    case "$(readlink "$user_bin/ro" || true)" in
        "$venv"/*) echo venv; return ;;
        */pipx/venvs/*) has pipx && { echo pipx; return; } ;;
    esac
    if has uv; then echo uv; elif has pipx; then echo pipx; else echo venv; fi
}

# Only ro's own launchers and those of Codex-OS may be replaced. The latter are links into the user's clone.
check_launchers() {
    local name target
    # uv names the folder as share/../bin, in which nothing is found until share/ exists.
    mkdir -p "$bin"
    bin="$(cd "$bin" && pwd)"
    for name in $LAUNCHERS; do
        [ -e "$bin/$name" ] || continue
        target="$(readlink "$bin/$name" || true)"
        if [ "$target" = "$HOME/.codex/system/$name" ] || [[ -n "$target" && -f "${target%/*}/AGENTS.md" ]]; then
            say "Replacing Codex-OS's launcher $name. Your clone stays as it is."
            continue
        fi
        grep -qs "^from ro.__main__ import" "$bin/$name" && continue
        fail "$bin/$name is another program. Rename or remove it, then run this again."
    done
}

# Each route sets `bin`, which gets the launchers, and `python`, the interpreter that has ro.
with_uv() {
    bin="$(uv --color never tool dir --bin)"
    python="$(uv --color never tool dir)/$PACKAGE/bin/python"
    check_launchers
    uv tool install --quiet --force --reinstall-package "$PACKAGE" --compile-bytecode "$origin"
}

with_pipx() {
    bin="$(pipx environment --value PIPX_BIN_DIR)"
    python="$(pipx environment --value PIPX_LOCAL_VENVS)/$PACKAGE/bin/python"
    check_launchers
    pipx install --quiet --force "$origin"
}

with_venv() {
    local candidate name
    bin="$user_bin" python="$venv/bin/python"
    check_launchers
    if ! "$python" -Pm pip --version >/dev/null 2>&1; then
        for candidate in python3 python3.14 python3.13 python3.12 python3.11 ""; do
            [ -n "$candidate" ] || fail "ro needs Python 3.11 or later. Install it, or uv, then run this again."
            "$candidate" -Pc "" 2>/dev/null && break # -P came with 3.11
        done
        "$candidate" -Pm venv --clear "$venv" ||
            fail "Python cannot make a venv. Install uv, pipx or (on Debian and Ubuntu) python3-venv."
    fi
    # Without --force-reinstall, pip keeps an installed copy that has the same version number.
    "$python" -Pm pip install --quiet --disable-pip-version-check --force-reinstall "$origin"
    for name in $LAUNCHERS; do ln -sfn "$venv/bin/$name" "$bin/$name"; done
}

main() {
    local given route missing status=0
    given="$(dirname "${BASH_SOURCE[0]:-.}")/.."
    case "${1:-}" in
        -h | --help) sed -n '2,6s/^# \{0,1\}//p' "$0"; return ;;
        --from) [ $# -ge 2 ] || fail "--from needs a checkout, a wheel or a git URL."
            given="$2"; shift 2 ;;
        --from=*) given="${1#--from=}"; shift ;;
    esac
    # Whoever types --dry-run or --uninstall does not expect an install.
    case "${1:-}" in
        -[!-]* | --?*) fail "There is no option $1, and nothing was installed. A task's options go after the task." ;;
    esac
    find_origin "$given"
    user_bin="$HOME/.local/bin" venv="${XDG_DATA_HOME:-$HOME/.local/share}/ro/venv"
    route="$(choose_route)"
    say "Installing ro with $route..."
    "with_$route" </dev/null >&2
    say "Installed $("$bin/ro" --version) as $bin/ro."

    "$bin/ro" install </dev/null >&2 || status=$?
    case $status in
        0 | 3) status=0 ;; # 3: there is no host to install into, which is dealt with below
        1) say "ro works, but \`ro install\` did not do everything. Mend the above and run it again." ;;
        *) exit $status ;;
    esac
    if ! [ "$(command -v ro || true)" -ef "$bin/ro" ]; then
        say "To run it as \`ro\`, put its folder first on your PATH: export PATH=\"$bin:\$PATH\""
    fi

    missing="$("$python" -Pc 'from ro.hosts import homes; print(not homes.has_any_program())')"
    if [ "$missing" = True ]; then
        say "Neither Codex nor Claude Code is installed. Get one, then run \`ro install\`:"
        say "  npm install -g @openai/codex"
        say "  npm install -g @anthropic-ai/claude-code"
        [ $# -eq 0 ] && return $status
        say "The task was not run. This is the prompt that ro would have sent:"
        exec "$bin/ro" --dry-run "$@"
    fi
    [ $# -eq 0 ] || exec "$bin/ro" "$@"
    return $status
}

main "$@"
