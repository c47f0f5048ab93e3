"""Running one program."""


def test_a_listener_gets_all_of_stderr_though_only_its_end_is_kept(world):
    code = """
from pathlib import Path
from ro.process.child import Child
blocks = []
argv = ["sh", "-c", "head -c 200000 /dev/zero >&2; echo out"]
with Child(argv, Path.cwd(), on_stderr=blocks.append) as child:
    print(b"".join(child.chunks()), sum(map(len, blocks)), all(blocks), len(child.stderr))
"""
    assert world.run("python", "-c", code).expect().out == "b'out\\n' 200000 True 65536\n"
