# Passes a host's event on to ro: if the gate is on anywhere, or the chat was left by `ro switch` or is at a limit.
# Otherwise, or with ro gone, it starts no Python.

is_on() {
    [ -f "$1/gate/switches.json" ] || return 1
    while read -r line; do
        case $line in *'": true'*) export RO_STATE_DIR="$1"; return 0 ;; esac
    done <"$1/gate/switches.json"
    return 1
}

is_left() {
    for fence in "$1"/left/*; do
        case $event in *"\"${fence##*/}\""*) [ -f "$fence" ] && export RO_STATE_DIR="$1" && return 0 ;; esac
    done
    return 1
}

may_be_at_limit() {
    case $event in *'"UserPromptSubmit"'*) ;; *) return 1 ;; esac
    case $event in *'"transcript_path":'*) ;; *) return 1 ;; esac
    transcript=${event#*\"transcript_path\":}
    transcript=${transcript#*\"}
    transcript=${transcript%%\"*}
    [ -f "$transcript" ] && tail -c 262144 "$transcript" | grep -q -e '"quotaLimits"' -e '"usage_limit_exceeded"'
}

# Takes two places where ro's state may be, and then the command.
pass_on() {
    first=$1 second=$2
    shift 2
    if is_on "$first" || is_on "$second"; then exec "$@"; fi
    event=$(cat)
    if is_left "$first" || is_left "$second" || may_be_at_limit; then printf '%s' "$event" | "$@"; fi
    exit 0
}

[ "${RO_DEPTH:-0}" = 0 ] || exit 0

# `ro install` writes down where ro and its folders are, since a host may have been started without that environment.
for known in "${0%/*}" "${RO_DATA_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/ro}/system/plugin/hooks"; do
    if [ -f "$known/places.sh" ]; then
        . "$known/places.sh"
        export RO_STATE_DIR="$state"
        [ -x "$python" ] && pass_on "$state" "$state" "$python" -Pc "$program" hook "$0" 2>/dev/null
        exit 0
    fi
done

for ro in "$(command -v ro)" "$HOME/.local/bin/ro"; do
    [ -x "$ro" ] && pass_on "${RO_STATE_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/ro}" \
        "$HOME/Library/Application Support/ro" "$ro" hook "$0"
done
exit 0
