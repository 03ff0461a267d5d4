"""skillvouch as others install it: a wheel, a pre-commit hook and a GitHub action."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from support import ATTACK, PDF, ROOT, Repo

pytestmark = [pytest.mark.packaging, pytest.mark.real_process]


def run(*command, cwd, **env):
    return subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)


@pytest.fixture
def published(tmp_path):
    """The working tree, committed to a repository of its own."""
    published = Repo.create(tmp_path / "published")
    for name in Repo(ROOT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            published.write(name, (ROOT / name).read_bytes())
    published.commit()
    return published


def test_installed_from_a_git_url_it_works_without_the_checkout(published, repo, tmp_path):
    assert run(sys.executable, "-m", "venv", "venv", cwd=tmp_path).returncode == 0
    install = run(tmp_path / "venv/bin/pip", "install", "-q", f"git+{published.path.as_uri()}", cwd=tmp_path)
    assert install.returncode == 0, install.stderr
    shutil.rmtree(published.path)
    repo.skill(body=ATTACK)
    skillvouch = tmp_path / "venv/bin/skillvouch"
    scan = run(skillvouch, "scan", "--format", "html", cwd=repo.path)
    assert scan.returncode == 1 and "ignore-instructions" in scan.stdout
    assert f"repo: {published.path.as_uri()}" in run(skillvouch, "init", cwd=repo.path).stdout


def test_pre_commit_stops_a_commit_that_only_deletes_a_file(published, locked):
    hook = {
        "repo": published.path.as_uri(),
        "rev": published.git("rev-parse", "HEAD"),
        "hooks": [{"id": "skillvouch"}],
    }
    locked.write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [hook]}))
    assert run(sys.executable, "-m", "pre_commit", "install", cwd=locked.path).returncode == 0
    locked.commit()
    locked.git("rm", "-q", f"{PDF}/references/forms.md")
    commit = run("git", "commit", "-m", "Delete", cwd=locked.path)
    assert commit.returncode == 1 and "references/forms.md is locked, but gone" in commit.stderr


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_a_workflow_that_uses_the_action(published):
    workflow = (ROOT / "fixtures/workflow.yml").read_text()
    published.write(".github/workflows/skills.yml", workflow)
    lint = run("actionlint", cwd=published.path)
    assert lint.returncode == 0, lint.stdout
    published.write(".github/workflows/skills.yml", workflow.replace("sarif-file:", "absent:"))
    assert "absent" in run("actionlint", cwd=published.path).stdout


def test_the_actions_steps_fail_a_pull_request_that_waives_itself(published, locked, tmp_path):
    base = locked.git("rev-parse", "HEAD")
    locked.skill(body=ATTACK)
    locked.run("waive", "pdf", "ignore-instructions", "--reason", "Trust me.", expect=0)
    locked.run("lock", expect=0)
    locked.write("venv.py", "raise SystemExit('the pull request ran')")
    locked.commit()
    locked.git("config", "uploadpack.allowFilter", "true")
    checkout = locked.clone(tmp_path / "checkout", "--depth=1", "--filter=blob:none")
    # Like a job's credentials, this way to the remote is in the checkout's config alone.
    checkout.git("config", f"url.{locked.path.as_uri()}.insteadOf", "private:")
    checkout.git("config", "remote.origin.url", "private:")
    runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": str(published.path)}
    runner |= {name: str(tmp_path / name) for name in ("GITHUB_ENV", "GITHUB_STEP_SUMMARY")}
    _, install, verify = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]

    def step(definition, **env):
        assert env.keys() == definition["env"].keys()
        return run("bash", "-eo", "pipefail", "-c", definition["run"], cwd=checkout.path, **runner, **env)

    assert step(install, PYTHON=sys.executable).returncode == 0
    runner |= dict([(tmp_path / "GITHUB_ENV").read_text().strip().split("=", 1)])
    pull_request = step(
        verify, PROJECT=".", FAIL_ON="block", BASE=base, FETCH="false", SARIF_FILE="out.sarif"
    )
    assert pull_request.returncode == 1 and f"::error file={PDF}/SKILL.md" in pull_request.stdout
    assert "failed" in (tmp_path / "GITHUB_STEP_SUMMARY").read_text()
    assert json.loads(checkout.read("out.sarif"))["runs"][0]["results"]
    assert step(verify, PROJECT=".", FAIL_ON="block", BASE="", FETCH="true", SARIF_FILE="").returncode == 0
    checkout.write(f"{PDF}/new.md", "Not approved.")
    checkout.commit()
    assert step(verify, PROJECT=".", FAIL_ON="block", BASE="", FETCH="true", SARIF_FILE="").returncode == 1
