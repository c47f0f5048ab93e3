"""The images and the further folders that the user gives an agent."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ro import paths
from ro.errors import RoError
from ro.providers import images, registry, specs
from ro.runs.caller import Caller
from ro.runs.context import Run

MAX_IMAGE_BYTES = 20 * 2**20
_SUFFIX = r"\.(?:png|jpe?g|gif|webp)"
_BARE_NAME = rf"(?:\\ |[^\s\0]){{1,1000}}?{_SUFFIX}(?!\.?[\w/-])"
# `@shot.png`, `@"my shot.png"` or `@my\ shot.png`, with a sentence's punctuation around it.
_MENTION = rf'(?ai)(?<![\w@/.-])@("[^"\n\0]+{_SUFFIX}"|{_BARE_NAME})'


def check_images(written: Iterable[str]) -> list[str]:
    """Return the absolute path of each image, or raise RoError for one that cannot be sent."""
    found = []
    for name in written:
        path = _make_absolute(name)
        fault = _find_image_fault(path)
        if fault:
            raise RoError(f"Cannot attach {name}: {fault}.")
        found.append(str(path))
    return list(dict.fromkeys(found))


def check_all(words: str, written: Iterable[str], root: Path) -> tuple[str, list[str]]:
    """Return the words, and the images that they or `--image` name. Raise RoError for a bad one."""
    if not Caller.from_environment().is_person:
        words = defuse_mentions(words)  # a model wrote them
    words, mentioned = find_mentioned(words)
    found = check_images([*written, *mentioned])
    if found:
        closed = next(filter(registry.match_closed_paths(root, specs.NAMES), found), None)
        if closed:
            raise RoError(f"Cannot attach {closed}: a deny rule in a CLI's settings closes it.")
    return words, found


def defuse_mentions(text: str) -> str:
    """Make the images that a text names with `@` plain names, which nobody attaches."""
    return re.sub(_MENTION, r"\1", text)


def find_mentioned(words: str) -> tuple[str, list[str]]:
    """Return the words, and the images that they name with `@`.

    Those lose their `@`, or Claude would attach them a second time.
    """
    mentioned = []

    def take(mention: re.Match[str]) -> str:
        name = mention[1].strip('"').replace("\\ ", " ")
        if not os.path.isfile(os.path.expanduser(name)):
            return mention[0]
        mentioned.append(name)
        return mention[1]

    plain = re.sub(_MENTION, take, words) if "@" in words else words
    return plain, check_images(mentioned)


def check_folders(written: Iterable[str], root: Path) -> list[str]:
    """Return the real path of each folder that is not open anyway, as part of the project."""
    found = []
    for name in written:
        path = _make_absolute(name)
        if not name or not os.path.isdir(path):
            raise RoError(f"--add-dir {name}: there is no such folder.")
        if not path.is_relative_to(root):
            found.append(str(path))
    return list(dict.fromkeys(found))


@contextlib.contextmanager
def keep_images(run: Run, originals: Sequence[str]) -> Iterator[tuple[Path, ...]]:
    """Yield copies for all of a run's calls, since an agent may move or change the originals."""
    if not originals:
        yield ()
        return
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(dir=paths.work_dir("builds")) as folder:
        copies = []
        for number, original in enumerate(map(Path, originals), 1):
            fault = _find_image_fault(original)
            if fault:
                run.say(f"{original} is no longer attached: {fault}.")
                continue
            # Codex takes a comma for the end of a name.
            copy = Path(folder, str(number), original.name.replace(",", "_"))
            copy.parent.mkdir()
            copies.append(shutil.copyfile(original, copy))
        yield tuple(copies)


def _make_absolute(name: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(name)))


def _find_image_fault(path: Path) -> str:
    if not os.path.isfile(path):
        return "there is no such file"
    try:
        with path.open("rb") as file:
            start = file.read(images.SIGNATURE_BYTES)
    except OSError as error:
        return str(error.strerror).lower()
    if not images.find_media_type(start):
        return "it is not a PNG, JPEG, GIF or WebP image"
    if path.stat().st_size > MAX_IMAGE_BYTES:
        return f"it is larger than {MAX_IMAGE_BYTES // 2**20} MB"
    return ""
