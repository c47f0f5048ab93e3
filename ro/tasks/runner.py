"""Does a run of the kind `task`: one call to an agent, then the check of its work."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ro import ecosystems, project, trust
from ro.config.layers import Config
from ro.config.settings import MEMORY_MODE, VERIFY
from ro.errors import FAILED, OK, RoError
from ro.memory import scaffold
from ro.providers import working_folder
from ro.providers.protocol import Call, Outcome, Reply
from ro.runs import cost_limit, fallback, provider_choice, records
from ro.runs.context import Run, RunResult
from ro.runs.requests import TaskRequest
from ro.tasks import (
    built_plan,
    conversation,
    folder_stamps,
    prompt,
    questions,
    verification,
    written_placeholders,
)
from ro.tasks.prompt import PromptPart
from ro.tasks.result import TaskResult
from ro.testing import caches


def execute(run: Run, task: TaskRequest) -> RunResult:
    """Do the task, and give a project its first instruction and memory files after it."""
    with ExitStack() as cleanup, working_folder.using(run.root / task.folder):
        return _execute(run, task, cleanup)


def _execute(run: Run, task: TaskRequest, cleanup: ExitStack) -> RunResult:
    built_plan.record_start(run.root, task)
    _keep_shares(run, task)
    wants_first_files = scaffold.should_create_files(run.config)
    work = _TaskWork(run, task, cleanup)
    try:
        result = work.call_and_verify()
    except fallback.NoAnswer as failure:
        exit_code = FAILED if failure.out_of_time else failure.exit_code
        result = RunResult(exit_code=exit_code, error=str(failure))
    except cost_limit.CostLimitReached as reached:
        result = RunResult(exit_code=FAILED, error=str(reached))
    if task.commit and work.only_asks and result.exit_code == OK:
        run.say("commit: none yet, because the agent has a question.")
    elif task.commit:
        from ro.committing import commit

        result, made = commit.commit_work(run, result, _list_earlier_first_files(run))
        work.details = work.details._replace(commit=made)
    created = _create_first_files(run) if wants_first_files else []
    return result._replace(details=work.details._replace(first_files=created or None))


def verify_command(config: Config, mode: str) -> str:
    """Return a task's check. One that cannot write has none, unless the command line gives it."""
    if prompt.access(config, mode) == "read" and not config.has_flag(VERIFY):
        return ""
    return config.command(VERIFY)


def trusted_commands(config: Config, verify: str) -> tuple[str, ...]:
    """Return the commands that an agent may run even without a sandbox."""
    commands = [verify]
    item = project.make_test_trust_item(config.root)
    if item and trust.granted(config.root, item):
        commands.append(ecosystems.detect_test_command(config.root))
    return tuple(filter(None, commands))


