"""What the author of a pull request, or of a stranger's clone, might try against a policy."""

import shutil

import pytest

import skillvouch
from signing import Key, user_policy, violations, write_policy
from support import PDF, Repo

BASE = ("--base", "main")
TOML_COMMAND = ".gemini/commands/ship.toml"


@pytest.fixture
def alice(tmp_path):
    return Key(tmp_path, "alice")


def sign_main(repo, alice, *, project=".", more=""):
    """Alice approves and has signed on `main`. A branch is checked out."""
    inner = Repo(repo.path / project)
    inner.skill()
    write_policy(inner.path / "skillvouch.toml", alice, more=more)
    inner.run("lock", "--sign", alice, expect=0)
    repo.commit()
    repo.git("checkout", "-qb", "change")
    return inner


@pytest.mark.parametrize("how", ["moves the lock up", "links to another folder"])
def test_a_change_cannot_move_a_project_away_from_its_policy(repo, alice, how):
    inner = sign_main(repo, alice, project="app")
    inner.run("verify", "--strict", *BASE, expect=0)
    inner.skill(body="Something new.")
    for name in ("skillvouch.toml", "skillvouch.lock"):
        (inner.path / name).unlink()
    if how == "moves the lock up":
        repo.run("lock", expect=0)
    else:
        shutil.move(inner.path, repo.path / "other")
        repo.write("other/skillvouch.toml", "")
        repo.run("-C", "other", "lock", expect=0)
        repo.link("app", "other")
    repo.commit()
    done = repo.run("-C", "app", "verify", "--strict", *BASE)
    assert done.returncode == 1 and "app/skillvouch.toml" in done.stdout + done.stderr


def test_a_base_config_behind_a_linked_folder_counts(repo, alice):
    repo.skill()
    write_policy(repo.path / "shared/v1/skillvouch.toml", alice)
    shutil.copy(repo.path / "shared/v1/approvers", repo.path)
    repo.link("shared/current", "v1")
    repo.link("skillvouch.toml", "shared/current/skillvouch.toml")
    repo.run("lock", expect=0)
    repo.commit()
    assert violations(repo, *BASE, expect=1) == {(PDF, "unsigned")}


def test_a_base_config_that_leads_out_of_the_commit_is_an_error(repo, alice, tmp_path):
    repo.skill()
    write_policy(tmp_path / "shared/skillvouch.toml", alice)
    shutil.copy(tmp_path / "shared/approvers", repo.path)
    repo.link("skillvouch.toml", "../shared/skillvouch.toml")
    repo.run("lock", expect=0)
    repo.commit()
    assert "main:skillvouch.toml" in repo.run("verify", "--strict", *BASE, expect=2).stderr


def test_a_new_lock_in_a_subfolder_leaves_it_under_the_policy_around_it(repo, alice):
    repo.write("app/main.py", "")
    sign_main(repo, alice)
    repo.skill(f"app/{PDF}")
    repo.write("app/skillvouch.lock", "version = 1\n")
    repo.run("lock", cwd="app", expect=0)
    assert violations(repo, *BASE, cwd="app", expect=1) == {(PDF, "unsigned")}
    repo.run("lock", "--sign", alice, cwd="app", expect=0)
    assert violations(repo, *BASE, cwd="app", expect=0) == set()


@pytest.mark.parametrize(("path", "code"), [(".claude/skills/mail", 2), (f"{PDF}/lib", 2), ("vendor/lib", 0)])
def test_a_submodule_that_a_change_adds_among_skills_must_be_checked_out(repo, alice, path, code):
    sign_main(repo, alice)
    (repo.path / path).mkdir(parents=True)
    repo.write(".gitmodules", f'[submodule "new"]\npath = {path}\nurl = https://git.invalid/new\n')
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{path}")
    repo.commit()
    assert ("not checked out" in repo.run("verify", "--strict", *BASE, expect=code).stderr) == bool(code)


