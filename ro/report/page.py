"""What both pages share: the frame with its style, and the helpers of their templates."""

import base64
import hashlib
import time

import ro
from ro import files, masking, paths, templates
from ro.providers import specs
from ro.report import markup, redaction

MAX_FINDINGS = 300
MAX_NAMES = 100  # in a list of files or tests


def render(template: str, **values: object) -> str:
    """Render a page. Its values must be redacted already."""
    style = files.read_text(paths.PACKAGE / "report/templates/style.css")
    html = templates.render(
        f"report/templates/{template}.html",
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        version=ro.__version__,
        written=time.time(),
        contents=[],  # each section adds itself
        render_answer=markup.render_answer,
        render_markdown=markup.render_markdown,
        is_secret_file=masking.is_secret_file,
        is_provider=specs.BY_NAME.__contains__,
        format_count=templates.format_count,
        format_time=_format_time,
        MAX_FINDINGS=MAX_FINDINGS,
        MAX_NAMES=MAX_NAMES,
        **values,
    )
    return redaction.mark_invisible(html)


def _format_time(moment: float, pattern: str = "%d %b %Y, %H:%M %Z") -> str:
    return time.strftime(pattern, time.localtime(moment)).lstrip("0")
