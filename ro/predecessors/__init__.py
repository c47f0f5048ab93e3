"""Taking over from the tools that ro replaces."""