class _TaskWork:
    """The calls and checks of one task. `details` is filled as they go, and kept on failure."""

    def __init__(self, run: Run, task: TaskRequest, cleanup: ExitStack) -> None:
        self._run = run
        self._cleanup = cleanup
        self._task = task
        self._providers = provider_choice.allowed_agents(run.config)
        self._verify = verify_command(run.config, task.mode)
        self._parts: list[PromptPart] = []
        self._is_prepared = False
        self.only_asks = False  # it changed nothing, and waits for the user's next line
        self._extra_stamp: object = None
        self.details = TaskResult(task.mode, prompt.access(run.config, task.mode))

    def call_and_verify(self) -> RunResult:
        """Get the agent's answer, and judge its work. Raise NoAnswer if no provider answers."""
        run = self._run
        if self._task.extra_folders and self.details.access != "read":
            self.details = self.details._replace(extra_folders=self._task.extra_folders)
            run.say(f"`ro undo` does not cover {', '.join(self._task.extra_folders)}.")
            self._extra_stamp = folder_stamps.take_stamp(self._task.extra_folders)
        call, first = self._call_agent()
        if self._task.is_attended and not self._task.unproved_changes:
            self.only_asks = questions.ends_in_question(first.answer) and not self._has_written()
        last = first
        error = None
        exit_code = FAILED
        if first.denials and self._task.mode != "analyze" and not self._has_written():
            error = "The task changed nothing, and was denied what it tried."
        elif self._verify and not self._needs_check():
            run.say(f"verify: not run, because the task changed no files: {self._verify}")
            self.details = self.details._replace(verify_skipped=self._verify)
        elif self._verify:
            last, check, error, exit_code = verification.verify(
                run, self._task, self._providers, call, first, self._verify
            )
            self.details = self.details._replace(
                verify=check.result._replace(passed=not error), changed_tests=check.changed_tests
            )
        error = error or written_placeholders.check_task(run, self._task)
        self.details = self.details._replace(
            denials=list(dict.fromkeys(first.denials + last.denials)),
            denial_advice=list(dict.fromkeys(first.advice + last.advice)),
        )
        answer = verification.whole_answer(first, last)
        return RunResult(answer, last.provider, exit_code if error else OK, error)

    def _call_agent(self) -> tuple[Call, Reply]:
        """Return the call that would tell any provider the whole task, and the reply."""
        run = self._run
        task = self._task
        call = Call(
            prompt.join_parts(prompt.piped_parts(task)),
            run.root,
            prompt.closing(task),
            preamble=lambda: prompt.join_parts(self._prompt_parts()),
            access=self.details.access,
            readable=prompt.readable_folders(run.root),
            commands=trusted_commands(run.config, self._verify),
            own_memory=run.config[MEMORY_MODE] == "auto",
            folder=task.folder,
            images=self._keep_images() if task.images else (),
            extra_folders=tuple(map(Path, task.extra_folders)),
        )
        if self.details.access in ("write", "network"):
            call = caches.add_to_call(call, caches.open_workspace(run.config, caches.AGENTS))
        if task.follows:
            return conversation.call_with_follow_up(
                run, task, self._providers, call, self._prompt_parts, self._cleanup
            )
        in_chat = None
        if task.session:
            provider = self._providers[0]
            chat = Reply(Outcome.OK, session=task.session, provider=provider, is_users_chat=True)
            in_chat = fallback.Continuation(chat, call)
        reply = fallback.call_with_fallback(run, self._providers, call, run.changed_files, in_chat)
        return call, reply

    def _keep_images(self) -> tuple[Path, ...]:
        from ro.tasks import attachments

        return self._cleanup.enter_context(attachments.keep_images(self._run, self._task.images))

    def _prompt_parts(self) -> list[PromptPart]:
        """Return the prompt's parts. The first call comes while the CLI starts and waits for them.

        Meanwhile, git takes the opening snapshot in another thread.
        """
        if not self._is_prepared:
            jobs: list[Callable[[], None]] = [self._build_prompt]
            if self.details.access != "read":
                jobs.insert(0, self._run.snapshot_before_edits)
            self._run.parallel(jobs)
            self._is_prepared = True
        return self._parts

    def _build_prompt(self) -> None:
        built = prompt.build_prompt(self._run.config, self._task, self._verify)
        for note in built.notes:
            self._run.say(note)
        self._parts = built.parts
        self.details = self.details._replace(prompt_parts=[part.digest for part in built.parts])

    def _needs_check(self) -> bool:
        """Whether to verify. A failing check would turn a mere question into an edit."""
        if self.only_asks:
            return False
        if prompt.always_verifies(self._run.config, self._task.mode):
            return True
        return self._task.commit or self._task.unproved_changes or self._has_written()

    def _has_written(self) -> bool:
        """Whether the task has changed the project, or one of its further folders."""
        if self._run.has_written():
            return True
        if not self.details.extra_folders:
            return False
        return folder_stamps.take_stamp(self.details.extra_folders) != self._extra_stamp


def _keep_shares(run: Run, task: TaskRequest) -> None:
    """Copy the --share memories in before the snapshot, so they are not taken for the agent's."""
    for path in task.shares:
        from ro.memory import sharing

        run.say(f"Kept {sharing.save_shared_copy(run.root, path).relative_to(run.root)}.")


def _list_earlier_first_files(run: Run) -> list[str]:
    """Return the files that ro made after an earlier turn, which a commit leaves out."""
    results = filter(None, (turn.details_as(TaskResult) for turn in records.with_ancestors(run.id)))
    return [path for result in results for path in result.first_files or ()]


def _create_first_files(run: Run) -> list[str]:
    """Create them as part of the run, so that undo takes them back. A failure is only reported."""
    try:
        created = scaffold.create_after_first_task(run.config) if run.has_written() else []
    except (OSError, RoError) as error:
        run.say(
            "Could not create the project's instruction and memory files; "
            f"`ro init` tries again. {error}"
        )
        return []
    if created:
        run.record_edits(created)
        names = ", ".join(created)
        run.say(f"Created {names} (`ro config set memory.auto_init false` turns this off).")
    return created
