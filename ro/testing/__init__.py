"""Runs a project's tests in a sandbox, judges the results, and guards the tests."""
