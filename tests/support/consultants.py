"""The real OpenCode and Hermes on a scripted API."""

import json

from tests.support.chat_api import MODEL, ChatAPI


def opencode(world, *script, **settings):
    api = world.enter_context(ChatAPI(script))
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": api.base_url, "apiKey": "dummy"},
        "models": {MODEL: {}, "other-model": {"variants": {"high": {"reasoningEffort": "high"}}}},
    }
    config = {"model": f"mock/{MODEL}", "provider": {"mock": provider}, "enabled_providers": ["mock"], **settings}
    world.write(world.home / ".config/opencode/opencode.json", json.dumps(config))
    world.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
    world.link("opencode")
    return api


def hermes(world, *script, **settings):
    api = world.enter_context(ChatAPI(script))
    model = {"default": MODEL, "provider": "custom", "base_url": api.base_url, "api_key": "dummy"}
    world.write(world.home / ".hermes/config.yaml", json.dumps({"model": model, **settings}))
    world.env["TIRITH_ENABLED"] = "0"  # or it would try to download that scanner
    world.link("hermes")
    return api
