"""Running a project's tests on a tree, and keeping them honest."""
