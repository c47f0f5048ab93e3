"""The project on disk: its root, git, snapshots and copies."""
