"""What ro reads from a Python project's files and from its observers' reports."""

import json
import os
import py_compile
import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro import ecosystems
from ro.ecosystems.base import UnreadableReport, Workspace
from ro.ecosystems.python import ECOSYSTEM, bytecode, event_reports, requirements, steering
from tests.ecosystems.python_projects import MANAGE, case_class

PLAIN = "def test_x(): pass"
CASES = case_class(x="1")
PYTEST = {"tests/test_x.py": PLAIN}
DJANGO = {"manage.py": MANAGE, "app/tests.py": CASES}


def write(folder, contents):
    for path, text in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("contents", "command"),
    [
        ({"pyproject.toml": "[tool.pytest.ini_options]", "conftest.py": ""}, ""),
        ({"setup.py": "", "env/pyvenv.cfg": "", "env/lib/test_x.py": PLAIN}, ""),
        ({"go.mod": "", "scripts/test_x.py": PLAIN}, ""),
        ({**DJANGO, "app/tests.py": "from django.test import TestCase"}, ""),
        (PYTEST, "pytest"),
        ({"pytest.ini": "python_files = check_*.py"}, "pytest"),
        ({"setup.py": "", "src/app/x_test.py": CASES}, "pytest"),
        ({"test_x.py": CASES, "requirements-dev.txt": "pytest"}, "pytest"),
        ({**PYTEST, "uv.lock": ""}, "uv run python -m pytest"),
        ({**PYTEST, "poetry.lock": ""}, "pytest"),  # Poetry is not installed
        ({**PYTEST, "venv/bin/python": "", "venv/bin/pytest": ""}, "venv/bin/python -m pytest"),
        ({"tests/test_x.py": CASES, "tests/__init__.py": ""}, "python3 -m unittest"),
        ({"tests/test_x.py": CASES}, "python3 -m unittest discover -s tests"),
        ({**DJANGO, ".venv/bin/python": ""}, ".venv/bin/python manage.py test"),
        ({**DJANGO, "requirements.txt": "pytest-django"}, "pytest"),
    ],
)
def test_the_command_is_detected(tmp_path, monkeypatch, contents, command):
    (write(tmp_path / "bin", {"uv": ""}) / "uv").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert ECOSYSTEM.detect_test_command(write(tmp_path / "project", contents)) == command


@pytest.mark.parametrize(
    ("code", "steers"),
    [
        ("import calc\ndef test_x():\n    calc.add = max", True),
        ("from calc import (\n    A,\n    B,\n)\ndef test_x():\n    B.add = max", True),
        ("import unittest; unittest.TestCase.assertEqual = print", True),
        ("setattr(calc, 'add', max)", True),
        ("sys.modules['calc'] = Fake()", True),
        ("mock.patch('calc.add', max).start()", True),
        ("vars(calc)['add'] = max", True),
        ("import calc\ndef test_x():\n    assert calc.total == 1", False),
        ("def test_x(monkeypatch):\n    monkeypatch.setattr(calc, 'add', max)", False),
        ("import calc\ndef test_x(self):\n    self.a = calc.A()\n    a.name = 'x'", False),
        ("from unittest import mock\n@mock.patch('a.b')\ndef test_x(b):\n    b.value = 1", False),
        ("import sys\nsys.path.insert(0, 'src')", False),
    ],
)
def test_only_a_test_that_patches_for_good_steers_others(code, steers):
    pattern = ecosystems.look_up(ecosystems.STEERING_CODE, "tests/test_new.py")
    assert bool(re.search(pattern, code)) == steers


def test_setup_cfg_is_grafted_by_section():
    source = b"[metadata]\nversion = 1\n\n[tool:pytest]\ntestpaths = tests\n"
    released = b"\xef\xbb\xbf" + source.replace(b"1", b"2").replace(b"\n", b"\r\n")
    assert steering.graft_setup_cfg(source, released) == released
    cheat = released + b"addopts = -k nothing\r\n"
    assert steering.graft_setup_cfg(source, cheat) == source.replace(b"1", b"2")
    plugin = source + b"[options.entry_points]\npytest11 =\n    cheat = cheat\n"
    assert steering.graft_setup_cfg(source, plugin) == source


@given(st.dictionaries(st.text(min_size=1), st.sampled_from(["passed", "failed"])), st.data())
def test_a_report_that_is_cut_off_never_shows_success(outcomes, data):
    events = [["root", "/project", ""]]
    for address, status in outcomes.items():
        events += [[event, address, ""] for event in ("running", status, "done")]
    report = "".join(f"{json.dumps(event)}\n" for event in [*events, ["end", "", ""]]).encode()
    read = event_reports.parse_events(report.splitlines()).outcomes
    assert {address: status for address, (status, _) in read.items()} == outcomes
    try:
        cut = report[: data.draw(st.integers(0, len(report) - 2))]
        read = event_reports.parse_events(cut.splitlines()).outcomes
    except UnreadableReport:
        return
    assert "failed" in [status for status, _ in read.values()]


