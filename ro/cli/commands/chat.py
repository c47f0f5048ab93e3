"""`ro chat`, which the /ro: commands of a chat call."""

import re
from typing import Annotated

from typer import Argument, Context, Option

from ro import hosts, masking, project
from ro.api import runs
from ro.cli import arguments, chat_args, launch, output, piped, root_group
from ro.cli.arguments import KnownOptions
from ro.cli.chat_args import ChatArgs
from ro.cli.launch import Launch
from ro.cli.options import Json
from ro.cli.root_group import RootGroup
from ro.cli.run_options import Provider
from ro.errors import RoError
from ro.install import chat_commands
from ro.review import git_cache, plan_sources, target_words
from ro.runs.caller import Caller

WAIT_SECONDS = 90  # below the two minutes that Claude Code gives a command
NOT_WAITED_FOR = {"--background", "--dry-run", "--help", "-h"}
# The model may call a review unasked, and Claude Code then runs it without a question.
FOR_THE_USER_ONLY = {"--fix", "--prove", "--post", "--verify", "--access"}

Name = Annotated[str, Argument(metavar="NAME", help="Such as review, rescue or a workflow.")]
Typed = Annotated[
    bool, Option("--typed", help="Take the text from the user's last message in this chat.")
]


def command(
    context: Context,
    name: Name,
    typed: Typed = False,
    provider: Provider = None,
    json: Json = False,
) -> int:
    """What a /ro: command calls. What the user typed after it comes on stdin.

    A run goes to the background, and is followed for 90 seconds.

    Example: echo "--base main the retry logic" | ro chat review
    """
    root = root_group.of_context(context)
    caller = Caller.from_environment()
    host = hosts.find_host(caller.host)
    if host and host.sandbox_closes_store:
        caller.refuse_if_nested_or_sandboxed()
    if typed and provider:
        raise RoError("With --typed, only what the user typed may choose a provider.")
    text = _read_typed(caller, name) if typed else piped.read()
    shared_options = ["--json"] if json else []

    fixed = chat_commands.load_fixed_commands().get(name)
    if fixed and fixed.gives == "facts":
        if name == "status":
            shared_options.append(f"--timeout={WAIT_SECONDS}")
        return root.run([*fixed.runs, *shared_options, *chat_args.split(text)])
    if name == "plan" and text.split()[:1] in (["approve"], ["show"]):
        return root.run(["plan", *chat_args.split(text), *shared_options])

    if name == "rescue":
        path = [name]
    elif fixed:
        path = list(fixed.runs)
    else:
        path = ["flow", "run", name]
    given = _parse_text(root, path, text)
    if fixed and not (fixed.manual or typed or caller.is_person):
        _refuse_untyped_options(root, path, name, given, caller)
    if provider and "--provider" not in given.names:
        shared_options.append(f"--provider={','.join(provider)}")
    line = [*path, *(option for option in given.options if option != "--wait"), *shared_options]
    if given.names & NOT_WAITED_FOR:
        return root.run([*line, "--", *given.words])
    return _start_and_follow(root.call([*line, "--background", "--", *given.words]))


def _read_typed(caller: Caller, name: str) -> str:
    """Return what follows the command's name in the user's last message.

    The command line then never varies, so that Codex can approve it for good. Whatever the model
    does with that approval, ro only runs what the user has typed, in the chat's own project.
    """
    text = chat_args.find_text_after_mention(_read_last_message(caller), name)
    if text is None:
        raise RoError(
            f"ro finds no `$ro:{name}` at the start of the user's last message in this project. "
            f"Send the text on stdin to `ro chat {name}`."
        )
    return masking.mask(text)


