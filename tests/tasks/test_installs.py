"""With `--access network`, an agent installs packages, though the user's caches are read-only."""

import re
import sys
from pathlib import Path

import pytest

from tests.ecosystems.cargo_projects import add_toolchain
from tests.tasks import registries
from tests.tasks.agents import script, sent

pytestmark = pytest.mark.slow

# Claude's sandbox reaches everything through its proxy, which the tools pass by for loopback.
THROUGH_PROXY = "unset NO_PROXY no_proxy"
INSTALLS = {
    "npm": "npm init -y && npm install pad --no-audit && test -d node_modules/pad",
    "pip": "python -m venv v && v/bin/pip install pad && v/bin/python -c 'import pad'",
    "uv": "uv init --bare --name app && uv add pad && uv run python -c 'import pad'",
    "cargo": "cargo init --vcs none --name app && cargo add pad && cargo check",
    "go": f"go mod init app && go get {registries.GO_MODULE} && go build {registries.GO_MODULE}",
}


def point_tools_at(world, url):
    """Configure each tool as a user would, in the home folder or the environment."""
    add_toolchain(world)
    world.link("uv", Path(sys.executable).with_name("uv"))
    world.write(world.home / ".npmrc", f"registry={url}/npm\nfetch-retries=0\n")
    mirror = (
        f'[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+{url}/cargo/"'
    )
    world.write(world.home / ".cargo/config.toml", mirror)
    world.env |= {
        "PIP_INDEX_URL": f"{url}/simple",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_DEFAULT_INDEX": f"{url}/simple",
        "UV_PYTHON_DOWNLOADS": "never",
        # Go uses no proxy for what it knows to be loopback, so this is another spelling of it.
        "GOPROXY": f"{url.replace('127.0.0.1', 'LocalHost')}/go",
        "GOSUMDB": "off",
        "GOFLAGS": "-modcacherw",
    }


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_each_tool_installs_in_a_project_that_did_not_use_it_yet(world, name):
    point_tools_at(world, world.enter_context(registries.serve()))
    commands = [
        f"({THROUGH_PROXY}; mkdir {tool} && cd {tool} && {install} && touch installed)"
        for tool, install in INSTALLS.items()
    ]
    world.commit({".gitignore": "v\n.venv\ntarget\nnode_modules\n"})
    api = script(world, name, *commands)
    done = world.ro("add pad", "--access", "network", "--json", timeout=600).expect()
    installed = {path.parent.name for path in world.project.glob("*/installed")}
    assert installed == set(INSTALLS), re.findall(r"(?i)error.{300}", sent(api))
    assert done.json["denials"] == []


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_an_install_without_the_network_fails_and_says_what_lifts_that(world, name):
    point_tools_at(world, world.enter_context(registries.serve()))
    world.commit({"package.json": "{}"})
    script(world, name, f"{THROUGH_PROXY}; npm install pad --no-audit")
    assert "--access network" in world.ro("add pad").expect(1).err
