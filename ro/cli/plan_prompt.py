"""Shows a workflow's plan on the terminal, for the user to accept, edit or refuse."""

import os
import sys
from pathlib import Path

from ro import files
from ro.cli import output

QUESTION = "Build this? (y)es, (e)dit it first, or (n)o:"


def confirm(plan: str) -> str | None:
    """Return the plan as the user accepts it, or None if they refuse it."""
    output.say(f"\nThe plan:\n\n{plan}\n")
    while True:
        sys.stderr.write(f"{QUESTION} ")
        sys.stderr.flush()
        line = sys.stdin.readline()
        answer = line.strip().lower()
        if answer in ("y", "yes"):
            return plan
        if answer in ("n", "no") or not line:
            return None
        if answer in ("e", "edit"):
            plan = _edit(plan)
            output.say(f"\nThe plan is now:\n\n{plan}\n")


def _edit(text: str) -> str:
    import subprocess
    import tempfile

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="ro-") as folder:
        path = Path(folder, "plan.md")
        path.write_text(text, encoding="utf-8", errors="replace")
        # Through a shell, as git does, since an editor may come with options.
        code = subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', "sh", path], stdout=sys.stderr)
        if code:
            output.say(f"`{editor}` exited with code {code}.")
        return files.read_text(path) if path.exists() else text
