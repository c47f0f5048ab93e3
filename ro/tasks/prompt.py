"""Builds a task's prompt from parts, each of which says why it is there."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro import project, templates
from ro.config.layers import Config
from ro.config.settings import ACCESS, VERIFY
from ro.content import library
from ro.memory import recall
from ro.plugins import selection
from ro.providers import registry
from ro.runs.requests import TaskRequest

# The roles and skills that each mode carries, by their folder and name in the library.
MODES: dict[str, tuple[tuple[str, str], ...]] = {
    "auto": (),
    "build": (("agents", "builder"),),
    "write": (("agents", "writer"), ("skills", "notai")),
    "analyze": (("agents", "planner"), ("agents", "architect")),
}


class PromptPart(NamedTuple):
    title: str
    text: str
    why: str
    is_background: bool = True  # as opposed to being about this very turn

    @property
    def digest(self) -> int:
        """A checksum, by which a follow-up leaves out what its conversation holds already."""
        return zlib.crc32(self.text.encode(errors="replace"))


class TaskPrompt(NamedTuple):
    parts: list[PromptPart]  # all but the piped input and the user's words
    project_type: str
    plugins: selection.PluginSelection
    notes: list[str]

    @property
    def readable(self) -> tuple[Path, ...]:
        """The folders of the skills that the prompt names."""
        return tuple(pick.folder for pick in self.plugins.loaded + self.plugins.offered)


def access(config: Config, mode: str) -> str:
    return "read" if mode == "analyze" else config[ACCESS]


def always_verifies(config: Config, mode: str) -> bool:
    """Whether the check runs even if the task changes nothing."""
    return mode != "auto" or config.has_flag(VERIFY)


def build_prompt(config: Config, task: TaskRequest, verify: str = "") -> TaskPrompt:
    """Gather what comes before the task itself: the mode, roles, memory and skills."""
    project_type = project.detect_type(config.root)
    subject = f"{task.words}\n{task.piped}".strip()
    memory = recall.recall_memory(config, subject, task.contexts, task.shares)
    plugins = selection.select_plugins(config, task.words or task.piped, task.plugins)

    parts = [_mode_part(config, task.mode, verify)]
    for folder, name in MODES[task.mode]:
        text = library.read_body(folder, name)
        parts.append(PromptPart(f"Role: {name}", text, f"part of `{task.mode}`"))
    context = library.read_body("contexts", project_type)
    parts.append(PromptPart(f"Project type: {project_type}", context, "from the top-level files"))
    for passage in memory.passages:
        parts.append(PromptPart(f"Memory: {passage.source}", passage.text, passage.why))
    parts += _skill_parts(plugins)

    escaping = registry.find_escaping_instructions(config.root)
    notes = [f"{name} leads out of the project, so it is not sent." for name in escaping]
    return TaskPrompt(parts, project_type, plugins, notes + memory.notes + plugins.notes)


def piped_parts(task: TaskRequest) -> list[PromptPart]:
    """Return the piped input as a part, if there is any. Without typed words, it is the task."""
    if not task.piped:
        return []
    if task.words:
        return [PromptPart("Piped input", templates.fence_code(task.piped), "from standard input")]
    return [PromptPart("Task", task.piped, "from standard input")]


def closing(task: TaskRequest) -> str:
    """Return the end of the prompt, which has the user's own words."""
    return join_parts([PromptPart("Task", task.words, "")]) if task.words else ""


def join_parts(parts: Sequence[PromptPart]) -> str:
    return "\n\n".join(f"# {part.title}\n\n{part.text.strip()}" for part in parts)


def _mode_part(config: Config, mode: str, verify: str) -> PromptPart:
    writes = access(config, mode) != "read"
    text = templates.render(
        "prompts/task_mode.md",
        mode=mode,
        writes=writes,
        memory=writes and (config.root / "memory").is_dir(),
        verify=verify,
        always_verifies=always_verifies(config, mode),
    )
    return PromptPart(f"Mode: {mode}", text, "says what the agent may do", is_background=False)


def _skill_parts(plugins: selection.PluginSelection) -> list[PromptPart]:
    parts = []
    for pick in plugins.loaded:
        text = templates.render("prompts/skill.md", skill=pick)
        parts.append(PromptPart(f"Skill: {pick.name}", text, pick.why))
    if plugins.offered:
        text = templates.render("prompts/offered.md", skills=plugins.offered)
        why = "; ".join(f"{pick.name}: {pick.why}" for pick in plugins.offered)
        parts.append(PromptPart("Skills on offer", text, why))
    return parts