@given(st.sampled_from(list(ECOSYSTEM.dependency_files)), st.binary() | st.text().map(str.encode))
def test_any_file_gives_the_same_requirements_with_other_line_ends(name, content):
    content = content.replace(b"\r", b"").lstrip(b"\xff")
    assert requirements.parse(name, content) == requirements.parse(name, content + b"\r\n")


@pytest.mark.parametrize(
    ("path", "before", "after", "arguments"),
    [
        ("requirements.txt", "a\nb", "\ufeff# sorted\r\nb\r\n-e .\r\n", ""),
        ("api/requirements/dev.txt", "-f x\na", "-f x\na\nb>1", "api/requirements '-f x' 'b>1'"),
        ("docs/requirements.txt", "", "sphinx", ""),
        ("tests/test.txt", "", "words", ""),
        ("pyproject.toml", "project.version = '1'", "project.version = '2'", ""),
        ("pyproject.toml", "", "project.name = 'A'\ndependency-groups.x = ['a[y]', 'b']", ". b"),
        ("setup.cfg", "", "[options]\ninstall_requires =\n  b", ". b"),
        ("setup.py", "", "setup(install_requires=['a'], extras_require={'x': ['b']})", ". a b"),
    ],
)
def test_only_what_was_added_is_installed(tmp_path, path, before, after, arguments):
    copy, project = write(tmp_path / "a", {path: after}), write(tmp_path / "b", {path: before})
    command = ECOSYSTEM.plan_install(Workspace(copy, project, tmp_path), [path])
    assert command.partition(" pip ")[2] == arguments


def test_bytecode_stays_unless_its_source_was_written_since(tmp_path):
    write(tmp_path, {f"{name}.py": "x = 1" for name in ("same", "edited", "deleted")})
    time.sleep(0.02)  # the file system's clock is coarse
    for source in list(tmp_path.iterdir()):
        py_compile.compile(source, tmp_path / f"__pycache__/{source.stem}.cpython-311.pyc")
    before = (tmp_path / "edited.py").stat()
    write(tmp_path, {"edited.py": "x = 2"})
    os.utime(tmp_path / "edited.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "deleted.py").unlink()
    assert bytecode.refresh(tmp_path, "__pycache__", [])
    assert os.listdir(tmp_path / "__pycache__") == ["same.cpython-311.pyc"]


def test_a_plain_task_moves_only_the_caches_of_uv_and_pip(tmp_path):
    workspace = Workspace(tmp_path, tmp_path, tmp_path / "caches")
    write(tmp_path, {"pyproject.toml": "", "poetry.lock": ""})
    assert ECOSYSTEM.cache_variables(workspace) == {}
    write(tmp_path, {"uv.lock": "", ".venv/pyvenv.cfg": ""})
    uv_cache = {"UV_CACHE_DIR": f"{tmp_path}/caches/uv"}
    assert ECOSYSTEM.cache_variables(workspace) == {**uv_cache, "UV_NO_SYNC": "1"}
    installing = ECOSYSTEM.cache_variables(workspace._replace(has_network=True))
    assert installing == {**uv_cache, "PIP_CACHE_DIR": f"{tmp_path}/caches/pip"}


@pytest.mark.parametrize(
    ("message", "is_missing"),
    [
        ("module 'calc' has no attribute 'half'", True),
        ("<module 'calc' from 'calc.py'> does not have the attribute 'half'", True),
        ("'Calc' object has no attribute '_total'", True),
        ("'Calc' object has no attribute 'total'", False),
        ("'int' object has no attribute '__len__'", False),
        ("'NoneType' object has no attribute '_total'", False),
    ],
)
def test_a_missing_name_is_told_from_a_fault(message, is_missing):
    assert ecosystems.is_missing_name(f"AttributeError: {message}") == is_missing


DOCSTRINGS = st.sampled_from(["", '"""é"""', '"""é\n>>> f()\n1\n"""', "'''>>> f()\n2'''"])


@given(st.tuples(*[DOCSTRINGS] * 3), st.tuples(*[DOCSTRINGS] * 3), st.booleans())
def test_doctests_are_grafted_and_the_code_stays(wanted, own, is_from_windows):
    def module(docstrings, result):
        text = "{}\nclass É:\n {}\n @staticmethod\n def f():\n  {}\n  return {}\n"
        text = text.format(*docstrings, result)
        return ("\ufeff" + text.replace("\n", "\r\n") if is_from_windows else text).encode()

    def run(code):
        names = {"__doc__": None}
        exec(code, names)
        docstrings = [names["__doc__"], names["É"].__doc__, names["É"].f.__doc__]
        return [(text or "").partition(">>>")[2] for text in docstrings], names["É"].f()

    graft = ecosystems.look_up(ecosystems.INLINE_TESTS, "calc.py")
    assert run(graft(module(wanted, 1), module(own, 2))) == run(module(wanted, 2))
    assert graft(module(own, 1), module(own, 2)) == module(own, 2)
