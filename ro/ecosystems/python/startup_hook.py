"""Writes the `sitecustomize` with which any Python runs the code in `injected/` as it starts."""

import re
from pathlib import Path

from ro import files
from ro.ecosystems.base import read_manifest

PACKAGE = "_ro_injected"
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_SOURCE = """\
import sys

if sys.version_info >= (3, 7):
    from {package} import startup

    startup.start({project!a}, {copy!a}, {names!a})
    if __name__ == "sitecustomize":
        startup.run_hidden_sitecustomize({folder!a})
elif sys.version_info >= (3, 6):
    from {package} import redirect

    redirect.redirect({project!a}, {copy!a})
"""


def locate_for_copy(copy: Path) -> Path:
    """Return the folder that is first on a copy's PYTHONPATH."""
    return copy.parent / ".python"


def write(folder: Path, project: Path, copy: Path) -> None:
    """Fill a folder for PYTHONPATH. For a run in the project itself, `copy` is the project."""
    source = _SOURCE.format(
        package=PACKAGE,
        project=str(project.resolve()),
        copy=str(copy.resolve()),
        names=_list_package_names(project),
        folder=str(folder),
    )
    files.write(folder / "sitecustomize.py", source.encode())
    (folder / PACKAGE).unlink(missing_ok=True)
    (folder / PACKAGE).symlink_to(Path(__file__).resolve().with_name("injected"))


def format_overlay_line(copy: Path, packages: Path) -> str:
    """Return the `.pth` line that adds these packages and runs the hook, with any PYTHONPATH."""
    folder = str(locate_for_copy(copy))
    statements = [
        "import site, sys",
        f"site.addsitedir({str(packages)!a})",
        f"sys.path.append({folder!a})",
        f"file = open({f'{folder}/sitecustomize.py'!a})",
        "exec(file.read(), {'__name__': 'ro'})",
        "file.close()",
        f"sys.path.reverse(); sys.path.remove({folder!a}); sys.path.reverse()",
    ]
    return "; ".join(statements) + "\n"


def _list_package_names(project: Path) -> list[str]:
    """Return what the project may be called, as a `.dist-info` folder spells it."""
    manifests = [read_manifest(project, name) for name in _MANIFESTS]
    names = re.findall(r"""\bname *= *["']?([\w.-]+)""", "\n".join(manifests))
    return sorted({re.sub(r"[-_.]+", "_", name).lower() for name in names})
