"""The real OpenCode and Hermes on a scripted API, and a fake Agy."""

import json

from tests.support.chat_api import MODEL, ChatAPI


def opencode(world, *script, **settings):
    api = world.enter_context(ChatAPI(script))
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": api.base_url, "apiKey": "dummy"},
        "models": {MODEL: {}, "other-model": {"variants": {"high": {"reasoningEffort": "high"}}}},
    }
    config = {
        "model": f"mock/{MODEL}",
        "provider": {"mock": provider},
        "enabled_providers": ["mock"],
        **settings,
    }
    world.write(world.home / ".config/opencode/opencode.json", json.dumps(config))
    world.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
    world.link("opencode")
    return api


def hermes(world, *script, **settings):
    api = world.enter_context(ChatAPI(script))
    model = {"default": MODEL, "provider": "custom", "base_url": api.base_url, "api_key": "dummy"}
    world.write(world.home / ".hermes/config.yaml", json.dumps({"model": model, **settings}))
    world.link("hermes")
    return api


def agy(world, *lines, exit=0, version="1.5.18", then=""):
    """A fake Agy that prints these lines or events.

    Returns a function that gives what its last call saw.
    """
    seen = world.base / "agy-call.json"
    script = world.write(world.base / "agy.py", _AGY)
    printed = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
    reply = world.write(world.base / "agy-reply", printed)
    world.program(
        "agy",
        f'[ "$1" = --version ] && exec echo {version}\n'
        f'python -IS "{script}" "{seen}" "$@"\ncat "{reply}"\n{then}\nexit {exit}',
    )
    return lambda: json.loads(seen.read_text()) if seen.exists() else None


def agy_result(response="an opinion", **fields):
    return {"event": "result", "result": {"status": "SUCCESS", "response": response, **fields}}


_AGY = """
import json, os, pathlib, sys
files = {str(path): path.read_text() for path in pathlib.Path().rglob("*") if path.is_file()}
call = {"argv": sys.argv[2:], "stdin": sys.stdin.read(), "cwd": os.getcwd()}
call |= {"env": dict(os.environ), "files": files}
pathlib.Path(sys.argv[1]).write_text(json.dumps(call))
"""
