# Passes a host's event on to ro. With the gate off everywhere, or ro gone, it starts no program.

is_on() {
    [ -f "$1/gate/switches.json" ] || return 1
    while read -r line; do
        case $line in *'": true'*) export RO_STATE_DIR="$1"; return 0 ;; esac
    done <"$1/gate/switches.json"
    return 1
}

[ "${RO_DEPTH:-0}" = 0 ] || exit 0

# `ro install` writes down where ro and its folders are, since a host may have been started without that environment.
for known in "${0%/*}" "${RO_DATA_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/ro}/system/plugin/hooks"; do
    if [ -f "$known/places.sh" ]; then
        . "$known/places.sh"
        [ -x "$python" ] && is_on "$state" && exec "$python" -Pc "$program" hook "$0" 2>/dev/null
        exit 0
    fi
done

for state in "${RO_STATE_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/ro}" "$HOME/Library/Application Support/ro"; do
    if is_on "$state"; then
        command -v ro >/dev/null && exec ro hook "$0"
        [ -x "$HOME/.local/bin/ro" ] && exec "$HOME/.local/bin/ro" hook "$0"
    fi
done
exit 0
