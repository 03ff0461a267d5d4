import shutil

import pytest

from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import open_project
from support import PDF


def test_every_state_is_named(locked):
    locked.write(f"{PDF}/SKILL.md", locked.read(f"{PDF}/SKILL.md").replace("\n", "\r\n"))
    locked.write(f"{PDF}/scripts/fill.py", "print('other')\n").chmod(0o644)
    (locked.path / PDF / "references/forms.md").unlink()
    locked.write(f"{PDF}/assets/new.txt", "x")
    locked.link(f"{PDF}/docs", "scripts")
    locked.skill("skills/new")
    assert locked.states(expect=1) == {
        (PDF, "SKILL.md", "line-endings"),
        (PDF, "scripts/fill.py", "drift"),
        (PDF, "scripts/fill.py", "mode"),
        (PDF, "references/forms.md", "missing"),
        (PDF, "assets/new.txt", "untracked"),
        (PDF, "docs", "untracked"),
        ("skills/new", "SKILL.md", "unlocked"),
    }
    assert f"{PDF}/** -text" in locked.run("verify", expect=0).stdout


def test_a_locked_unit_that_is_gone_fails_the_gate(locked):
    shutil.rmtree(locked.path / PDF)
    assert {state for _, _, state in locked.states(expect=1)} == {"missing"}
    locked.run("verify", "--strict", expect=1)


@pytest.mark.parametrize("flag", ["--strict", "--integrity", "--fix"])
def test_a_check_without_a_lock_gives_no_answer(locked, flag):
    (locked.path / "skillvouch.lock").unlink()
    assert "skillvouch lock" in locked.run("verify", flag, expect=2).stderr


def test_the_gate_fails_when_there_is_nothing_to_check(repo):
    repo.run("lock", expect=0)
    assert "nothing to check" in repo.run("verify", "--strict", expect=1).stdout


def test_a_link_pointed_at_another_approved_skill_is_noticed(repo):
    repo.skill("skills/a")
    repo.skill("skills/b")
    repo.link(".claude/skills/tool", "../../skills/a")
    repo.run("lock", expect=0)
    (repo.path / ".claude/skills/tool").unlink()
    repo.link(".claude/skills/tool", "../../skills/b")
    link = "../../.claude/skills/tool"
    assert repo.states() == {("skills/a", link, "drift"), ("skills/b", link, "untracked")}
    repo.run("activate", ".claude/skills/tool", expect=1)


def test_where_the_filesystem_has_no_exec_bits_the_locked_list_stands(locked, monkeypatch):
    monkeypatch.setattr("skillvouch.lock.modes.has_exec_bits", lambda folder: False)
    (locked.path / PDF / "scripts/fill.py").chmod(0o644)
    (locked.path / PDF / "SKILL.md").chmod(0o755)
    project = open_project(locked.path)
    results = Judge(project, project.lock())(project.units()[0])
    assert (results.integrity, results.current.executable) == ((), ("scripts/fill.py",))
