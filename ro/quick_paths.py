"""Where ro's state is, for the hook on each edit, which cannot afford to import pathlib."""

import os


def state_folder(name: str) -> str:
    """Return a folder in ro's state. The hooks' script names that state, to save time."""
    state = os.environ.get("RO_STATE_DIR")
    if not state:
        from ro import paths

        state = str(paths.state_dir())
    return os.path.join(state, name)
