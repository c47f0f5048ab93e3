"""The settings, and the files, variables and flags that give them values."""
