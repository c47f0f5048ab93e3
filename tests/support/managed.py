"""An administrator's settings, which the CLIs read from /etc.

Only the commands under test see them.
"""

import json


def managed(world, name, content):
    """Returns a function like `world.run`, under which /etc has this one more file."""
    extra = world.base / "etc"
    world.write(extra / name, content if isinstance(content, str) else json.dumps(content))
    mount = f'mount -t overlay overlay -o lowerdir={extra}:/etc /etc && exec "$@"'

    def run(*argv, **options):
        return world.run(
            "unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh", *argv, **options
        )

    return run
