"""The Action, the documented workflows and the hooks for pre-commit, with the real tools."""

import json
import re
import shutil
import sys

import pytest
from ruamel.yaml import YAML

from tests.github.stand_in import HOST
from tests.review.replies import BUGGY, MENDED, finding, reply
from tests.support.fake import Turn
from tests.support.world import REPO, TOOLS

pytestmark = pytest.mark.slow

ACTION = REPO / "installers/action"
OFFLINE_PIP = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": TOOLS / "wheels"}


def documented_workflows():
    page = (REPO / "docs/pull-requests.md").read_text()
    return re.findall(r"```yaml\n(name: .*?)```", page, re.DOTALL)


@pytest.fixture
def runner(world):
    """The variables of a job whose tools are installed."""
    world.link("jq", TOOLS / "github/bin/jq")
    temp = world.base / "runner"
    (temp / "ro/venv/bin").mkdir(parents=True)
    (temp / "ro/venv/bin/ro").symlink_to(world.bin / "ro")
    steps = YAML().load(ACTION / "action.yml")["runs"]["steps"]
    return dict.fromkeys(steps[2]["env"], "") | {
        "GITHUB_ACTIONS": "true",
        "GITHUB_SERVER_URL": f"http://{HOST}",
        "GITHUB_REPOSITORY": "acme/shop",
        "GITHUB_OUTPUT": temp / "output",
        "RUNNER_TEMP": temp,
        "DEFAULT_BRANCH": "main",
        "CODEX_API_KEY": "dummy",
        "INPUT_POST": "true",
        "INPUT_UPLOAD_SARIF": "true",
    }


def run_step(world, argv, env):
    """Return how a step ended, and its outputs."""
    env["GITHUB_OUTPUT"].write_text("")
    done = world.run("bash", "-e", *argv, env=env)
    return done, dict(line.split("=") for line in env["GITHUB_OUTPUT"].read_text().split())


def results_in(path):
    with open(path) as sarif:
        return json.load(sarif)["runs"][0]["results"]


def test_the_action_and_the_documented_workflows_pass_actionlint(world):
    for name in ("actionlint", "shellcheck"):
        world.link(name, TOOLS / "github/bin" / name)
    shutil.copytree(ACTION, world.project / "action")
    with_action, own = documented_workflows()
    local = with_action.replace("OWNER/ro/installers/action@REF", "./action")
    world.write(".github/workflows/action.yml", local)
    world.write(".github/workflows/own.yml", own)
    # actionlint reads only an action's metadata, so its steps become a workflow too.
    action = YAML(typ="safe").load(ACTION / "action.yml")
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": action["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    world.write(".github/workflows/steps.yml", json.dumps(steps, indent=1))
    world.run("actionlint").expect()
    world.run("shellcheck", *ACTION.glob("*.sh")).expect()

    world.write(".github/workflows/action.yml", local.replace("codex-api-key", "key"))
    assert 'input "key" is not defined' in world.run("actionlint").expect(1).out
    pinned = (REPO / "tests/setup").read_text()
    assert f"codex@{action['inputs']['codex-version']['default']} " in pinned
    assert f'claude-code@{action["inputs"]["claude-version"]["default"]}"' in pinned


def test_the_action_installs_ro_and_the_reviewers_that_have_a_key(world):
    log = world.base / "log"
    for name in ("sudo", "npm"):
        world.program(name, f'echo "$PWD: {name} $*" >> "{log}"')
    env = OFFLINE_PIP | {
        "PYTHON": sys.executable,
        "RUNNER_TEMP": world.base,
        "RUNNER_OS": "Linux",
        "RUNNER_ENVIRONMENT": "github-hosted",
        "INSTALL_CLAUDE": "",
    }
    keyless = world.run("bash", ACTION / "install.sh", env=env | {"INSTALL_CODEX": ""})
    assert "gets no secrets" in keyless.expect(3).out
    world.run("bash", ACTION / "install.sh", env=env | {"INSTALL_CODEX": "1.2.3"}).expect()
    world.run(world.base / "ro/venv/bin/ro", "--version").expect()
    npm, sysctl, *_ = log.read_text().split("\n")
    assert npm.startswith(f"{world.base}/ro: npm") and npm.endswith(" @openai/codex@1.2.3")
    assert sysctl.endswith("kernel.apparmor_restrict_unprivileged_userns=0")


