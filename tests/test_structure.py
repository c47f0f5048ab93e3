"""Rules about the source that neither ruff, mypy nor import-linter checks."""

import ast
import graphlib
from collections import Counter

from ro import hosts
from ro.providers import specs
from tests.support.world import REPO


def module_name(path):
    return ".".join(path.relative_to(REPO).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): ast.parse(path.read_text()) for path in (REPO / "ro").rglob("*.py")}
KNOW_THE_CLIS = ("ro.providers", "ro.hosts", "ro.predecessors")


def nodes(kind, outside=()):
    """Each node of this kind with its module's name, but for the packages in `outside`."""
    for name, tree in MODULES.items():
        if not name.startswith(outside):
            yield from ((name, node) for node in ast.walk(tree) if isinstance(node, kind))


def imports(outside=()):
    """Each module of ours with one that it imports, inside functions and for type checks too."""
    for name, node in nodes(ast.ImportFrom, outside):
        for alias in node.names:
            submodule = f"{node.module}.{alias.name}"
            imported = submodule if submodule in MODULES else node.module
            if imported in MODULES:
                yield name, imported


def test_no_modules_import_each_other():
    graph = graphlib.TopologicalSorter()
    for name, imported in imports():
        graph.add(name, imported)
    assert len(list(graph.static_order())) > 100


def test_nothing_is_imported_by_string():
    assert [name for name, node in nodes(ast.alias) if node.name == "import_module"] == []


def test_a_class_name_is_used_once():
    counts = Counter(node.name.lstrip("_") for _, node in nodes(ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_only_their_own_packages_know_a_provider_or_host_by_name():
    names = {*specs.NAMES, *(host.name for host in hosts.HOSTS)}
    compared = [
        name
        for name, node in nodes((ast.Compare, ast.MatchValue, ast.Subscript), KNOW_THE_CLIS)
        if any(getattr(part, "value", None) in tuple(names) for part in ast.walk(node))
    ]
    assert compared == []
    own_modules = tuple(f"ro.{kind}.{name}" for kind in ("providers", "hosts") for name in names)
    assert [pair for pair in imports(KNOW_THE_CLIS) if pair[1].startswith(own_modules)] == []


def test_requests_and_results_are_not_indexed():
    found = [(name, node.value) for name, node in nodes(ast.Subscript)]
    found += [(name, node.value) for name, node in nodes(ast.Attribute) if node.attr == "get"]
    last_names = [(name, ast.unparse(node).rpartition(".")[2]) for name, node in found]
    assert [pair for pair in last_names if pair[1] in ("request", "details")] == []


def test_the_command_line_holds_no_sql():
    assert [name for name, imported in imports() if imported == "ro.store" and ".cli" in name] == []
    queries = [name for name, node in nodes(ast.Attribute) if ast.unparse(node) == "records.select"]
    assert [name for name in queries if name.startswith("ro.cli")] == []
