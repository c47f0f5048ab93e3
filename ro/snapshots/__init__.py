"""Snapshots of a project, undo, and the private copies in which agents and tests work."""

# A folder in the state folder. It is named here so that start-up need not load `journal`.
JOURNALS = "journals"
