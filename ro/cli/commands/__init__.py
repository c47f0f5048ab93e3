"""One module for each command, named after it and loaded only when it is called.

A module has `GROUP`, its heading in `ro --help`, and either a function `command` or a Typer `app` with
subcommands. A function returns its exit code, or None for 0. Its docstring ends with an example.

An alias has `STANDS_FOR` instead: a command and its options. The module's docstring is its help.
"""
