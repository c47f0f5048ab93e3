"""Small Python projects, one for each runner, and a way to run their tests once."""

import tempfile
from pathlib import Path

from ro.ecosystems.base import SuiteRun, Workspace
from ro.testing import reports
from tests.support.world import TOOLS
from tests.workflows.sample import CALC, python_project

MANAGE = """\
import os, sys
from django.core.management import execute_from_command_line
if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
    execute_from_command_line(sys.argv)
"""
SETTINGS = """\
SECRET_KEY = "dummy"
INSTALLED_APPS = ["tests"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
"""


def case_class(base="unittest", **conditions):
    """A module with one class, which has a test for each condition."""
    tests = [
        f"    def test_{name}(self):\n        assert {it}\n" for name, it in conditions.items()
    ]
    return f"import calc\nfrom {base} import TestCase\n\n\nclass Calc(TestCase):\n{''.join(tests)}"


def add_packages(world):
    """Give the world's Python Django and tox."""
    packages = TOOLS / "python/packages"
    assert packages.is_dir(), f"{packages} is missing: run tests/setup --all"
    world.env["PYTHONPATH"] = str(packages)


def make_pytest_project(world):
    python_project(world)


def make_unittest_project(world, base="unittest"):
    test = case_class(base, add="calc.add(1, 2) == 3")
    world.commit({"calc.py": CALC, "tests/__init__.py": "", "tests/test_add.py": test})


def make_django_project(world):
    add_packages(world)
    world.write("manage.py", MANAGE)
    world.write("settings.py", SETTINGS)
    make_unittest_project(world, "django.test")


make_project = make_pytest_project


def run_suite(world, command, chosen=None):
    """Run a command in the project as ro would, but with no sandbox, and return its results."""
    scratch = Path(tempfile.mkdtemp(dir=world.base))
    for name in ("reports", "bin"):
        (scratch / name).mkdir()
    workspace = Workspace(world.project, world.project, scratch / "caches")
    folders = (scratch / "reports", scratch / "bin", scratch / "output")
    run = SuiteRun(command, workspace, world.env, *folders, chosen)
    done = world.run("sh", "-c", command, env=reports.build_variables(run))
    run.output.write_text(done.out + done.err)
    return reports.read_results(run, done.code, done.out + done.err)


def statuses(results):
    failed = {name: case.status for name, case in results.failed.items()}
    return (
        dict.fromkeys(results.passed, "passed") | dict.fromkeys(results.skipped, "skipped") | failed
    )
