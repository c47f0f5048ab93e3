"""Python in a copy: the user's packages, but the copy's code."""

import os
import re
import shlex
import shutil
from pathlib import Path

from ro import files


def hook(work: Path) -> Path:
    """The module that redirects imports. It lies beside the copy, and on PYTHONPATH it serves any Python."""
    return work.parent / ".python/sitecustomize.py"


def write_hook(root: Path, work: Path) -> None:
    calls = f"redirect({str(root.resolve())!a}, {str(work.resolve())!a})\n"
    calls += f"if __name__ == 'sitecustomize':\n    run_hidden_sitecustomize({str(hook(work).parent)!a})\n"
    files.write(hook(work), Path(__file__).with_name("redirect.py").read_bytes() + calls.encode())


def layer_over(original: Path, layer: Path, work: Path) -> None:
    """A virtual environment that is empty but for its scripts. It reads the user's packages and installs its own."""
    (layer / "bin").mkdir(parents=True)
    shutil.copy(original / "pyvenv.cfg", layer)
    for script in original.glob("bin/*"):
        if script.is_symlink():
            (layer / "bin" / script.name).symlink_to(os.readlink(script))
        elif script.is_file():
            _copy_script(script, original, layer)
    if (original / "lib64").is_symlink():
        (layer / "lib64").symlink_to("lib")
    for packages in original.glob("lib/*/site-packages"):
        run_hook = f"exec(__import__('pathlib').Path({str(hook(work))!a}).read_bytes(), {{'__name__': 'ro'}})"
        line = f"import site; site.addsitedir({str(packages)!a}); {run_hook}\n"
        files.write(layer / packages.relative_to(original) / "zz-ro.pth", line.encode())


def _copy_script(script: Path, original: Path, layer: Path) -> None:
    data = script.read_bytes()
    if b"\0" not in data:
        for name in {original, original.resolve()}:
            data = data.replace(os.fsencode(name), os.fsencode(layer))
        # A first line cannot name a program with a space in its path, as ours has on macOS.
        if first := re.match(rb"#!(%s\S*)(.*)\n" % re.escape(os.fsencode(layer)), data):
            program = os.fsencode(shlex.quote(os.fsdecode(first[1])))
            if program != first[1]:
                data = b"#!/bin/sh\n'''exec' %s%s \"$0\" \"$@\"\n' '''\n%s" % (
                    program,
                    first[2],
                    data[first.end() :],
                )
    files.write(layer / "bin" / script.name, data, script.stat().st_mode & 0o777)
