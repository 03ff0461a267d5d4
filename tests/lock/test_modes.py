"""Locking where the disk has no exec bits, as on Windows."""

import pytest

SCRIPT = ".claude/skills/pdf/scripts/go.sh"


@pytest.fixture
def without_exec_bits(monkeypatch):
    monkeypatch.setattr("skillvouch.lock.modes.has_exec_bits", lambda folder: False)
    return monkeypatch


def test_a_file_new_to_the_lock_takes_its_mode_from_git(repo, without_exec_bits):
    repo.skill(files={"scripts/go.sh": "echo go\n", "scripts/lib.sh": "true\n"})
    (repo.path / SCRIPT).chmod(0o755)
    repo.commit()
    (repo.path / SCRIPT).chmod(0o644)
    repo.run("lock", expect=0)
    repo.run("verify", "--strict", expect=0)

    without_exec_bits.setattr("skillvouch.lock.modes.has_exec_bits", lambda folder: True)
    assert repo.states() == {(".claude/skills/pdf", "scripts/go.sh", "mode")}
    (repo.path / SCRIPT).chmod(0o755)
    assert repo.states() == set()
