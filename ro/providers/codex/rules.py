"""Reading Codex's `*.rules` files, in which an `allow` lets a command leave the sandbox."""

from pathlib import Path

from ro import files


def read_decisions(folder: Path) -> set[str]:
    """The decisions that the folder's rules make. Anything but a plain rule counts as "allow"."""
    decisions: set[str] = set()
    for path in filter(Path.is_file, folder.glob("*.rules")):
        try:
            decisions |= _parse_decisions(files.read_text(path))
        except (OSError, SyntaxError, ValueError, RecursionError):
            return {"allow"}
    return decisions


def _parse_decisions(text: str) -> set[str]:
    import ast  # the rules are Starlark, whose syntax is Python's

    decisions = set()
    for statement in ast.parse(text).body:
        match statement:
            case ast.Expr(ast.Call(ast.Name("prefix_rule"), [], keywords)):
                try:
                    fields = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
                except ValueError:
                    fields = {}
                decisions.add(str(fields.get("decision", "allow")))
            case _:
                decisions.add("allow")
    return decisions
