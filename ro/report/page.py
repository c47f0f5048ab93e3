"""What both pages share: the frame, and the way in which they put things."""

import base64
import hashlib
import time
from typing import NamedTuple

import ro
from ro import files, paths, secrets, templates
from ro.providers.protocol import Json
from ro.report import answers, text
from ro.review.findings import LIVE
from ro.runs import recording

MAX_FINDINGS = 300
MAX_NAMES = 100  # in a list of files or tests


class Verdict(NamedTuple):
    words: str
    tone: str  # good, warn, bad, going or quiet


def render(template: str, **values: object) -> str:
    style = files.read_text(paths.PACKAGE / "report/templates/style.css")
    html = templates.render(
        f"report/templates/{template}.html",
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        version=ro.__version__,
        written=time.time(),
        contents=[],  # each section adds itself
        artifact=answers.artifact,
        prose=answers.prose,
        is_secret_file=secrets.is_secret_file,
        title=title,
        verdict=verdict,
        counted=templates.format_count,
        clock=lambda moment, form="%d %b %Y, %H:%M %Z": time.strftime(
            form, time.localtime(moment)
        ).lstrip("0"),
        LIVE=LIVE,
        MAX_FINDINGS=MAX_FINDINGS,
        MAX_NAMES=MAX_NAMES,
        **values,
    )
    return text.visible(html)


def title(run: Json) -> str:
    words: str = run["title"]
    if words == "review" and run.get("target"):
        return f"Review of {run['target']}"
    is_cut = len(words) >= recording.MAX_TITLE
    return f"{'Undo ' if run['kind'] == 'undo' else ''}{words[: recording.MAX_TITLE]}{'…' * is_cut}"


def verdict(run: Json) -> Verdict:
    """A review that ran well has `succeeded` whatever it found, which is not what a reader wants to know."""
    if run["status"] != "succeeded":
        tone = {"failed": "bad", "cancelled": "quiet"}.get(run["status"], "going")
        is_incomplete = run.get("round") and not run["complete"] and tone == "bad"
        return Verdict("Incomplete" if is_incomplete else run["status"].capitalize(), tone)
    if "round" not in run:
        return Verdict("Undone", "quiet") if run.get("undone") else Verdict("Succeeded", "good")
    if blocking := sum(finding["blocking"] for finding in run["findings"]):
        return Verdict(templates.format_count(blocking, "blocking finding"), "bad")
    if live := sum(finding["status"] in LIVE for finding in run["findings"]):
        return Verdict(templates.format_count(live, "open finding"), "warn")
    return Verdict("Clean", "good") if run["round"] else Verdict("Nothing to review", "quiet")
