"""The options that mean the same on every command, and how a function becomes a command."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, cast

from typer import Option, Typer, main

from ro.cli.arguments import HELP, Command

Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen; change nothing.")]


def new_app() -> Typer:
    # Plain help: rich would read brackets in it as markup, and is slow to import.
    return Typer(
        add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": HELP}
    )


def build_command(name: str, source: Typer | Callable[..., object]) -> Command:
    """Make a command of a function, or a group of an app."""
    if isinstance(source, Typer):
        return cast(Command, main.get_command(source))
    app = new_app()
    app.command(name)(expand_option_groups(source))
    return cast(Command, main.get_command(app))


def expand_option_groups(
    function: Callable[..., object], extra: Mapping[str, object] = {}
) -> Callable[..., object]:
    """Let a command take a whole group of options as one parameter, whose type is a NamedTuple.

    Typer reads options from a signature, so this returns a function that has them one by one.
    `extra` has the annotations of more options, which arrive in the function's `**` parameter.
    """
    parameters = list(_flatten(function, extra))

    def command(**values: object) -> object:
        return _call_with_groups(function, values, {name: values[name] for name in extra})

    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__name__ = function.__name__
    command.__doc__ = function.__doc__
    return command


def _is_group(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, tuple)


def _flatten(
    target: Callable[..., Any], extra: Mapping[str, object]
) -> Iterator[inspect.Parameter]:
    """Yield the parameters of a function or a group, with each group's own in its place."""
    keyword_only = inspect.Parameter.KEYWORD_ONLY
    for name, annotation in extra.items():
        yield inspect.Parameter(name, keyword_only, default=None, annotation=annotation)
    for parameter in inspect.signature(target).parameters.values():
        if _is_group(parameter.annotation):
            yield from _flatten(parameter.annotation, {})
        elif parameter.kind is not parameter.VAR_KEYWORD:
            yield parameter.replace(kind=keyword_only)


def _call_with_groups(
    target: Callable[..., Any], values: Mapping[str, object], extra: Mapping[str, object]
) -> object:
    arguments = dict(extra)
    for name, parameter in inspect.signature(target).parameters.items():
        if _is_group(parameter.annotation):
            arguments[name] = _call_with_groups(parameter.annotation, values, {})
        elif parameter.kind is not parameter.VAR_KEYWORD:
            arguments[name] = values[name]
    return target(**arguments)
