"""Grafts the doctests of one version of a file onto another."""

import ast
import re
import warnings
from collections.abc import Iterator

_EXAMPLE = rb"(?m)>>>.*(?:\n[ \t]*\S.*)*"
Documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def graft_document(source: bytes, target: bytes) -> bytes:
    return target if _list_examples(source) == _list_examples(target) else source


def graft_module(source: bytes, target: bytes) -> bytes:
    """Take each docstring whose examples differ, if both versions have what it describes."""
    try:
        wanted, own = _find_docstrings(source), _find_docstrings(target)
    except (SyntaxError, ValueError, RecursionError):
        return target
    pieces = []
    position = 0
    for name, place in sorted(own.items(), key=lambda item: item[1].start):
        if name not in wanted:
            continue
        docstring = source[wanted[name]]
        if _list_examples(docstring) == _list_examples(target[place]):
            continue
        if not target[place]:
            indent = target[target.rfind(b"\n", 0, place.start) + 1 : place.start]
            docstring += b"; " if indent.strip() else b"\n" + indent
        pieces += [target[position : place.start], docstring or b'""']
        position = place.stop
    return b"".join([*pieces, target[position:]])


def _list_examples(text: bytes) -> list[list[bytes]]:
    return [example.split() for example in re.findall(_EXAMPLE, text.strip(b"\"' \r\n"))]


def _find_docstrings(code: bytes) -> dict[str, slice]:
    """Return where each docstring is, or would be, by the name of what it describes."""
    with warnings.catch_warnings(action="ignore"):  # of the project's escape sequences
        module = ast.parse(code.decode("utf-8-sig"))
    plain = code.removeprefix(b"\xef\xbb\xbf")
    starts = [len(code) - len(plain)]
    for line in plain.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))

    places = {}
    for name, node in _walk(module, ""):
        first = node.body[0]
        decorators = getattr(first, "decorator_list", ())
        start = end = starts[(decorators or [first])[0].lineno - 1] + first.col_offset
        if ast.get_docstring(node, clean=False) is not None:
            end = starts[(first.end_lineno or 1) - 1] + (first.end_col_offset or 0)
        places[name] = slice(start, end)
    return places


def _walk(node: ast.AST, name: str) -> Iterator[tuple[str, Documented]]:
    if isinstance(node, Documented) and node.body:
        name = f"{name}.{getattr(node, 'name', '')}"
        # A property's setter has the name of its getter.
        roles = [getattr(each, "attr", "") for each in getattr(node, "decorator_list", ())]
        if {"setter", "deleter"}.isdisjoint(roles):
            yield name, node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _walk(child, name)
