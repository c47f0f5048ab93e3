"""Reading Codex's `*.rules` files, in which an `allow` lets a command leave the sandbox."""

from pathlib import Path

from ro import files

# What Codex may do with a statement that is no plain rule: allow something, or anything else.
UNKNOWN = frozenset({"allow", "unknown"})


def read_decisions(folder: Path) -> set[str]:
    """The decisions that the folder's rules make. Anything but a plain rule is `UNKNOWN`."""
    decisions: set[str] = set()
    for path in filter(Path.is_file, folder.glob("*.rules")):
        try:
            decisions |= _parse_decisions(files.read_text(path))
        except (OSError, SyntaxError, ValueError, RecursionError):
            return set(UNKNOWN)
    return decisions


def _parse_decisions(text: str) -> set[str]:
    import ast  # the rules are Starlark, whose syntax is Python's

    decisions: set[str] = set()
    for statement in ast.parse(text).body:
        match statement:
            case ast.Expr(ast.Call(ast.Name("prefix_rule"), [], keywords)):
                try:
                    fields = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
                except ValueError:
                    decisions |= UNKNOWN
                else:
                    decisions.add(str(fields.get("decision", "allow")))
            case ast.Expr(ast.Call(ast.Name("host_executable"))):
                pass  # it only says which programs the rules mean
            case _:
                decisions |= UNKNOWN
    return decisions
