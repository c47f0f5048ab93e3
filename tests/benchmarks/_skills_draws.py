"""Print the plugins loaded, offered and described for each task and draw of skills on stdin.

This runs in the scratch world, where all skills are installed, so the index's answer is narrowed.
"""

import json
import sys
from pathlib import Path

from ro.config.layers import Config
from ro.plugins import index, selection

config = Config(Path.cwd())
entries, _ = index.find_available(config.root)
for task, installed in json.load(sys.stdin):
    drawn = {name: entries[name] for name in installed}
    index.find_available = lambda root, drawn=drawn: (drawn, [])
    selected = selection.select_plugins(config, task)
    loaded = [plugin.name for plugin in selected.loaded]
    lines = selected.offer.lines
    described = [name for name, line in lines.items() if line.startswith(f"- {name}: ")]
    print(json.dumps([loaded, list(lines), described]))
