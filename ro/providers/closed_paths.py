"""The paths that a provider's own deny rules close to reading, whoever set them."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ro.providers import project_config, registry


def build_matcher(root: Path, providers: Iterable[str]) -> Callable[[Path | str], bool]:
    """Return a test of an absolute path against these providers' rules for this project."""
    finders = [reader.find_closed_patterns for reader in registry.load_project_configs(providers)]
    return project_config.match_patterns(root, finders)
