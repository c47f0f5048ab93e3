import pytest

from ro import templates


@pytest.fixture(autouse=True)
def fresh_templates():
    """The template cache lives in the state folder, which each world has anew."""
    templates._environment.cache_clear()
