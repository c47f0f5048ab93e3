"""Git lookups that are made once while one change is being worked out.

Finding the change, its plan and its thread each need HEAD, the branch and the base, and every
lookup starts a git process. Outside `scope`, these functions remember nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from ro.git import object_store, revisions

P = ParamSpec("P")
T = TypeVar("T")

_answers: ContextVar[dict[object, Any] | None] = ContextVar("git answers", default=None)


@contextmanager
def scope() -> Iterator[None]:
    """Remember the answers until the outermost scope ends. It works as a decorator too."""
    if _answers.get() is not None:
        yield
        return
    token = _answers.set({})
    try:
        yield
    finally:
        _answers.reset(token)


def cached(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function run only once for the same arguments within a `scope`."""

    @wraps(function)
    def look_up(*args: P.args, **kwargs: P.kwargs) -> T:
        answers = _answers.get()
        if answers is None:
            return function(*args, **kwargs)
        key = (function, args, tuple(kwargs.items()))
        if key not in answers:
            answers[key] = function(*args, **kwargs)
        return cast(T, answers[key])

    return look_up


current_branch = cached(revisions.current_branch)
find_commit = cached(revisions.find_commit)
merge_base = cached(revisions.merge_base)
resolve_tree = cached(revisions.resolve_tree)
open_store = cached(object_store.open_store)
