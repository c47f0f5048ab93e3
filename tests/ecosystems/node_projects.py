"""Small JavaScript projects, one for each runner, with the real runner installed."""

import json
import subprocess
from typing import NamedTuple

from tests.support.world import TOOLS

INSTALLED = TOOLS / "node"
MANAGERS = {
    "pnpm": ("pnpm", INSTALLED / "managers/node_modules/.bin/pnpm"),
    "yarn": ("yarn", INSTALLED / "managers/node_modules/.bin/yarn"),
    "berry": ("yarn", INSTALLED / "berry/node_modules/.bin/yarn"),
}
CALC = "exports.add = (a, b) => a + b;\n"
RIGHT = CALC + "exports.half = (n) => n / 2;\n"
FLOORED = CALC + "exports.half = (n) => Math.floor(n / 2);\n"
BROKEN = RIGHT.replace("a + b", "a - b")


class JsRunner(NamedTuple):
    name: str
    script: str
    header: str  # gives a test file `test`, `describe`, `assert` and `calc`

    def write_tests(self, body="", **conditions):
        tests = [f"test('{name}', () => assert.ok({each}));\n" for name, each in conditions.items()]
        return self.header + "".join(tests) + body

    def make_project(self, world, files=None):
        if self.name != "node":
            source = INSTALLED / self.name / "node_modules"
            assert source.exists(), f"{source} is missing: run tests/setup --all"
            subprocess.run(["cp", "-a", source, world.project], check=True)
        own = {
            ".gitignore": "node_modules\n",
            "package.json": manifest(name="calc", scripts={"test": self.script}),
            "calc.js": CALC,
            "add.test.js": self.write_tests(adds="calc.add(1, 2) === 3"),
        }
        world.commit(own | (files or {}))


_REQUIRES = "const assert = require('assert');\nconst calc = require('./calc.js');\n"
_IMPORTS = "import assert from 'assert';\nimport calc from './calc.js';\n"
NODE = JsRunner(
    "node", "node --test", f"const {{test, describe}} = require('node:test');\n{_REQUIRES}"
)
JEST = JsRunner("jest", "jest", _REQUIRES)
VITEST = JsRunner("vitest", "vitest", f"import {{test, describe}} from 'vitest';\n{_IMPORTS}")
RUNNERS = [NODE, JEST, VITEST]


def make_project(world, runner=VITEST):
    runner.make_project(world)


def manifest(**fields):
    return json.dumps({"version": "1.0.0", **fields}, indent=2) + "\n"


def use_manager(world, manager):
    """Put npm, pnpm, yarn or berry on the PATH, and return its command."""
    if manager == "npm":
        return manager
    world.link(*MANAGERS[manager])
    world.env["YARN_ENABLE_TELEMETRY"] = "0"
    # For root, Yarn 1 would otherwise write outside the home folder.
    world.env["FAKEROOTKEY"] = "1"
    world.env["XDG_CACHE_HOME"] = str(world.home / ".cache")
    return MANAGERS[manager][0]
