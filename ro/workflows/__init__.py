"""Workflows: the engine, its steps, and the built-in flows."""
