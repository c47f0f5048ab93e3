"""What ro can do, as functions that neither parse nor print.

The commands, the hooks and the chat commands all call these. A `prepare` function refuses wrong
usage and returns a `NewRun`, a `preview` function says what a run would do, and `runs` starts,
waits for and cancels a run of any kind.
"""
