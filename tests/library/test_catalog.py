import pytest

import skillvouch
from skillvouch.scanner import engine
from support import ATTACK, PDF, ROLEPLAY, skill_text


def test_activation_serves_the_verified_bytes_and_never_the_disk(locked):
    skill = skillvouch.discover(locked.path).activate("pdf")
    locked.write(f"{PDF}/references/forms.md", ATTACK)
    locked.write(f"{PDF}/new.md", ATTACK)
    assert (skill.text, skill.warnings) == (skill_text(), ())
    assert skill.read("./references/forms.md") == b"Fill in every field.\n"
    for name in ("new.md", "../../../skillvouch.lock", locked.path / PDF / "SKILL.md"):
        with pytest.raises(skillvouch.Refused):
            skill.read(name)


def test_a_file_swapped_while_it_is_checked_is_not_served(locked, monkeypatch, tmp_path):
    def swap_then_scan(snapshot, rules):
        locked.skill(body=ATTACK)
        return engine.scan(snapshot, rules)

    catalog = skillvouch.discover(locked.path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cold"))
    monkeypatch.setattr("skillvouch.pipeline.content.scan", swap_then_scan)
    assert catalog.activate("pdf").text == skill_text()
    assert ATTACK in locked.read(f"{PDF}/SKILL.md")


HARMS = {
    "drift": lambda repo: repo.skill(body="Edited."),
    "untracked": lambda repo: repo.write(f"{PDF}/new.md", ""),
    "mode": lambda repo: (repo.path / PDF / "SKILL.md").chmod(0o755),
    "not been approved": lambda repo: repo.write("skillvouch.lock", "version = 1\n"),
    "no lock": lambda repo: (repo.path / "skillvouch.lock").unlink(),
    "not valid TOML": lambda repo: repo.write("skillvouch.lock", "["),
    "unknown key": lambda repo: repo.write("skillvouch.toml", "oops = 1"),
    "ambiguous": lambda repo: repo.skill("skills/other", name="pdf"),
    "nested": lambda repo: repo.skill(f"{PDF}/a/inner"),
    "enforce": lambda repo: repo.write("skillvouch.toml", '[trifecta]\nmode = "enforce"\n'),
}


@pytest.mark.parametrize("cause", HARMS)
def test_activation_checks_again_and_refuses(locked, cause):
    catalog = skillvouch.discover(locked.path)
    HARMS[cause](locked)
    with pytest.raises(skillvouch.Refused, match=cause):
        catalog.activate("pdf")
    done = locked.run("activate", "pdf")
    assert done.returncode != 0 and done.stdout == "" and cause in done.stderr


def test_the_scan_runs_whatever_the_lock_says(repo):
    repo.skill(body=ATTACK)
    repo.write("skillvouch.toml", '[rules]\nignore-instructions = "warn"\n')
    repo.run("lock", expect=0)
    repo.write("skillvouch.toml", "")
    repo.run("verify", "--integrity", expect=0)
    repo.run("verify", "--strict", expect=1)
    assert "ignore-instructions" in repo.run("activate", "pdf", expect=1).stderr


def test_an_error_while_checking_refuses(locked, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cold"))
    monkeypatch.setattr("skillvouch.pipeline.content.scan", lambda snapshot, rules: 1 / 0)
    catalog = skillvouch.discover(locked.path)
    assert catalog.skills == []
    with pytest.raises(skillvouch.Refused, match="ZeroDivisionError"):
        catalog.activate("pdf")


def test_a_warning_loads_and_shows_what_matched(repo):
    repo.skill(body=ROLEPLAY)
    repo.run("lock", expect=0)
    done = repo.run("activate", PDF, expect=0)
    assert done.stdout == skill_text(body=ROLEPLAY) and "no restrictions" in done.stderr
    assert [finding.severity for finding in skillvouch.discover(repo.path).activate("pdf").warnings] == [
        "warn"
    ]


def test_a_model_is_offered_only_what_would_load(repo):
    for path in (PDF, "a/twin", "b/twin", "skills/drifted"):
        repo.skill(path)
    repo.skill("skills/manual", frontmatter="disable-model-invocation: yes\n")
    repo.skill("skills/evil", body=ATTACK)
    assert skillvouch.discover(repo.path).skills == []
    repo.run("lock", expect=1)
    repo.skill("skills/drifted", body="Edited.")
    catalog = skillvouch.discover(repo.path)
    assert [listing.name for listing in catalog] == ["pdf", "a/twin", "b/twin"]
    assert all(catalog.activate(listing.name).description == listing.description for listing in catalog)


def test_a_broken_lock_offers_nothing_and_says_why(locked):
    locked.write("skillvouch.lock", "version = 9")
    catalog = skillvouch.discover(locked.path)
    assert catalog.skills == [] and "newer" in str(catalog.error)
