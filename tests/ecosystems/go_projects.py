"""A small Go module, for the tests and the benchmark."""

GO_MOD = "module example.test/calc\n\ngo 1.19\n"
CALC = "package calc\n\nfunc Add(a, b int) int { return a + b }\n"
RIGHT = CALC + "\nfunc Half(n float64) float64 { return n / 2 }\n"
FLOORED = CALC + "\nfunc Half(n float64) float64 { return float64(int(n) / 2) }\n"
BROKEN = RIGHT.replace("a + b", "a - b")


def function(name, body):
    return f"\nfunc Test{name}(t *testing.T) {{\n\t{body}\n}}\n"


def check(name, condition):
    return function(name, f'if !({condition}) {{\n\t\tt.Error("{name} is wrong")\n\t}}')


def module(*functions, package="calc", imports=()):
    lines = "".join(f'import "{name}"\n' for name in ("testing", *imports))
    return f"package {package}\n\n{lines}{''.join(functions)}"


TEST_ADD = module(check("Add", "Add(1, 2) == 3"))


def make_project(world, files=None):
    world.commit(
        {
            "go.mod": GO_MOD,
            "calc.go": CALC,
            "calc_test.go": TEST_ADD,
            "text/text.go": 'package text\n\nconst Name = "calc"\n',
            "text/text_test.go": module(check("Name", "len(Name) == 4"), package="text"),
            **(files or {}),
        }
    )
