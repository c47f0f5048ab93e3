"""One module for each CLI: its command line, and how to read what it prints."""
