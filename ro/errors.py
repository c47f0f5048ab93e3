"""Exit codes, and the ways in which a command ends early."""

OK = 0
FAILED = 1
USAGE = 2
UNAVAILABLE = 3
CANCELLED = 130


class RoError(Exception):
    """A fault that the user can act on. The message gives the cause and what to do."""

    def __init__(self, message: str, exit_code: int = USAGE) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class StoreUnusable(RoError):
    """The disk is full, or read-only as in a sandbox."""


class Cancelled(BaseException):
    """Ctrl-C, SIGTERM or `ro cancel`. It is no Exception, so none takes it for a failure."""