def test_the_action_uploads_only_a_complete_review_of_a_whole_ref(world, github, runner):
    def review(turn, **event):
        world.fake("codex", turn)
        shutil.rmtree(world.state_dir, ignore_errors=True)
        return run_step(world, [ACTION / "review.sh"], runner | event)

    github.push({"app.py": BUGGY})
    found = Turn(reply(finding(body="x\n::error::y ##[error]z")))
    pull = {"PULL_NUMBER": "7", "GITHUB_REF": "refs/pull/7/merge"}
    done, outputs = review(found, **pull, INPUT_ARGS="--focus\nthe mean; $(false)\n")
    (result,) = results_in(outputs["sarif-file"])
    assert result["partialFingerprints"]["primaryLocationLineHash"] and len(github.threads) == 1
    assert "Division" in done.expect(1).out and not re.search(r"(?m)^\s*::|##\[", done.out)

    github.reply("Division", "maria", "/ro dismiss never empty")
    done, outputs = review(Turn(reply()), **pull)
    assert done.expect(0) and results_in(outputs["sarif-file"]) == []

    done, _ = review(found, **pull, CODEX_API_KEY="another", INPUT_UPLOAD_SARIF="false")
    assert "signed with another" in done.expect(1).out

    world.git("update-ref", "refs/remotes/origin/main", "main")
    branch = {"GITHUB_REF": "refs/heads/feature", "BEFORE_PUSH": "0" * 40}
    done, outputs = review(found, **branch, INPUT_FAIL_ON="critical")
    assert done.expect(0) and len(results_in(outputs["sarif-file"])) == 1
    done, outputs = review(Turn(fail="login"), **branch)
    assert "keeps its earlier alerts" in done.expect(3).out and not outputs

    done, outputs = review(found, GITHUB_REF="refs/heads/main", BEFORE_PUSH=github.base)
    assert "1 blocking" in done.expect(1).out and not outputs
    done, _ = review(found, GITHUB_REF="refs/heads/main", BEFORE_PUSH="0" * 40)
    assert "no earlier commit" in done.expect(2).out


def test_the_documented_job_uploads_only_a_complete_review(world, github, runner):
    review, prepare = [
        step["run"]
        for step in YAML().load(documented_workflows()[1])["jobs"]["review"]["steps"][2:4]
    ]
    github.push({"app.py": BUGGY})
    world.git("update-ref", "refs/remotes/origin/main", "main")

    def job(code, base="main"):
        run_step(world, ["-c", review], runner | {"BASE": base})[0].expect(code)
        done, outputs = run_step(world, ["-c", prepare], runner)
        assert done.expect()
        return results_in(runner["RUNNER_TEMP"] / "review.sarif") if outputs else None

    world.fake("codex", Turn(reply(reviewed=False)))
    assert job(2, base="gone") is None and job(3) is None
    world.fake("codex", Turn(reply(finding())))
    assert len(job(1)) == 1
    world.ro("findings", "dismiss", "F1", "never empty").expect()
    assert job(0) == []


def test_pre_commit_installs_the_hooks_from_a_git_url_and_they_stop_a_bug(world):
    source = world.base / "source"
    ignored = shutil.ignore_patterns(
        ".git", ".tools", ".hypothesis", "tests", "docs", "__pycache__", ".*_cache"
    )
    shutil.copytree(REPO, source, ignore=ignored)
    for args in (("init", "--quiet"), ("add", "--all"), ("commit", "--quiet", "--message", "ro")):
        world.git(*args, cwd=source)
    hooks = [{"id": "ro-review"}, {"id": "ro-review-push", "args": ["--fail-on", "medium"]}]
    revision = world.git("rev-parse", "HEAD", cwd=source).strip()
    config = {"repos": [{"repo": source.as_uri(), "rev": revision, "hooks": hooks}]}
    world.commit({".pre-commit-config.yaml": json.dumps(config), "app.py": ""})
    world.git("clone", "--quiet", "--bare", ".", world.base / "origin")
    world.git("remote", "add", "origin", world.base / "origin")
    world.git("fetch", "--quiet")
    (world.bin / "ro").unlink()
    world.link("pre-commit", TOOLS / "pre-commit/bin/pre-commit")
    world.env |= OFFLINE_PIP | {"VIRTUALENV_NO_PERIODIC_UPDATE": "1"}
    world.run("pre-commit", "install", "-t", "pre-commit", "-t", "pre-push").expect()

    world.write("app.py", BUGGY)
    codex = world.fake("codex", Turn(reply(finding())))
    stopped = world.run("git", "commit", "--all", "--message", "mean").expect(1)
    assert "Division by zero" in stopped.err and "+def mean" in codex.calls[0]["prompt"]
    world.write("app.py", MENDED)
    world.fake("codex", Turn(reply(F1="fixed")))
    world.run("git", "commit", "--all", "--message", "mean").expect()

    world.write("tax.py", "rate = 19\n")
    world.git("add", "tax.py")
    world.git("commit", "--message", "tax", env={"SKIP": "ro-review"})
    world.fake("codex", Turn(reply(finding("Rate", "rate = 19", file="tax.py", severity="medium"))))
    assert "[medium] Rate" in world.run("git", "push", "origin", "main").expect(1).out
    assert world.git("rev-parse", "origin/main") == world.git("rev-parse", "HEAD~2")
