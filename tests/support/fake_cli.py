"""The program behind fake.py. Standard library only, so that it starts at once."""

import fcntl
import itertools
import json
import os
import subprocess
import sys
import time

NAME, FOLDER, *ARGV = sys.argv[1:]

# Codex's message, then Claude's category and message, as the pinned releases print them.
FAILURES = {
    "limit": ("You’ve hit your usage limit.", "rate_limit", "API Error: Request rejected (429)"),
    "quota": (
        "Quota exceeded. Check your plan and billing details.",
        "billing_error",
        "Credit balance is too low",
    ),
    "login": (
        "unexpected status 401 Unauthorized: bad key",
        "authentication_failed",
        "Not logged in",
    ),
    "outage": ("unexpected status 503 Service Unavailable", "server_error", "API Error: 500"),
    "context": (
        "Codex ran out of room in the model's context window.",
        "invalid_request",
        "Prompt is too long",
    ),
}

# The options that the pinned releases take, of those that ro has a use for, and whether a value
# follows.
OPTIONS = {
    "codex": dict.fromkeys(
        ("--json", "--skip-git-repo-check", "--ignore-rules", "--ephemeral"), False
    )
    | dict.fromkeys(
        ("-C", "-c", "-m", "-p", "-s", "--add-dir", "--image", "--disable", "--output-schema"), True
    ),
    "claude": dict.fromkeys(("-p", "--verbose", "--safe-mode", "--strict-mcp-config"), False)
    | dict.fromkeys(
        ("--input-format", "--output-format", "--permission-mode", "--tools", "--disallowedTools"),
        True,
    )
    | {"--max-budget-usd": True}
    | dict.fromkeys(
        ("--setting-sources", "--settings", "--model", "--effort", "--json-schema", "--resume"),
        True,
    ),
}[NAME]


def refuse_unknown_options():
    words = iter(ARGV)
    for word in words:
        option, equals, _ = word.partition("=")
        if OPTIONS.get(option) and not equals:
            next(words)
        elif option not in OPTIONS and option.startswith("-") and option != "-":
            if NAME == "claude":
                sys.exit(f"error: unknown option '{option}'")
            print(f"error: unexpected argument '{option}' found", file=sys.stderr)
            sys.exit(2)


def emit(event):
    print(event if isinstance(event, str) else json.dumps(event), flush=True)


def assistant(block, **extra):
    emit(
        {"type": "assistant", "message": {"content": [block]}, "parent_tool_use_id": None, **extra}
    )


def read_prompt():
    first_line = sys.stdin.buffer.readline()
    if first_line.startswith(b'{"type": "control_request"'):
        sys.exit("the fake answers no questions about itself")
    text = (first_line + sys.stdin.buffer.read()).decode()
    if text and "--input-format" in ARGV:
        return "\n".join(block["text"] for block in json.loads(text)["message"]["content"])
    return text


def take_turn(prompt, session):
    with open(f"{FOLDER}/turns.json") as script, open(f"{FOLDER}/calls.jsonl", "r+") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        turns, used = json.load(script), {json.loads(line)["turn"] for line in log}
        fitting = [index for index, turn in enumerate(turns) if turn["when"] in prompt]
        if not fitting:
            sys.exit(f"the fake {NAME} has no turn for this prompt: {prompt[:300]}")
        index = next((index for index in fitting if index not in used), fitting[-1])
        found = (os.path.join(top, name)[2:] for top, _, names in os.walk(".") for name in names)
        files = [path for path in itertools.islice(found, 2000) if not path.startswith(".git/")]
        call = {
            "turn": index,
            "argv": ARGV,
            "prompt": prompt,
            "cwd": os.getcwd(),
            "files": sorted(files),
        }
        log.write(
            json.dumps(call | {"env": dict(os.environ), "session": session, "at": time.time()})
            + "\n"
        )
    return turns[index]


