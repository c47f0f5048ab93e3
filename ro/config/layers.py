"""A setting's value: flags beat the environment, which beats the project, which beats the user."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from ro import masking, trust
from ro.config import config_file, settings
from ro.config.config_file import SettingValue
from ro.config.setting_types import Setting
from ro.config.settings import BINARY, PROVIDERS
from ro.errors import RoError

T = TypeVar("T")


class Flags(NamedTuple):
    """The settings on a command line.

    A run adds the configured access, models and efforts to its flags, so that it resumes with the
    same ones. `typed` lists the ones that the user really gave.
    """

    values: Mapping[str, object] = {}  # unparsed, by key
    typed: tuple[str, ...] = ()  # the keys that --model, --effort or --access gave


NO_FLAGS = Flags()


class Config:
    """The settings in force for the project at `root`. Read one as `config[SETTING]`.

    Without `use_files`, both config files are ignored, for work that must go on if one is broken.
    """

    def __init__(self, root: Path, flags: Flags = NO_FLAGS, *, use_files: bool = True) -> None:
        self.root = root
        self.command_line = flags
        self.held: dict[str, SettingValue] = {}  # the project's values that wait for `ro trust`
        self.ignored: dict[str, SettingValue] = {}  # the project's values that no project may set
        self.trustable: list[trust.TrustItem] = []  # those that need trust, granted or not
        self._user: dict[str, SettingValue] = {}
        self._project: dict[str, SettingValue] = {}
        self._project_providers: SettingValue | None = None
        masking.watch_project(root)  # all work on a project starts here
        if use_files:
            self._read_files()
        for key in flags.values:  # refuse a bad flag now, not when it is first needed
            self.lookup(settings.all_settings()[key])

    def __getitem__(self, setting: Setting[T]) -> T:
        return cast(T, self.lookup(setting).value)

    def with_flag(self, setting: Setting[Any], raw: object) -> "Config":
        """A config with one more flag. A model or effort that the user typed still wins."""
        if self.is_from_command_line(setting):
            return self
        values = {**self.command_line.values, setting.key: raw}
        return Config(self.root, self.command_line._replace(values=values))

    def has_flag(self, setting: Setting[Any]) -> bool:
        return setting.key in self.command_line.values

    def is_from_command_line(self, setting: Setting[Any]) -> bool:
        """Whether --model, --effort or --access gave this, to this run or one that it resumes."""
        return setting.key in self.command_line.typed

    def is_chosen(self, setting: Setting[Any]) -> bool:
        """Whether the user gave this setting: typed, in the environment or in their own file."""
        in_environment = any(os.environ.get(name) for name in setting.env)
        return self.is_from_command_line(setting) or in_environment or setting.key in self._user

    def is_set(self, setting: Setting[Any]) -> bool:
        """Whether any layer gives this setting a value, the project included."""
        return self.lookup(setting).origin != config_file.DEFAULT_ORIGIN

    def lookup(self, setting: Setting[Any]) -> SettingValue:
        """The value in force, with where it was set."""
        if self.has_flag(setting):
            return config_file.parse_value(
                setting, self.command_line.values[setting.key], "command line"
            )
        for name in setting.env:
            raw = os.environ.get(name)
            if raw:
                return config_file.parse_value(setting, raw, name)
        return self._project.get(setting.key) or self.user_value(setting)

    def user_value(self, setting: Setting[Any]) -> SettingValue:
        """The value in the user's own file, or else the default."""
        return self._user.get(setting.key) or SettingValue(
            setting.default, config_file.DEFAULT_ORIGIN
        )

    def lookup_binary(self, name: str) -> SettingValue:
        """The value of `binary.NAME`, with where it was set."""
        return self.lookup(BINARY[name])

    def command(self, setting: Setting[str]) -> str:
        """Return a shell command that the run needs. One that waits for trust is an error."""
        held = self.held.get(setting.key)
        if held and not self.has_flag(setting):
            raise RoError(
                f"{held.origin}: the project's `{setting.key}` command is not trusted: "
                f"{held.value}\nRun `ro trust` to allow it."
            )
        return self[setting]

    def permitted(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that the project's own `providers` list allows."""
        if self._project_providers is None:
            return list(names)
        return [name for name in names if name in self._project_providers.value]

    @property
    def notes(self) -> list[str]:
        """Messages about what the project asked for and did not get."""
        notes = []
        for key, value in self.held.items():
            notes.append(f"{value.origin}: `{key}` applies only after `ro trust`.")
        for key, value in self.ignored.items():
            notes.append(f"{value.origin}: ignored; a project cannot widen `{key}`.")
        return notes

    def _read_files(self) -> None:
        self._user = config_file.read(config_file.user_file())
        asked = config_file.read(config_file.project_file(self.root))
        self._project_providers = asked.get(PROVIDERS.key)
        for key, value in asked.items():
            self._admit_project_value(settings.all_settings()[key], value)

    def _admit_project_value(self, setting: Setting[Any], asked: SettingValue) -> None:
        """Apply one of the project's values, hold it for trust, or ignore it."""
        users_value = self.user_value(setting).value
        if setting is PROVIDERS:
            # A team's list may name providers that this user has not enabled. The rest still binds.
            enabled = tuple(name for name in asked.value if name in users_value)
            asked = asked._replace(value=enabled)
        if setting.narrows(asked.value, users_value):
            self._project[setting.key] = asked
            return
        if not setting.trustable:
            self.ignored[setting.key] = asked
            return
        item = trust.value_item(setting.key, asked.value)
        self.trustable.append(item)
        if trust.granted(self.root, item):
            self._project[setting.key] = asked
        else:
            self.held[setting.key] = asked