def test_an_old_lock_spares_no_command_its_signature(repo, alice):
    sign_main(repo, alice)
    repo.write(TOML_COMMAND, 'description = "Ships."\nprompt = "Ship it."\n')
    assert violations(repo, *BASE, expect=1) == {(TOML_COMMAND, "unsigned")}
    user_policy(alice)
    (repo.path / "skillvouch.toml").unlink()
    with pytest.raises(skillvouch.Refused):
        skillvouch.discover(repo.path).activate(TOML_COMMAND)


def test_a_change_cannot_ship_files_in_a_signed_runtime_path(repo, alice):
    repo.write(f"{PDF}/node_modules/seed.json", "{}")
    sign_main(repo, alice, more=f'[units."{PDF}"]\nruntime = ["node_modules"]')
    repo.write(f"{PDF}/node_modules/.gitkeep", "")
    repo.commit()
    repo.write(f"{PDF}/node_modules/installed.js", "// Not committed.\n")
    assert violations(repo, *BASE, expect=0) == set()
    repo.commit()
    assert violations(repo, *BASE, expect=1) == {(PDF, "runtime")}


def test_a_runtime_path_is_signed_in_the_change_that_adds_or_drops_it(repo, alice):
    sign_main(repo, alice, more=f'[units."{PDF}"]\nruntime = ["state"]')
    write_policy(repo.path / "skillvouch.toml", alice, more=f'[units."{PDF}"]\nruntime = ["cache"]')
    assert violations(repo, *BASE, expect=1) == {(PDF, "unsigned")}
    repo.run("lock", "--sign", alice, expect=0)
    assert violations(repo, *BASE, expect=0) == set()


@pytest.mark.parametrize(
    "config",
    [
        'exclude = ["*"]',
        "[hook]\nallow_unlocked = true",
        f'[units."{PDF}"]\nruntime = ["scripts"]',
        "[lock]\nsettings = false\n[policy]",
    ],
)
def test_no_setting_of_a_clone_gets_a_new_file_past_the_users_approvers(repo, alice, config):
    sign_main(repo, alice)
    user_policy(alice)
    repo.write("skillvouch.toml", config)
    repo.write(f"{PDF}/scripts/new.py", "print('new')\n")
    repo.run("lock", expect=0)
    assert violations(repo, expect=1) == {(PDF, "unsigned")}
    with pytest.raises(skillvouch.Refused):
        skillvouch.discover(repo.path).activate("pdf")


@pytest.mark.parametrize("path", [f"{PDF}/inner", "web/.claude/skills/mail"])
def test_a_nested_lock_approves_nothing(repo, alice, path):
    sign_main(repo, alice)
    repo.skill(path)
    repo.write("web/skillvouch.lock", "version = 1\n")
    repo.run("-C", "web", "lock")
    repo.run("lock", expect=0)
    assert violations(repo, *BASE, expect=1) == {(path, "unsigned")}


def test_a_shared_file_is_signed_with_the_skill_that_names_it(repo, alice):
    sign_main(repo, alice)
    repo.skill(body="Follow ../_shared/style.md.")
    repo.write(".claude/skills/_shared/style.md", "Be brief.\n")
    repo.run("lock", "--sign", alice, expect=0)
    repo.write(".claude/skills/_shared/style.md", "Be long.\n")
    repo.run("lock", expect=0)
    assert violations(repo, *BASE, expect=1) == {(PDF, "unsigned")}


def test_a_cached_signature_does_not_outlive_its_key(repo, alice, monkeypatch):
    sign_main(repo, alice)
    repo.write("approvers", alice.line('valid-before="20990101"'))
    skills = skillvouch.discover(repo.path)
    assert skills.activate("pdf").verdict.results.approved_by == alice.name
    monkeypatch.setattr("time.time", lambda: 5e9)
    with pytest.raises(skillvouch.Refused, match="expired"):
        skills.activate("pdf")
