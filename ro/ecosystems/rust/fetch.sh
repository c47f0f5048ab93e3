# fetch.sh USERS_HOME OWN_HOME FOLDER...: gets the packages that the crates in these folders need.
users=$1 own=$2
shift 2

# Unlike `cargo fetch`, `cargo tree` needs no package that only another system uses.
fetch() {
    for folder; do
        (cd "$folder" && cargo tree --workspace >/dev/null) || return
    done
}

if [ "${CARGO_HOME:-}" != "$own" ]; then
    fetch "$@" 2>/dev/null && exit
    : >.ro-cargo-home
    export CARGO_HOME="$own" CARGO_NET_RETRY=0
fi
sh "$(dirname "$0")/seed_home.sh" "$users" "$own"
fetch "$@" 2>/dev/null && exit
# Offline, Cargo refuses even a git repository on this machine.
export CARGO_NET_OFFLINE=false
fetch "$@"
