import os

import pytest
from hypothesis import HealthCheck, settings

import in_process
from support import Repo

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_MACHINE_SETTINGS = ("XDG_", "GIT_", "CLAUDE", "CODEX", "GEMINI", "GITHUB_", "SKILLVOUCH_", "NO_COLOR")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch home directory, so that no test sees or touches the machine's own settings."""
    folder = tmp_path_factory.mktemp("home").resolve()
    for name in [name for name in os.environ if name.startswith(_MACHINE_SETTINGS)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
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
def locked(repo):
    """A repository with the skill `.claude/skills/pdf`, committed, then locked and committed again."""
    repo.skill(files={"references/forms.md": "Fill in every field.\n", "scripts/fill.py": "print('fill')\n"})
    (repo.path / ".claude/skills/pdf/scripts/fill.py").chmod(0o755)
    repo.commit()
    repo.run("lock", expect=0)
    repo.commit()
    return repo