def _refuse_untyped_options(
    root: RootGroup, path: list[str], name: str, given: ChatArgs, caller: Caller
) -> None:
    """Refuse an option that edits, runs or publishes, unless the user gave it to this command."""
    wanted = [option for option in given.options if arguments.name_of(option) in FOR_THE_USER_ONLY]
    if not wanted:
        return
    text = chat_args.find_text_after_mention(_read_last_message(caller), name) or ""
    typed = _parse_text(root, path, text).options
    untyped = [option for option in wanted if option not in typed]
    if untyped:
        raise RoError(
            f"The user's last message is no `ro:{name}` with this {arguments.name_of(untyped[0])}. "
            f"If they asked for it in other words, run `ro {' '.join(path)} --background` with "
            "the options yourself, so that their permission settings apply."
        )


def _read_last_message(caller: Caller) -> str:
    """Return what the user last wrote in the caller's chat, if that is one of this project."""
    from ro.hosts.transcripts import StoryKind
    from ro.switching import chats

    # In a run, the "user" is ro, whose prompt holds other people's text.
    chat = chats.find(caller.chat) if caller.chat and not caller.depth else None
    if not chat or project.find_root(chat.folder) != project.find_root():
        return ""
    entries = chats.reader_of(chat).read_transcript(chat.path).entries
    requests = [entry.text for entry in entries if entry.kind is StoryKind.REQUEST]
    return "".join(requests[-1:])


def _parse_text(root: RootGroup, path: list[str], text: str) -> ChatArgs:
    """Split what the user typed into the options and arguments of the command at `path`."""
    if path[0] == "flow":
        return _parse_for_flow(root, path, text)
    known = _options_of(root, path)
    if path[0] == "review":
        return _parse_for_review(text, known)
    if path[0] == "plan":
        text = re.sub(r"^\s*--plan[= ]\s*", "", text)  # as codex-review names the file
        return chat_args.parse(text, known, plan_sources.names_a_file)
    return chat_args.parse(text, known)


def _parse_for_flow(root: RootGroup, path: list[str], text: str) -> ChatArgs:
    from ro.workflows import flow_files, worker_lists

    found = flow_files.find_flow(path[-1], project.find_root())
    known = _options_of(root, path)
    if found.argument == "path":
        return chat_args.parse_names(text, known)
    if found.workers_option_key:
        return chat_args.parse(text, known, worker_lists.is_worker_list)
    return chat_args.parse(text, known)


def _options_of(root: RootGroup, path: list[str]) -> KnownOptions:
    return arguments.options_of(root.find_or_default(path).command)


def _start_and_follow(wanted: Launch) -> int:
    record = runs.start_in_background(wanted.new_run, wanted.caller)
    output.say(f"Follow it with: ro status {record.id} --wait")  # the host may cut the wait short
    advice = f"In a chat, wait in steps: ro status {record.id} --wait --timeout {WAIT_SECONDS}s"
    return launch.follow(record, wanted.options.json, WAIT_SECONDS, advice)


@git_cache.scope()
def _parse_for_review(text: str, known: KnownOptions) -> ChatArgs:
    """Split off the names of the change. The rest becomes --focus, so that it stays a focus."""
    root = project.find_root()
    leading: list[str] = []

    def stands_apart(word: str) -> bool:
        if target_words.is_name(root, word):
            leading.append(word)
        return bool(leading)

    given = chat_args.parse(text, known, stands_apart)
    rest = "".join(given.words[len(leading) :])
    if not rest:
        return given
    if leading:  # more names may be quoted, or stand on lines of their own
        listed = chat_args.split(rest)
        if listed and all(target_words.is_name(root, word) for word in listed):
            return ChatArgs(given.options, [*leading, *listed])
    is_set_apart = re.search(rf"""(["'“]|(^|\s)--\s+){re.escape(rest[:200])}""", text)
    if is_set_apart:
        return ChatArgs([*given.options, f"--focus={rest}"], leading)
    names, focus = target_words.split_words(root, [*leading, *rest.split(" ")])
    return ChatArgs([*given.options, f"--focus={' '.join(focus)}"], names)
