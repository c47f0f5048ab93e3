"""Codex as a provider. `adapter` starts it, and `events` reads its output."""
