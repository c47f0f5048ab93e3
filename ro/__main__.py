"""The entry points, and the one place where errors become exit codes."""

import atexit
import gc
import os
import sys
from contextlib import suppress

from ro.errors import CANCELLED, FAILED, UNAVAILABLE, Cancelled, RoError, StoreUnusable


def main(args: list[str] | None = None) -> int:
    args = sys.argv[1:] if args is None else args
    if args[:1] == ["hook"]:  # runs on every edit in a chat, so it skips all that follows
        from importlib import import_module

        return int(import_module("ro.hooks").main(args[1:]))

    from ro.process import signals

    signals.install()
    # Imports make many objects and no garbage; collecting among them, and again at exit, only costs time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    return guarded(args)


def main_claude() -> int:
    from ro.cli import router

    return main(router.with_provider(sys.argv[1:], "claude"))


def guarded(args: list[str]) -> int:
    from ro.cli import output, router

    try:
        if not router.is_about_ro(args):
            _catch_up()
        return router.dispatch(args)
    except (Cancelled, KeyboardInterrupt):
        return output.fail(args, "Cancelled.", CANCELLED)
    except BrokenPipeError:
        return output.reader_left()
    except (OSError, StoreUnusable) as error:
        return output.fail(args, *_system_fault(error))
    except RoError as error:
        return output.fail(args, str(error), error.exit_code)
    except Exception as error:
        return output.fail(
            args, f"Unexpected {type(error).__name__}: {error}\n{_log_traceback()}", FAILED
        )


def _catch_up() -> None:
    """Deal with a project that has moved, and with an undo or an apply that was killed."""
    from ro import paths
    from ro.cli import output
    from ro.runs import moved_projects
    from ro.workspace import JOURNALS, project

    with suppress(
        OSError, RoError
    ):  # the command reports a missing folder or an unusable store, if it needs them
        moved_projects.follow(project.find_root())
    with suppress(OSError):
        if os.listdir(paths.state_path() / JOURNALS):
            from ro.runs import recovery

            for line in recovery.finish_interrupted():
                output.say(line)


def _system_fault(error: OSError | StoreUnusable) -> tuple[str, int]:
    from ro.runs import chat

    if chat.is_sandboxed():
        return chat.SANDBOXED, UNAVAILABLE
    if isinstance(error, OSError):
        return f"{error.filename or 'System error'}: {error.strerror or error}.", FAILED
    return str(error), FAILED


def _log_traceback() -> str:
    import traceback

    from ro import files, paths, secrets

    log = paths.state_dir() / "last-error.log"
    files.write(log, secrets.mask(traceback.format_exc()).encode(errors="replace"), 0o600)
    return f"This is a fault in ro; the details are in {log}."


if __name__ == "__main__":
    sys.exit(main())
