"""A setting's value: flags beat the environment, which beats the project, which beats the user."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from ro import secrets
from ro.config import file, keys, trust
from ro.config.file import Value
from ro.config.keys.providers import BINARY, PROVIDERS
from ro.config.setting import Setting
from ro.errors import RoError

T = TypeVar("T")

# A run adds the configured access, models and efforts to its flags. This entry lists those that the user typed.
TYPED = "typed"


class Config:
    """`config[SETTING]` is the value in force for the project at `root`. `flags` are raw values by key.

    Without `use_files`, both config files are passed over, for work that must go on when one is broken.
    """

    def __init__(
        self, root: Path, flags: Mapping[str, object] = {}, *, use_files: bool = True
    ) -> None:
        self.root = root
        secrets.watch(root)  # all work on a project starts here
        self.flags = flags
        self._user = file.read(file.user_file()) if use_files else {}
        self._project: dict[str, Value] = {}
        self.held: dict[str, Value] = {}  # the project's values that wait for `ro trust`
        self.ignored: dict[str, Value] = {}  # and those that no project may set
        self.trustable: list[trust.Item] = []
        asked = file.read(file.project_file(root)) if use_files else {}
        self._bound = asked.get(PROVIDERS.key)
        for key, value in asked.items():
            self._admit(keys.every()[key], value)
        for key in flags:  # a bad flag is refused now, not when it is first needed
            if key != TYPED:
                self.lookup(keys.every()[key])

    def __getitem__(self, setting: Setting[T]) -> T:
        return cast(T, self.lookup(setting).value)

    def with_flag(self, setting: Setting[Any], raw: object) -> "Config":
        """As if this setting had been on the command line too. A model or effort that really was there wins."""
        if self.is_typed(setting):
            return self
        return Config(self.root, {**self.flags, setting.key: raw})

    def is_typed(self, setting: Setting[Any]) -> bool:
        """Whether `--model`, `--effort` or `--access` gave this setting, to this run or to one that it resumes."""
        return setting.key in cast(Sequence[str], self.flags.get(TYPED, ()))

    def is_chosen(self, setting: Setting[Any]) -> bool:
        """Whether the user gave this setting in any way. A run's flags also repeat the defaults."""
        in_environment = any(map(os.environ.get, setting.env))
        return self.is_typed(setting) or in_environment or setting.key in self._user

    def lookup(self, setting: Setting[Any]) -> Value:
        if setting.key in self.flags:
            return file.parsed(setting, self.flags[setting.key], "command line")
        for name in setting.env:
            if raw := os.environ.get(name):
                return file.parsed(setting, raw, name)
        return self._project.get(setting.key) or self.users(setting)

    def lookup_binary(self, name: str) -> Value:
        """The value of `binary.NAME`, and where it was set."""
        return self.lookup(BINARY[name])

    def command(self, setting: Setting[str]) -> str:
        """A command that the run needs. One that waits for trust is an error, never skipped."""
        if (held := self.held.get(setting.key)) and setting.key not in self.flags:
            raise RoError(
                f"{held.origin}: the project's `{setting.key}` command is not trusted: {held.value}\n"
                "Run `ro trust` to allow it."
            )
        return self[setting]

    def permitted(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that the project's own `providers` list allows."""
        return [name for name in names if not self._bound or name in self._bound.value]

    @property
    def notes(self) -> list[str]:
        """What the project asked for and did not get."""
        return [
            *(
                f"{value.origin}: `{key}` applies only after `ro trust`."
                for key, value in self.held.items()
            ),
            *(
                f"{value.origin}: ignored; a project cannot widen `{key}`."
                for key, value in self.ignored.items()
            ),
        ]

    def users(self, setting: Setting[Any]) -> Value:
        """The value apart from this project and this command line."""
        return self._user.get(setting.key) or Value(setting.default, "default")

    def _admit(self, setting: Setting[Any], asked: Value) -> None:
        users = self.users(setting).value
        if setting is PROVIDERS:
            # A team's list may name providers that this user has not enabled; the rest of it still binds.
            asked = asked._replace(value=tuple(name for name in asked.value if name in users))
        if setting.narrows(asked.value, users):
            self._project[setting.key] = asked
        elif not setting.trustable:
            self.ignored[setting.key] = asked
        else:
            item = trust.value_item(setting.key, asked.value)
            self.trustable.append(item)
            (self._project if trust.granted(self.root, item) else self.held)[setting.key] = asked
