"""One layer over Codex and Claude Code."""

__version__ = "0.2.0"
