"""Grafts what steers the tests from one version of a Gradle script onto another.

A script is a program, so this goes by the words in its statements.
"""

import re
from collections import defaultdict, deque

_TOKEN = re.compile(
    r'(?s)""".*?(?:"""|\Z)|/\*.*?(?:\*/|\Z)|//[^\n]*'
    r"""|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|,\s*|\n\s*[.{]?|[ \t]+|\w+|."""
)
# Each statement in one of these blocks is taken or left by itself.
_CONTAINER = re.compile(
    r"(?s)((?:dependencies|plugins|subprojects|allprojects|(?:project|configure)\([^{\n]*\))"
    r"\s*\{)(.*)\}"
)
_STEERING = re.compile(
    r"(?<![a-z])test|Test|\b(?:check|enabled|isEnabled|setEnabled|onlyIf|actions|ignoreFailures"
    r"|sourceSets|startParameter|taskGraph|projectDir|buildFileName|return|apply\W+from)\b"
)
_FRAMEWORKS = re.compile(r"(?i)junit|testng|spock|kotest")
_INCLUDE = re.compile(r"include\b")
_PROJECT_NAME = re.compile(r"""["']:?([^"'\n]+)["']""")


def graft(source: bytes, target: bytes) -> bytes:
    wanted, own = (_split(each.decode("utf-8-sig", "surrogateescape")) for each in (source, target))
    try:
        grafted = _graft_block(wanted, own, _STEERING) + _list_lost_includes(wanted, own)
    except RecursionError:
        return source
    if grafted == own:
        return target
    return "".join(f"{each}\n" for each in grafted).encode(errors="surrogateescape")


def graft_properties(source: bytes, target: bytes) -> bytes:
    """Graft gradle.properties, in which each line is a statement."""
    wanted, own = (each.decode("latin-1").split("\n") for each in (source, target))
    if list(filter(_STEERING.search, wanted)) == list(filter(_STEERING.search, own)):
        return target
    return "\n".join(_graft_block(wanted, own, _STEERING)).encode("latin-1")


def _split(text: str) -> list[str]:
    """Return the outermost statements, without comments."""
    statements: list[list[str]] = [[]]
    depth = 0
    for token in _TOKEN.findall(text.replace("\r\n", "\n")):
        if token.startswith(("//", "/*")):
            continue
        if token.strip() in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        if depth <= 0 and (token == ";" or (token.isspace() and token.startswith("\n"))):
            statements.append([])
        else:
            statements[-1].append(token)
    return list(filter(None, ("".join(tokens).strip() for tokens in statements)))


def _graft_block(source: list[str], target: list[str], steering: re.Pattern[str]) -> list[str]:
    """Return `target` with the steering statements of `source` in the places of its own."""
    wanted: dict[str, deque[str]] = defaultdict(deque)
    for statement in source:
        wanted[_classify(statement, steering)].append(statement)
    wanted.pop("", None)
    grafted = []
    for own in target:
        kind = _classify(own, steering)
        other = wanted[kind].popleft() if wanted[kind] else ""
        grafted.append(_graft_statement(kind, other, own))
    for kind, lost in wanted.items():
        grafted += [_graft_statement(kind, other, "") for other in lost]
    return list(filter(None, grafted))


def _classify(statement: str, steering: re.Pattern[str]) -> str:
    """Return a container's opening, "steering", or "" for any other statement."""
    container = _CONTAINER.fullmatch(statement)
    if container:
        return container[1]
    return "steering" if steering.search(statement) and not _INCLUDE.match(statement) else ""


def _graft_statement(kind: str, source: str, target: str) -> str:
    if not kind:
        return target
    if kind == "steering":
        return target if source.split() == target.split() else source
    wanted, own = (_split(each[len(kind) : -1]) for each in (source, target))
    grafted = _graft_block(wanted, own, _FRAMEWORKS if "dependencies" in kind else _STEERING)
    return target if grafted == own else "\n".join([kind, *grafted, "}"])


def _list_lost_includes(source: list[str], target: list[str]) -> list[str]:
    """Return the statements that name dropped projects. New ones stay, as the old may need them."""
    present = set(_PROJECT_NAME.findall("\n".join(filter(_INCLUDE.match, target))))
    includes = filter(_INCLUDE.match, source)
    return [each for each in includes if not present.issuperset(_PROJECT_NAME.findall(each))]
