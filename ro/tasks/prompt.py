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
from ro.plugins import offer, selection, storage
from ro.providers import registry
from ro.runs.requests import TaskRequest
from ro.tasks import built_plan, named_findings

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
    subject: str = ""  # what it adds to the task's words, for finding memory

    @property
    def digest(self) -> int:
        """A checksum, by which a follow-up leaves out what its conversation holds already."""
        return zlib.crc32(self.text.encode(errors="replace"))


class TaskPrompt(NamedTuple):
    parts: list[PromptPart]  # all but the piped input and the user's words
    project_type: str
    plugins: selection.PluginSelection
    notes: list[str]
    root: Path

    @property
    def readable(self) -> tuple[Path, ...]:
        """The folders of skills that an agent in a copy of the project must be able to read."""
        folders = [pick.folder for pick in self.plugins.loaded]
        if self.plugins.offer.lines or self.plugins.offer.whole_list:
            folders += [*readable_folders(self.root), self.root / "plugins"]
        return tuple(folders)


def readable_folders(root: Path) -> tuple[Path, ...]:
    """Return the folders outside the project that hold its plugins and the list of them."""
    return storage.user_store().folder, storage.project_store(root).folder, offer.list_folder(root)


def access(config: Config, mode: str) -> str:
    return "read" if mode == "analyze" else config[ACCESS]


def always_verifies(config: Config, mode: str) -> bool:
    """Whether the check runs even if the task changes nothing."""
    return mode != "auto" or config.has_flag(VERIFY)


def build_prompt(config: Config, task: TaskRequest, verify: str = "") -> TaskPrompt:
    """Gather what comes before the task itself: the mode, roles, memory, skills and work."""
    project_type = project.detect_type(config.root)
    work, work_notes = _work_parts(config.root, task)
    # "fix F2" says nothing by itself about which memory matters.
    subject = "\n".join([task.words, *(part.subject for part in work), task.piped]).strip()
    memory = recall.recall_memory(config, subject, task.contexts, task.shares)
    plugins = selection.select_plugins(config, task.words or task.piped, task.plugins)

    parts = [_mode_part(config, task, verify)]
    for folder, name in MODES[task.mode]:
        text = library.read_body(folder, name)
        parts.append(PromptPart(f"Role: {name}", text, f"part of `{task.mode}`"))
    context = library.read_body("contexts", project_type)
    parts.append(PromptPart(f"Project type: {project_type}", context, "from the top-level files"))
    for passage in memory.passages:
        parts.append(PromptPart(f"Memory: {passage.source}", passage.text, passage.why))
    parts += _skill_parts(plugins, task.is_attended)
    parts += work

    escaping = registry.find_escaping_instructions(config.root)
    notes = [f"{name} leads out of the project, so it is not sent." for name in escaping]
    notes += memory.notes + plugins.notes + work_notes
    return TaskPrompt(parts, project_type, plugins, notes, config.root)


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


def _mode_part(config: Config, task: TaskRequest, verify: str) -> PromptPart:
    writes = access(config, task.mode) != "read"
    text = templates.render(
        "prompts/task_mode.md",
        task=task,
        root=config.root,
        writes=writes,
        memory=writes and (config.root / "memory").is_dir(),
        verify=verify,
        verifies_in_root=bool(task.folder) and not config.has_flag(VERIFY),
        always_verifies=always_verifies(config, task.mode),
    )
    return PromptPart(f"Mode: {task.mode}", text, "says what the agent may do", is_background=False)


def _work_parts(root: Path, task: TaskRequest) -> tuple[list[PromptPart], list[str]]:
    """Return the plan and the findings that the task names, and notes for the user."""
    parts = []
    plan = built_plan.read_text(root, task)
    if plan:
        text = templates.render("prompts/task_plan.md", plan=plan)
        parts.append(PromptPart(f"Plan {task.plan}", text, "named with --plan", subject=plan))
    findings, notes = named_findings.look_up(root, task.words)
    for finding in findings:
        text = templates.render("prompts/task_finding.md", finding=finding)
        about = f"{finding.claim.file} {finding.claim.title}"
        parts.append(PromptPart(f"Finding {finding.id}", text, "named in the task", subject=about))
    return parts, notes


def _skill_parts(plugins: selection.PluginSelection, is_attended: bool) -> list[PromptPart]:
    parts = []
    for pick in plugins.loaded:
        text = templates.render("prompts/skill.md", skill=pick, is_attended=is_attended)
        parts.append(PromptPart(f"Skill: {pick.name}", text, pick.why))
    offered = plugins.offer
    if offered.lines or offered.whole_list:
        text = templates.render("prompts/offered.md", offer=offered, is_attended=is_attended)
        why = "every skill that is not loaded"
        if offered.among:
            why = f"the {len(offered.lines):,} best matches among {offered.among:,} skills"
        parts.append(PromptPart("Skills on offer", text, why))
    return parts
