"""A task: shaping its prompt, asking an agent, and proving the work."""
