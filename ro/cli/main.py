"""Runs a command line. This is the one place where errors become exit codes."""

import io
import sys

from ro import __version__, paths
from ro.cli import command_table, output
from ro.cli.root_group import OVERVIEW_LINES, RootGroup, enter_folder
from ro.errors import CANCELLED, FAILED, OK, UNAVAILABLE, Cancelled, RoError, StoreUnusable

_NEED_NO_PROJECT = (["install"], ["uninstall"])


def run(args: list[str], default_provider: str = "") -> int:
    """Run the command that the arguments name, and return its exit code."""
    _prepare_streams()
    as_json = "--json" in _before_double_dash(args)
    try:
        return _dispatch(args, default_provider)
    except (Cancelled, KeyboardInterrupt):
        return output.fail("Cancelled.", CANCELLED, as_json)
    except BrokenPipeError:
        return output.reader_left()
    except (OSError, StoreUnusable) as error:
        fault = _explain_system_error(error)
        return output.fail(str(fault), fault.exit_code, as_json)
    except RoError as error:
        return output.fail(str(error), error.exit_code, as_json)
    except Exception as error:
        message = f"Unexpected {type(error).__name__}: {error}\n{_log_traceback()}"
        return output.fail(message, FAILED, as_json)


def new_root_group() -> RootGroup:
    return RootGroup(command_table.list_entries(), command_table.load_command)


def _dispatch(args: list[str], default_provider: str) -> int:
    args = enter_folder(args)
    if args == ["--version"]:
        output.show(f"ro {__version__}")
        return OK
    if args not in OVERVIEW_LINES:
        from ro.api import recovery

        if args[:1] not in _NEED_NO_PROJECT:
            recovery.follow_moved_project()
        for line in recovery.finish_interrupted_changes():
            output.say(line)
    root = new_root_group()
    return root.run(root.with_provider(args, default_provider))


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # closed, as by `2>&-`
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            # The locale may be ASCII, and a file's name need not be UTF-8.
            stream.reconfigure(errors="backslashreplace")


def _before_double_dash(args: list[str]) -> list[str]:
    return args[: args.index("--")] if "--" in args else args


def _explain_system_error(error: OSError | StoreUnusable) -> RoError:
    from ro.runs import caller

    if caller.Caller.from_environment().is_sandboxed:
        return RoError(caller.SANDBOXED, UNAVAILABLE)
    if isinstance(error, OSError):
        return RoError(f"{error.filename or 'System error'}: {error.strerror or error}.", FAILED)
    return error


def _log_traceback() -> str:
    """Write the current exception to a private file, and return the sentence that points to it."""
    import traceback

    from ro import files, masking

    log = paths.state_dir() / "last-error.log"
    files.write(log, masking.mask(traceback.format_exc()).encode(errors="replace"), 0o600)
    return f"This is a fault in ro; the details are in {log}."
