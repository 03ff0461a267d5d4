import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import in_process
from skillvouch.base import userdirs
from support import ATTACK, ROLEPLAY, Repo

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_HOME_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA")
_AGENT_SETTINGS = ("CLAUDE", "CODEX", "GEMINI", "COPILOT", "OPENCODE", "CURSOR")
_MACHINE_SETTINGS = ("XDG_", "GIT_", "GITHUB_", "SKILLVOUCH_", "NO_COLOR", *_AGENT_SETTINGS)


@pytest.fixture(scope="session")
def _warm_home(tmp_path_factory):
    """A home whose cache holds the compiled rules, which take two thirds of a first run."""
    folder, sample = tmp_path_factory.mktemp("warm"), Repo(tmp_path_factory.mktemp("sample"))
    sample.skill("sample", body=f"{ATTACK}\n\n{ROLEPLAY}", files={"scripts/run.py": "print('sample')\n"})
    env = {name: value for name, value in os.environ.items() if not name.startswith(_MACHINE_SETTINGS)}
    env |= dict.fromkeys(_HOME_VARIABLES, str(folder))
    command = [sys.executable, "-m", "skillvouch", "scan"]
    assert subprocess.run(command, cwd=sample.path, env=env, capture_output=True).returncode == 1
    return folder


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    return tmp_path_factory.mktemp("shared").resolve()


@pytest.fixture(autouse=True)
def home(request, _shared, monkeypatch):
    """A scratch home directory, so that no test sees or touches the machine's own settings."""
    # Not numbered as pytest's folders are: finding the next number lists thousands of others.
    folder = Path(tempfile.mkdtemp(prefix="home", dir=_shared))
    if "repo" in request.fixturenames:
        shutil.copytree(request.getfixturevalue("_warm_home"), folder, dirs_exist_ok=True)
    for name in [name for name in os.environ if name.startswith(_MACHINE_SETTINGS)]:
        monkeypatch.delenv(name)
    for name in _HOME_VARIABLES:
        monkeypatch.setenv(name, str(folder))
    # Without bytecode caches, each of the many runs of the CLI would compile it anew.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    return folder


@pytest.fixture(autouse=True)
def _process_mode(request, monkeypatch):
    monkeypatch.setattr(in_process, "enabled", not request.node.get_closest_marker("real_process"))


@pytest.fixture
def repo(tmp_path):
    """An empty git repository."""
    return Repo.create(tmp_path.resolve() / "project")


@pytest.fixture
def locked(repo, _shared):
    """A repository with the skill `.claude/skills/pdf`, committed, then locked and committed again."""
    # It is built once, and copied from then on.
    parts = {_shared / "locked": repo.path, _shared / "store": Path(userdirs.data_dir(), "store")}
    if (_shared / "store").exists():
        for saved, place in parts.items():
            shutil.copytree(saved, place, dirs_exist_ok=True)
        repo.git("update-index", "--refresh")
        return repo
    repo.skill(files={"references/forms.md": "Fill in every field.\n", "scripts/fill.py": "print('fill')\n"})
    (repo.path / ".claude/skills/pdf/scripts/fill.py").chmod(0o755)
    repo.commit()
    repo.run("lock", expect=0)
    repo.commit()
    for saved, place in parts.items():
        shutil.copytree(place, saved)
    return repo
