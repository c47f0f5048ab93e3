"""The plugin's skills, as their sources give them. `python -m tests.chat.skills` writes them."""

import os
import shutil
import tempfile

from ro.install import chat_commands
from ro.workflows import flow_files
from tests.support.world import REPO

PLUGIN = REPO / "installers/plugin"


def rendered():
    flows = [
        flow_files.load_flow(path, "built-in")
        for path in sorted(flow_files.BUILT_IN_FOLDER.glob("*.yaml"))
    ]
    commands = [
        *chat_commands.load_fixed_commands().values(),
        *map(chat_commands.command_for_flow, flows),
    ]
    return {
        PLUGIN / path: text
        for command in commands
        for path, text in chat_commands.render_skill(command).items()
    }


if __name__ == "__main__":
    shutil.rmtree(PLUGIN / "skills", ignore_errors=True)
    with tempfile.TemporaryDirectory() as os.environ["RO_STATE_DIR"]:
        for path, text in rendered().items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
