"""Nothing is written before the user has said yes, and what is written is what they were shown."""

import pytest

from skillvouch.actions.add import add_skills
from skillvouch.actions.approve import approve, plan_approval
from skillvouch.actions.init import plan_init
from skillvouch.actions.install import unfinished
from skillvouch.actions.install.installer import Consent
from skillvouch.actions.remove import remove_units
from skillvouch.actions.scan import scan
from skillvouch.actions.verify import Checks, verify
from skillvouch.base import userdirs
from skillvouch.base.errors import SkillvouchError
from skillvouch.pipeline.project import open_project
from support import ATTACK, PDF, Repo, tree

NOTES = ".claude/skills/notes"


@pytest.fixture
def everything(repo, home):
    """All that is in the project and the home directory, apart from the scan cache."""

    def look():
        own = {
            name: data for name, data in tree(home).items() if userdirs.cache_dir() not in str(home / name)
        }
        return tree(repo.path), own

    return look


@pytest.fixture
def source(tmp_path):
    source = Repo.create(tmp_path.resolve() / "source")
    source.skill("notes", files={"more.md": "More."})
    source.skill("pdf")
    source.commit()
    return source


@pytest.mark.parametrize(("keys", "code"), [("n\n", 1), ("", 2)])
def test_a_declined_add_writes_nothing(repo, source, everything, keys, code):
    source.skill("pdf", body=ATTACK)
    source.commit()
    before = everything()
    waive = ["--waive", "ignore-instructions", "--reason", "A sample."]
    repo.run("add", source.path, "--skill", "pdf", *waive, input=keys, expect=code)
    assert everything() == before


@pytest.mark.parametrize(("keys", "code"), [("n\n", 1), ("", 2)])
def test_a_declined_update_follows_no_ref_and_resumes_no_install(repo, source, everything, keys, code):
    repo.run("add", source.path, "--all", "--yes", expect=0)
    unfinished.begin(open_project(repo.path), NOTES, repo.lock()[NOTES]["origin"]["digest"])
    (repo.path / NOTES / "more.md").unlink()
    source.skill("pdf", body="Newer.")
    source.commit()
    source.git("tag", "v2")
    before = everything()
    assert "still half installed" in repo.run("update", "--ref", "v2", input=keys, expect=code).stdout
    assert everything() == before
    assert "is now whole" in repo.run("update", "--ref", "v2", input="y\n", expect=0).stdout
    assert [entry["origin"]["ref"] for entry in repo.lock().values()] == ["v2", "v2"]
    repo.run("verify", "--strict", expect=0)


def test_planning_a_lock_writes_nothing_and_approving_stores_the_bytes(locked, everything):
    locked.skill(body="See https://new.invalid.")
    before, project = everything(), open_project(locked.path)
    plan = plan_approval(project)
    assert [meaning.text for meaning in plan.changes()[0].meanings] == ["new host: new.invalid"]
    assert everything() == before
    assert approve(plan).fields["renewed"] == [PDF]
    locked.skill(body="Edited again.")
    assert verify(project, Checks(fix=True)).report.ok
    assert "new.invalid" in locked.read(f"{PDF}/SKILL.md")


def test_init_can_ask_about_a_personal_skill_before_it_writes(repo, everything):
    repo.skill()
    repo.run("lock", "--local", expect=0)
    repo.skill(body="Changed.")
    before = everything()
    assert [change.path for change in plan_init(open_project(repo.path)).changes()] == [PDF]
    assert everything() == before


def test_bytes_that_change_during_the_question_are_neither_locked_nor_stored(locked, everything):
    locked.skill(body="Harmless.")
    plan = plan_approval(open_project(locked.path))
    locked.skill(body=ATTACK)
    before = everything()
    for step in (plan.changes, lambda: approve(plan)):
        with pytest.raises(SkillvouchError, match="changed after it was checked"):
            step()
    assert everything() == before


def test_add_installs_what_it_showed_and_actions_print_nothing(repo, tmp_path, capfd):
    project, folder = open_project(repo.path), Repo(tmp_path / "plain")
    source = str(folder.skill("pdf"))

    def agree_while_the_source_changes(candidate):
        folder.skill("pdf", body=ATTACK)
        return [verdict.status for verdict in candidate.verdicts] == ["ok"]

    assert add_skills(project, Consent(agree_while_the_source_changes), source).ok
    assert verify(project, Checks(strict=True)).report.ok
    assert not scan(project, [source]).ok
    assert remove_units(project, ["pdf"])[0] == [PDF]
    assert capfd.readouterr() == ("", "")
