"""Which of the user's plugins belong in the hosts' own skill folders."""

from pathlib import Path

from ro.content import shelves


def host_links() -> dict[str, Path]:
    """Skill name to folder, for the plugins that are agreed to."""
    shelf = shelves.users()
    folders = {name: shelf.folder_of(name, pin) for name, pin in shelf.pins().items() if not pin.brings}
    return {name: folder for name, folder in folders.items() if folder.is_dir()}
