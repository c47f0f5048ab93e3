"""Runs a test command as ro does but with no workflow around it, to see each test's result."""

import os
from unittest import mock

from ro.ecosystems.base import SuiteRun, Workspace
from ro.snapshots import filesystem
from ro.testing import caches, reports


def run_suite(world, command, chosen=None, is_repeat=False):
    scratch = world.base / "run"
    filesystem.remove(scratch)
    for name in ("reports", "bin"):
        (scratch / name).mkdir(parents=True)
    own = world.base / "caches"
    workspace = Workspace(world.project, world.base / "original", own, own / "output")
    with mock.patch.dict(os.environ, world.env, clear=True):
        env = world.env | caches.build_variables(workspace)
        folders = scratch / "reports", scratch / "bin", scratch / "output"
        run = SuiteRun(command, workspace, env, *folders, chosen, is_repeat)
        env = env | reports.build_variables(run)
    done = world.run("sh", "-c", command, env=env, timeout=600)
    run.output.write_text(done.out + done.err)
    return reports.read_results(run, done.code, done.out + done.err)


def failures(results):
    return {name: (case.status, case.message) for name, case in results.failed.items()}
