"""The project on disk: its root, git, snapshots and copies."""

JOURNALS = "journals"  # in the state folder; named here, so that start-up can look without loading `journal`
