"""Reading Codex's `*.rules` files, in which an `allow` lets a command leave the sandbox."""

from pathlib import Path

from ro import files


def decisions(folder: Path) -> set[str]:
    """The decisions that the folder's rules make. Whatever is not a plain rule counts as "allow"."""
    found: set[str] = set()
    for path in filter(Path.is_file, folder.glob("*.rules")):
        import ast  # the rules are Starlark, whose syntax is Python's

        try:
            statements = ast.parse(files.read_text(path)).body
        except (OSError, SyntaxError, ValueError, RecursionError):
            return {"allow"}
        for statement in statements:
            match statement:
                case ast.Expr(ast.Call(ast.Name("prefix_rule"), [], keywords)):
                    try:
                        fields = {
                            keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords
                        }
                    except ValueError:
                        fields = {}
                    found.add(str(fields.get("decision", "allow")))
                case _:
                    found.add("allow")
    return found
