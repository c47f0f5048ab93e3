#!/bin/sh
# Cargo's RUSTC_WRAPPER once a test has failed to compile. An empty program takes the place of such
# a test, so that Cargo goes on to run the others. Its errors are still reported. The empty
# program's source is gone by the next build, so Cargo never takes it for up to date.
"$@" && exit
case " $* " in
    *" --test "* | *" --cfg test "*) ;;
    *) exit 1 ;;
esac
for argument; do
    shift
    case $argument in
        *.rs) set -- "$@" "$RO_EMPTY_PROGRAM" ;;
        *) set -- "$@" "$argument" ;;
    esac
done
exec "$@" --cap-lints allow
