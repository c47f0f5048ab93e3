"""Who takes which role when there are three agents."""

import pytest

from ro.api import workflows
from ro.config.layers import Config
from ro.providers import specs
from ro.workflows import flow_files, roles, worker_lists
from ro.workflows.options import FlowOptions


def add_third_agent(world, monkeypatch, family, installed, settings=""):
    """Make an agent of opencode, and return the config that allows all three."""
    spec = specs.BY_NAME["opencode"]._replace(can_edit=True, family=family)
    monkeypatch.setitem(specs.BY_NAME, "opencode", spec)
    monkeypatch.setattr(specs, "AGENTS", (*specs.AGENTS, "opencode"))
    for name in installed:
        world.program(name, "exit 1")
    world.configure(f"providers: [codex, claude, opencode]\n{settings}")
    return Config(world.project)


@pytest.mark.parametrize(
    ("installed", "builder", "reviewer"),
    [
        (["codex", "claude"], "claude", "codex"),
        (["codex", "claude", "opencode"], "claude", "codex"),
        (["claude", "opencode"], "claude", "opencode"),
        (["codex", "opencode"], "codex", "opencode"),
    ],
)
def test_any_two_families_check_each_other(world, monkeypatch, installed, builder, reviewer):
    config = add_third_agent(world, monkeypatch, "third", installed)
    preview, notes = workflows.preview(flow_files.find_flow("auto-plan"), config)
    providers = {who.role: who.provider for step in preview.steps for who in step.who}
    assert (providers["builder"], providers["reviewer"]) == (builder, reviewer)
    assert preview.cross_model and notes == []


def test_two_agents_of_one_family_are_not_cross_model(world, monkeypatch):
    config = add_third_agent(world, monkeypatch, "anthropic", ["claude", "opencode"])
    preview, notes = workflows.preview(flow_files.find_flow("auto-plan"), config)
    assert not preview.cross_model
    assert notes == ["Not cross-model: only claude's family is available."]


@pytest.mark.parametrize("settings", ["", "roles:\n  attacker: codex\n"])
def test_the_third_stands_in_for_a_checker_before_the_author_does(world, monkeypatch, settings):
    config = add_third_agent(world, monkeypatch, "third", specs.AGENTS, settings)
    preferred = roles.providers_for_role(config, FlowOptions({}), "attacker", author="claude")
    assert preferred == ["codex", "opencode", "claude"]


def test_the_third_can_be_a_worker(world, monkeypatch):
    add_third_agent(world, monkeypatch, "third", [])
    workers = worker_lists.parse_workers("2:opencode")
    assert [worker.name for worker in workers] == ["opencode-1", "opencode-2"]
