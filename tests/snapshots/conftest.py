import pytest

from ro.snapshots import user_index


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """A small repository is read file by file; a large one relies on git's index."""
    if request.param == "large":
        monkeypatch.setattr(user_index, "MAX_FILES_CHECKED_SINGLY", 0)
