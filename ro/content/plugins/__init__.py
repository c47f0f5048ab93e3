"""Installing, updating and removing plugins. ro runs nothing from them."""

from ro.content.plugins.codex_os import adopt_codex_os
from ro.content.plugins.hosts import host_links

__all__ = ["adopt_codex_os", "host_links"]
