"""Code that runs in the project's own Python, from 3.7 on, and so imports nothing of ro's.

ro never imports it. `startup_hook.py` links it in under another name.
"""

import sys
from importlib.machinery import FileFinder, SourceFileLoader
from types import CodeType


class UnmeasuredLoader(SourceFileLoader):
    """Gives these modules no file name, so that they do not count in the project's coverage."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), f"<{fullname}>", "exec")


sys.path_importer_cache[__path__[0]] = FileFinder(__path__[0], (UnmeasuredLoader, [".py"]))
