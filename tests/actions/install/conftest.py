import pytest

from support import Repo


@pytest.fixture
def source(tmp_path):
    """Someone else's repository, with the skill `skills/pdf`."""
    source = Repo.create(tmp_path.resolve() / "source")
    folder = source.skill("skills/pdf", files={"scripts/fill.py": "print('fill')\n", "old.md": "Old.\n"})
    (folder / "scripts/fill.py").chmod(0o755)
    source.commit()
    return source


@pytest.fixture
def added(repo, source):
    repo.run("add", source.path.as_uri(), "--yes", expect=0)
    return repo
