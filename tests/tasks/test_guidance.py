"""The standing text that a model is given."""

import pytest

from ro import project
from ro.config.layers import Config
from ro.runs.requests import TaskRequest
from ro.tasks.prompt import build_prompt


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("pyproject.toml", '[project]\ndependencies = [\n"a[b]",\n"Django>=5",\n]\n', "backend"),
        ("pyproject.toml", '[tool.poetry.dependencies]\nfastapi = "1"\n', "backend"),
        ("pyproject.toml", 'name = "flask"\ndependencies = []\ntest = ["django"]\n', "general"),
        ("requirements.txt", "# flask\npytest-django\nclick\n", "general"),
        ("setup.py", "setup(install_requires=['a[b]', 'Flask'])", "backend"),
        ("Cargo.toml", '[dependencies]\nclap = "4"\n[dev-dependencies]\naxum = "1"\n', "general"),
        ("Cargo.toml", '[dependencies]\r\naxum = "1"\r\n', "backend"),
        ("go.mod", "require github.com/gin-gonic/gin v1.9.0\n", "backend"),
        ("go.mod", "require github.com/gorilla/mux v1.8.0 // indirect\n", "general"),
        ("package.json", '{"dependencies": {}, "devDependencies": {"express": "4"}}', "general"),
        ("pom.xml", "<artifactId>spring-boot-starter-web</artifactId>", "backend"),
        ("pom.xml", "<artifactId>junit</artifactId>", "general"),
        ("api/client.go", "", "general"),
        ("manage.py", "", "backend"),
    ],
)
def test_a_library_or_a_tool_is_no_backend(tmp_path, name, text, kind):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(text.encode())
    assert project.detect_type(tmp_path) == kind


def test_the_mode_says_where_the_agent_is_and_what_it_must_not_work_round(world):
    task = TaskRequest("x", folder="web", extra_folders=["/lib"], images=["/a.png"])
    text = build_prompt(Config(world.project), task, "make test").parts[0].text
    assert "You work in web" in text and "/lib" in text and "/a.png" in text
    assert "will be run in the project's root" in text
    [sentence] = [each for each in text.split(". ") if "work round" in each]
    assert "permission" in sentence and "fail" not in sentence


def test_the_always_loaded_text_names_ros_own_commands(world):
    text = world.ro("export").expect().out
    assert all(f"`ro {command}" in text for command in ("findings", "memory add", "switch"))
