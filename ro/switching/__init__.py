"""Moving a chat from one host to another.

The hook on each edit imports `fences`, so that module must not load typing, pathlib or the store.
"""
