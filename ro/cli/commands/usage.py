"""`ro usage`."""

import time
from collections.abc import Iterator

from ro import codec, project, templates
from ro.api import usage
from ro.api.usage import ProviderUsage
from ro.cli import output
from ro.cli.options import Json
from ro.config.layers import Config
from ro.providers.protocol import QuotaWindow

BAR_WIDTH = 20


def command(json: Json = False) -> None:
    """Show each provider's quota windows and cool-downs, as its CLI last reported them.

    Example: ro usage
    """
    found = usage.list_usage(Config(project.find_root()))
    text = "\n".join(line for provider in found for line in _describe(provider))
    output.result(json, codec.encode(found), text)


def _describe(found: ProviderUsage) -> Iterator[str]:
    yield found.provider
    for window in found.windows:
        yield f"  {_label(window.name)} {_draw(window)}"
    for name in found.reset_since:
        yield f"  {_label(name)} unknown: it has reset since it was read"
    if not found.read_at:
        yield "  unknown: no run or chat has reported its quota"
    if found.cooldown:
        yield f"  cooling down: {found.cooldown}"


def _label(name: str) -> str:
    return name.replace("_", " ").ljust(9)


def _draw(window: QuotaWindow) -> str:
    bar = "#" * round(BAR_WIDTH * window.used_percent / 100)
    facts = [f"[{bar:.<{BAR_WIDTH}}] {int(window.used_percent):3}% used"]
    if window.resets_at:
        facts.append(f"resets {templates.format_time(window.resets_at)}")
    facts.append(f"read {templates.format_span(time.time() - window.read_at)} ago")
    return ", ".join(facts)