def write(path, content):
    path = os.path.abspath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        file.write(content)
    if NAME == "codex":
        item = {
            "id": path,
            "type": "file_change",
            "changes": [{"path": path, "kind": "add"}],
            "status": "completed",
        }
        emit({"type": "item.started", "item": item | {"status": "in_progress"}})
        emit({"type": "item.completed", "item": item})
    else:
        assistant({"type": "tool_use", "id": path, "name": "Write", "input": {"file_path": path}})
        emit(
            {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": path}]}}
        )


def shell(command):
    item = {"id": "shell", "type": "command_execution", "command": command, "aggregated_output": ""}
    if NAME == "codex":
        emit({"type": "item.started", "item": item | {"status": "in_progress"}})
    else:
        assistant(
            {"type": "tool_use", "id": "shell", "name": "Bash", "input": {"command": command}}
        )
    # Into a file, since what the command leaves running would hold a pipe open.
    with open(f"{FOLDER}/output-{os.getpid()}", "w+", errors="replace") as file:
        code = subprocess.call(command, shell=True, stdout=file, stderr=file, close_fds=False)
        file.seek(0)
        output = file.read(2**20)
    if NAME == "codex":
        ending = {
            "status": "failed" if code else "completed",
            "exit_code": code,
            "aggregated_output": output,
        }
        emit({"type": "item.completed", "item": item | ending})
    else:
        content = f"Exit code {code}\n{output}" if code else output
        result = {
            "type": "tool_result",
            "tool_use_id": "shell",
            "is_error": bool(code),
            "content": content.strip(),
        }
        emit({"type": "user", "message": {"content": [result]}})


def end_codex(text, failure):
    if failure:
        emit({"type": "error", "message": failure[0]})
        emit({"type": "turn.failed", "error": {"message": failure[0]}})
    else:
        counts = "input_token_count=100 output_token_count=20 cached_token_count=40"
        print(f'0 INFO codex_otel.log_only: event.name="codex.sse_event" {counts}', file=sys.stderr)
        emit(
            {
                "type": "item.completed",
                "item": {"id": "answer", "type": "agent_message", "text": text},
            }
        )
        emit(
            {
                "type": "turn.completed",
                "usage": {"input_tokens": 100, "cached_input_tokens": 40, "output_tokens": 20},
            }
        )


def end_claude(text, failure, answer):
    result = {
        "type": "result",
        "subtype": "success",
        "is_error": bool(failure),
        "permission_denials": [],
    }
    if failure:
        assistant({"type": "text", "text": failure[2]}, error=failure[1])
        reason = "prompt_too_long" if failure is FAILURES["context"] else "api_error"
        emit(result | {"terminal_reason": reason, "result": failure[2]})
        return
    assistant({"type": "text", "text": text})
    result |= {"terminal_reason": "completed", "result": text, "total_cost_usd": 0.01}
    result |= {} if isinstance(answer, str) else {"structured_output": answer}
    emit(result | {"modelUsage": {"model": {"inputTokens": 1000, "outputTokens": 50}}})


def main():
    if ARGV[0] == "sandbox":
        return 0  # it runs nothing, so to a trial it looks like one that starts and confines
    if not {"exec", "-p"} & set(ARGV):
        answers = {"codex": "codex-cli 0.177.4", "claude": "2.1.358 (Claude Code)"}
        print(answers[NAME] if "--version" in ARGV else '{"loggedIn": true}')
        return 0
    refuse_unknown_options()
    resumed = [ARGV[at + 1] for at, arg in enumerate(ARGV) if arg in ("resume", "--resume")]
    session = resumed[0] if resumed else os.urandom(16).hex()
    if not (prompt := read_prompt()):
        sys.exit("No prompt provided via stdin.")
    turn = take_turn(prompt, session)
    if NAME == "codex":
        emit({"type": "thread.started", "thread_id": session})
        emit({"type": "turn.started"})
    else:
        emit({"type": "system", "subtype": "init", "session_id": session})
    for path, content in turn["write"].items():
        write(path, content)
    if turn["shell"]:
        shell(turn["shell"])
    time.sleep(turn["sleep"])
    sys.stderr.write(turn["stderr"])
    answer, failure = turn["answer"], FAILURES[turn["fail"]] if turn["fail"] else None
    text = answer if isinstance(answer, str) else json.dumps(answer)
    if turn["raw"] is not None:
        for event in turn["raw"]:
            emit(event)
    elif NAME == "codex":
        end_codex(text, failure)
    else:
        end_claude(text, failure, answer)
    return int(bool(failure)) if turn["exit"] is None else turn["exit"]


sys.exit(main())
