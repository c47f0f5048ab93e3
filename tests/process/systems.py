"""Making ro's view of processes that of another system."""

import contextlib

import psutil

# A process that has made itself non-dumpable, as ssh-agent does, hides its environment from all but
# root.
LINUX_USER = """
import psutil
def environ(self):
    raise psutil.AccessDenied(self.pid)
psutil.Process.environ = environ
"""

# Apple's programs show an empty environment, psutil fails oddly on some processes, and no limit can
# serve as a mark.
MACOS = """
import psutil, resource
resource.setrlimit(10, (1000, 1000))
real = psutil.Process.environ
def environ(self):
    if self.pid == 1:
        raise SystemError("proc_environ returned a result with an exception set")
    return {} if self.exe().startswith(("/usr/bin/", "/bin/")) else real(self)
psutil.Process.environ = environ
"""

DEAF_TO_CTRL_C = "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])"
SYSTEMS = {"linux-user": LINUX_USER, "macos": MACOS}


def customize(world, code):
    """Every Python in this world runs `code` first."""
    world.write(world.base / "site/sitecustomize.py", code)
    world.env["PYTHONPATH"] = str(world.base / "site")


def running(world, *words):
    """The world's processes with this command line."""
    return [process for process, state in states(world) if state["cmdline"] == list(words)]


def states(world):
    """The world's processes, each with its status and command line. Some end while we look."""
    found = []
    for process in world.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            found.append((process, process.as_dict(["status", "cmdline"])))
    return found
