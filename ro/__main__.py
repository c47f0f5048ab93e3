"""The entry points. A hook runs on every edit in a chat, so it loads none of the command line."""

import sys


def main(args: list[str] | None = None) -> int:
    """Run `ro`, and return its exit code."""
    if args is None:
        args = sys.argv[1:]
    if args[:1] == ["hook"]:
        from ro import hooks

        return hooks.main(args[1:])
    return _run_command(args)


def main_claude() -> int:
    """Run `ro-claude`, which is `ro --provider claude`."""
    return _run_command(sys.argv[1:], default_provider="claude")


def _run_command(args: list[str], default_provider: str = "") -> int:
    import atexit
    import gc

    from ro.process import signals

    signals.install()
    # Imports make many objects and no garbage, so collecting among them, and at exit, is a waste.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    from ro.cli import main as cli

    return cli.run(args, default_provider)


if __name__ == "__main__":
    sys.exit(main())
