"""A project's notes: plain Markdown that people edit and commit."""
