"""What goes into a task's prompt, and why."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro import templates
from ro.config.keys.runs import ACCESS, VERIFY
from ro.config.layers import Config
from ro.content import choosing, library
from ro.memory import recall
from ro.providers import instructions
from ro.workspace import project

# The roles and skills that each mode carries.
MODES: dict[str, tuple[tuple[str, str], ...]] = {
    "auto": (),
    "build": (("agents", "builder"),),
    "write": (("agents", "writer"), ("skills", "notai")),
    "analyze": (("agents", "planner"), ("agents", "architect")),
}


class Task(NamedTuple):
    words: str  # what the user typed
    piped: str = ""
    mode: str = "auto"
    plugins: Sequence[str] = ()
    contexts: Sequence[str] = ()
    shares: Sequence[str] = ()

    @property
    def quoted(self) -> list["PromptPart"]:
        if not self.piped:
            return []
        title, text = (
            ("Piped input", templates.fenced(self.piped)) if self.words else ("Task", self.piped)
        )
        return [PromptPart(title, text, "from standard input")]

    @property
    def closing(self) -> str:
        return join_parts([PromptPart("Task", self.words, "")]) if self.words else ""


class PromptPart(NamedTuple):
    title: str
    text: str
    why: str
    is_background: bool = True  # as opposed to being about this very turn

    @property
    def digest(self) -> int:
        """Lets a follow-up leave out what its conversation holds already."""
        return zlib.crc32(self.text.encode(errors="replace"))


class TaskPrompt(NamedTuple):
    parts: list[PromptPart]  # all but the piped input and the task itself
    closing: str
    project_type: str
    plugins: choosing.Choice
    notes: list[str]

    @property
    def readable(self) -> tuple[Path, ...]:
        return tuple(pick.folder for pick in self.plugins.loaded + self.plugins.offered)


def access(config: Config, mode: str) -> str:
    return "read" if mode == "analyze" else config[ACCESS]


def always_verifies(config: Config, mode: str) -> bool:
    """Whether the check runs even if the task changes nothing."""
    return mode != "auto" or VERIFY.key in config.flags


def build_prompt(config: Config, task: Task, verify: str = "") -> TaskPrompt:
    project_type, subject = project.kind(config.root), f"{task.words}\n{task.piped}".strip()
    memory = recall.recall(config, subject, task.contexts, task.shares)
    plugins = choosing.choose(config, task.words or task.piped, task.plugins)
    writes = access(config, task.mode) != "read"
    keeps_memory = writes and (config.root / "memory").is_dir()
    mode = templates.render(
        "prompts/task_mode.md",
        mode=task.mode,
        writes=writes,
        memory=keeps_memory,
        verify=verify,
        always_verifies=always_verifies(config, task.mode),
    )
    parts = [
        PromptPart(f"Mode: {task.mode}", mode, "says what the agent may do", is_background=False),
        *(
            PromptPart(f"Role: {name}", library.text(kind, name), f"part of `{task.mode}`")
            for kind, name in MODES[task.mode]
        ),
        PromptPart(
            f"Project type: {project_type}",
            library.text("contexts", project_type),
            "from the top-level files",
        ),
        *(
            PromptPart(f"Memory: {passage.source}", passage.text, passage.why)
            for passage in memory.passages
        ),
        *(
            PromptPart(f"Skill: {p.name}", templates.render("prompts/skill.md", skill=p), p.why)
            for p in plugins.loaded
        ),
    ]
    if plugins.offered:
        why = "; ".join(f"{pick.name}: {pick.why}" for pick in plugins.offered)
        parts.append(
            PromptPart(
                "Skills on offer",
                templates.render("prompts/offered.md", skills=plugins.offered),
                why,
            )
        )
    links = [
        f"{name} leads out of the project, so it is not sent."
        for name in instructions.leading_out(config.root)
    ]
    return TaskPrompt(
        parts, task.closing, project_type, plugins, links + memory.notes + plugins.notes
    )


def join_parts(parts: Sequence[PromptPart]) -> str:
    return "\n\n".join(f"# {part.title}\n\n{part.text.strip()}" for part in parts)
