"""Putting our content where the hosts load it, checking it, and taking it out again."""
