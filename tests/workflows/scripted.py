"""The real CLIs, playing the same turns as the fakes."""

import json
import time

from tests.support import messages_api, responses_api


def _turn(turns, request):
    return next(turn for turn in turns if json.dumps(turn.when)[1:-1] in json.dumps(request.body))


def codex(world, *turns):
    def reply(request):
        turn, done = _turn(turns, request), len(request.tool_outputs())
        time.sleep(0 if done else turn.sleep)
        actions = [responses_api.Patch(*item) for item in turn.write.items()]
        actions += [responses_api.Shell(turn.shell)] if turn.shell else []
        text = turn.answer if isinstance(turn.answer, str) else json.dumps(turn.answer)
        return actions[done] if done < len(actions) else responses_api.Text(text)

    return world.codex(reply)


def claude(world, *turns):
    def reply(request):
        turn, done = (
            _turn(turns, request),
            json.dumps(request.body["messages"]).count('"type": "tool_result"'),
        )
        time.sleep(0 if done else turn.sleep)
        commands = [f"cat > {path} <<'END'\n{text}END" for path, text in turn.write.items()]
        actions = [
            messages_api.ToolCall("Bash", {"command": command})
            for command in [*commands, turn.shell]
            if command
        ]
        if not isinstance(turn.answer, str):
            return messages_api.Text("Given.") if done else messages_api.structured(turn.answer)
        return actions[done] if done < len(actions) else messages_api.Text(turn.answer)

    return world.claude(reply)
