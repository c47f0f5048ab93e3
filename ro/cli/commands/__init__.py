"""The commands. Each parses its arguments, calls a function below `cli/`, and prints.

A command returns its exit code, None for 0, or a `Launch` for the run that it wants started. Its
docstring is its help, and ends with an example. `cli/command_table.py` lists them.
"""
