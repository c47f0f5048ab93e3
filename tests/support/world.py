"""A scratch home and project, and an environment built from nothing."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from tests.support.fake import Fake
from tests.support.messages_api import MessagesApi
from tests.support.responses_api import MockResponses

REPO = Path(__file__).resolve().parents[2]
TOOLS = REPO / ".tools"
PINNED = {
    "codex": TOOLS / "hosts/node_modules/.bin/codex",
    "claude": TOOLS / "hosts/node_modules/.bin/claude",
    "opencode": TOOLS / "opencode/node_modules/.bin/opencode",
    "hermes": TOOLS / "hermes/bin/hermes",
}
OWN = ("ro", "ro-claude", "pytest")
NEVER_FROM_THE_MACHINE = {*PINNED, *OWN, "agy", "gh", "uv", "pipx", "python", "python3"}


@cache
def system_programs():
    """A folder of links to the machine's ordinary programs, so that PATH can leave its providers
    out.
    """
    folders = [Path("/bin"), Path("/usr/bin")]
    programs = {p.name: p for folder in folders for p in folder.iterdir()}
    programs |= {name: Path(shutil.which(name)) for name in ("git", "node", "npm")}
    folder = TOOLS / "path"
    folder.mkdir(exist_ok=True)
    for name in programs.keys() - NEVER_FROM_THE_MACHINE - set(os.listdir(folder)):
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(programs[name])
    return folder


@dataclass(frozen=True)
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def expect(self, code=0):
        assert self.code == code, f"exit {self.code}, not {code}\n{self.out}\n{self.err}"
        return self


def wait_for(condition, seconds=30):
    """Return the condition's first true value.

    The deadline only keeps a broken test from hanging.
    """
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


class World(contextlib.ExitStack):
    """No provider exists here until `codex`, `claude`, `fake` or `link` adds one."""

    def __init__(self):
        super().__init__()
        # Not /tmp, which the CLIs' sandboxes treat specially.
        self.base = Path(tempfile.mkdtemp(prefix="ro-", dir="/var/tmp")).resolve()
        self.callback(shutil.rmtree, self.base, ignore_errors=True)
        self.callback(self._end_processes)
        self.home, self.project, self.bin = (
            self.base / name for name in ("home", "project", "bin")
        )
        for folder in (self.home, self.project, self.bin, self.base / "tmp"):
            folder.mkdir()
        self.config_dir = self.home / ".config/ro"
        self.data_dir = self.home / ".local/share/ro"
        self.state_dir = self.home / ".local/state/ro"
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{system_programs()}",
            "TMPDIR": str(self.base / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "XDG_CONFIG_HOME": str(self.config_dir.parent),
            "XDG_DATA_HOME": str(self.data_dir.parent),
            "XDG_STATE_HOME": str(self.state_dir.parent),
            "RO_SYSTEM_PATH": "",  # keeps provider lookup out of /usr/local/bin and the like
            "GIT_CONFIG_NOSYSTEM": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        for name in OWN:
            self.link(name, Path(sys.executable).with_name(name))
        for name in ("python", "python3"):
            self.program(name, f'exec "{sys.executable}" "$@"')
        # Codex runs commands in a login shell, where /etc/profile would bring back the machine's
        # PATH.
        self.write(self.home / ".profile", f'export PATH="{self.env["PATH"]}"\n')
        self.write(self.home / ".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
        self.git("init", "--quiet", "--initial-branch=main")

    def write(self, path, content):
        """Write text or bytes. A relative path is in the project."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, path):
        return (self.project / path).read_bytes().decode()

    def configure(self, text):
        return self.write(self.config_dir / "config.yaml", text)

    def link(self, name, target=None):
        """Put a program on PATH: by default the pinned release of that name."""
        target = target or PINNED[name]
        assert target.exists(), f"{target} is missing: run tests/setup --all"
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).symlink_to(target)

    def program(self, name, script):
        """Put a shell script on PATH."""
        (self.bin / name).unlink(missing_ok=True)
        self.write(self.bin / name, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def uninstall(self, name):
        """Take one of the machine's own programs off PATH."""
        for program in system_programs().iterdir():
            if program.name != name and not (self.bin / program.name).exists():
                (self.bin / program.name).symlink_to(program)
        self.env["PATH"] = str(self.bin)

    def codex(self, *script, retries=0, plugins=False, settings=""):
        """The real Codex on a scripted API. `settings` is TOML, with dotted keys only."""
        api = self.enter_context(MockResponses(script))
        config = api.config_toml(retries=retries, plugins=plugins)
        self.write(self.home / ".codex/config.toml", f"{settings}\n{config}")
        self.env |= api.env
        self.link("codex")
        return api

    def use_codexs_own_provider(self, api):
        """Reach the scripted API as Codex reaches OpenAI's, which it tries by a WebSocket first."""
        settings = (
            f'openai_base_url = "{api.url}"\nanalytics.enabled = false\nfeatures.plugins = false\n'
        )
        self.write(self.home / ".codex/config.toml", settings)
        self.env["CODEX_API_KEY"] = "dummy"

    def claude(self, *script, subscription=False):
        """The real Claude Code on a scripted API."""
        api = self.enter_context(MessagesApi(script))
        self.env |= api.env()
        if subscription:
            self.env["CLAUDE_CODE_OAUTH_TOKEN"] = self.env.pop("ANTHROPIC_API_KEY")
        (self.home / ".claude").mkdir(exist_ok=True)
        self.link("claude")
        return api

    def fake(self, name, *turns):
        """A quick scripted `codex` or `claude`; see fake.py."""
        fake = Fake(self.base / f"fake-{name}", name, turns)
        self.program(name, fake.launcher)
        return fake

    def start(self, *argv, cwd=None, env=None, **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        } | options
        env = {
            name: str(value)
            for name, value in (self.env | (env or {})).items()
            if value is not None
        }
        return subprocess.Popen(
            [str(arg) for arg in argv], cwd=cwd or self.project, env=env, **options
        )

    def run(self, *argv, input=None, timeout=180, **options):
        """Run a program to its end. In `env`, None removes a variable."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        child = self.start(*argv, **options)
        out, err = child.communicate(input.encode() if isinstance(input, str) else input, timeout)
        return Done(child.returncode, out.decode(errors="replace"), err.decode(errors="replace"))

    def ro(self, *args, **options):
        return self.run("ro", *args, **options)

    def git(self, *args, **options):
        return self.run("git", *args, **options).expect().out

    def commit(self, files=None, message="change"):
        for path, content in (files or {}).items():
            self.write(path, content)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)

    def processes(self):
        """What is still running in this world's folders, all of it started by this world."""
        running = psutil.process_iter(["cwd"])
        return [
            p
            for p in running
            if p.pid != os.getpid() and Path(p.info["cwd"] or "/").is_relative_to(self.base)
        ]

    def _end_processes(self):
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
