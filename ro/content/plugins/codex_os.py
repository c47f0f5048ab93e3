"""Bringing along what a user had in Codex-OS."""

from pathlib import Path

from ro import files, paths
from ro.content import index, shelves
from ro.errors import RoError

PLACEHOLDER = "github.com/example/"  # where the entries that it ships lead


def adopt_codex_os(system_folder: Path) -> list[str]:
    """Copy its plugins and registry entries, and return notes. The folder is only read."""
    from ro.content.plugins import installing, registry, sources, staging
    from ro.content.plugins.fetching import Fetcher

    # Each is brought once, so that what the user removes afterwards stays removed.
    record = paths.data_dir() / "from-codex-os.txt"
    before = files.read_text(record).splitlines() if record.exists() else []
    brought, notes = [], []
    for name, entry in index.scan(system_folder / "plugins").items():
        if f"plugin {name}" in before:
            continue
        try:
            with Fetcher() as fetcher:
                tree = fetcher.open(sources.Source(str(Path(entry.file).parent.resolve())))
                notes += installing.install(
                    shelves.users(), [staging.stage(fetcher, tree, "", name)]
                )
            notes.append(f"Brought along Codex-OS's plugin `{name}`.")
            brought.append(f"plugin {name}")
        except (RoError, OSError) as error:
            notes.append(f"Codex-OS's plugin `{name}` stays behind. {str(error).splitlines()[0]}")
    try:
        own = registry.read(registry.user_file())
        entries = {
            name: source
            for name, source in registry.read(system_folder / registry.FILE).items()
            if PLACEHOLDER not in source and name not in own and f"entry {name}" not in before
        }
        if entries:
            registry.add(entries)
            notes.append(f"Brought along Codex-OS's registry entries: {', '.join(entries)}.")
            brought += [f"entry {name}" for name in entries]
    except (RoError, OSError) as error:
        notes.append(f"Codex-OS's registry entries stay behind. {error}")
    if brought:
        files.write(
            record, "".join(f"{line}\n" for line in before + brought).encode(errors="replace")
        )
    return notes
