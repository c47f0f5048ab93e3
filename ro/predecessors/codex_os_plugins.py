"""Copying the plugins and registry entries that a user had in Codex-OS. Its folder is only read."""

from pathlib import Path

from ro import files, paths
from ro.errors import RoError
from ro.plugins import catalog, index, manage, sources, storage, validate
from ro.plugins.fetch import PluginFetcher

_EXAMPLE_SOURCE = "github.com/example/"  # where the entries that it ships lead


def adopt_plugins(system_folder: Path) -> list[str]:
    """Copy its plugins and registry entries, and return notes for the user.

    A log has a line for each that was copied, so that what the user removes later stays removed.
    """
    log_file = paths.data_dir() / "from-codex-os.txt"
    before = files.read_text(log_file).splitlines() if log_file.exists() else []
    log = list(before)
    notes = _copy_plugins(system_folder, log)
    notes += _copy_registry_entries(system_folder, log)
    if log != before:
        text = "".join(f"{line}\n" for line in log)
        files.write(log_file, text.encode(errors="replace"))
    return notes


def _copy_plugins(system_folder: Path, log: list[str]) -> list[str]:
    notes = []
    for name, entry in index.scan_folder(system_folder / "plugins").items():
        if f"plugin {name}" in log:
            continue
        try:
            notes += _install_folder(name, Path(entry.file).parent.resolve())
        except (RoError, OSError) as error:
            cause = str(error).splitlines()[0]
            notes.append(f"Codex-OS's plugin `{name}` stays behind. {cause}")
            continue
        notes.append(f"Brought along Codex-OS's plugin `{name}`.")
        log.append(f"plugin {name}")
    return notes


def _install_folder(name: str, folder: Path) -> list[str]:
    with PluginFetcher() as fetcher:
        tree = fetcher.open(sources.PluginSource(str(folder)))
        staged = validate.stage_skill(fetcher, tree, "", name)
        return manage.install_staged(storage.user_store(), [staged])


def _copy_registry_entries(system_folder: Path, log: list[str]) -> list[str]:
    try:
        own = catalog.read_registry(catalog.user_registry_file())
        new = {
            name: source
            for name, source in catalog.read_registry(system_folder / catalog.REGISTRY_FILE).items()
            if _EXAMPLE_SOURCE not in source and name not in own and f"entry {name}" not in log
        }
        if not new:
            return []
        catalog.add_to_registry(new)
    except (RoError, OSError) as error:
        return [f"Codex-OS's registry entries stay behind. {error}"]
    log.extend(f"entry {name}" for name in new)
    return [f"Brought along Codex-OS's registry entries: {', '.join(new)}."]
