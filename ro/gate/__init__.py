"""The gate: a review of what a chat's turn changed, before the chat may stop.

`decide` has the decision. The hook on each edit imports `activity` and `switch`, so those two must
not load typing, pathlib, the store or git at import time.
"""
