import os
import shutil
import subprocess

import pytest

from sites import INDEX, Site, zipped
from support import ATTACK, PDF, ROLEPLAY, Repo, skill_text, tree


@pytest.fixture
def newer(added, source):
    source.skill("skills/pdf", body="See https://docs.invalid.")
    source.commit("Link to the manual")
    source.write("README.md", "Our skills.")
    source.commit("Describe the repository")
    return source


def written(repo):
    """All that a run could have changed, but for the scan cache."""
    home = Repo(os.environ["HOME"]).path
    return tree(repo.path), {name: data for name, data in tree(home).items() if "cache" not in name.lower()}


def test_outdated_lists_only_what_the_origin_changed_or_removed(repo, source):
    for name in ("same", "gone", "moved"):
        source.skill(f"skills/{name}")
    source.commit()
    repo.run("add", source.path.as_uri(), "--all", "--yes", expect=0)
    repo.skill(".claude/skills/own")
    repo.run("lock", expect=0)
    assert repo.units("outdated", expect=0) == {}
    source.git("rm", "-rq", "skills/gone")
    source.git("mv", "skills/moved", "moved")
    source.skill("skills/pdf", body=ATTACK)
    latest = source.commit()
    before = written(repo)
    units = repo.units("outdated", expect=0)
    assert {path: unit["state"] for path, unit in units.items()} == {
        PDF: "changed",
        ".claude/skills/gone": "removed",
    }
    assert units[PDF]["latest"]["commit"] == latest
    assert "1 changed upstream, 1 removed upstream, 2 up to date" in repo.run("outdated", expect=0).stdout
    assert list(repo.units("outdated", "gone", expect=0)) == [".claude/skills/gone"]
    assert written(repo) == before


def test_an_origin_without_any_skill_left_has_removed_it(added, source):
    source.git("rm", "-rq", "skills")
    source.write("README.md", "Moved elsewhere.")
    source.commit()
    assert added.units("outdated", expect=0)[PDF]["state"] == "removed"
    assert "skillvouch remove" in added.run("update", "--yes", expect=2).stderr


def test_an_origin_that_does_not_answer_is_not_up_to_date(added, source):
    shutil.rmtree(source.path)
    done = added.run("outdated", expect=2)
    assert "1 not checked" in done.stdout and "was not checked" in done.stderr
    report = added.json("outdated", expect=2)
    assert (report["units"], [row["path"] for row in report["errors"]]) == ([], [PDF])


def test_a_pinned_skill_follows_its_ref_and_says_so(repo, source):
    source.git("tag", "v1")
    repo.run("add", source.path.as_uri(), "--ref", "v1", "--yes", expect=0)
    source.skill("skills/pdf", body="Newer.")
    source.commit()
    assert "Up to date with v1 only" in repo.run("outdated", expect=0).stdout
    assert list(repo.units("outdated", "--ref", "HEAD", expect=0)) == [PDF]


def test_the_advised_ref_head_also_checks_a_folder(repo, source, tmp_path):
    source.git("tag", "v1")
    repo.run("add", source.path.as_uri(), "--ref", "v1", "--yes", expect=0)
    folder = Repo(tmp_path / "plain")
    repo.run("add", folder.skill("notes"), "--yes", expect=0)
    folder.skill("notes", body="Newer.")
    source.skill("skills/pdf", body="Newer.")
    source.commit()
    assert set(repo.units("outdated", "--ref", "HEAD", expect=0)) == {PDF, ".claude/skills/notes"}
    assert "update --dry-run --ref HEAD pdf`" in repo.run("outdated", "--ref", "HEAD", "pdf").stdout
    repo.run("update", "--ref", "HEAD", "--yes", expect=0)
    assert repo.units("outdated", expect=0) == {}


def test_a_forced_dry_run_says_that_local_edits_would_go(added, newer):
    assert "local edits" not in added.run("update", "--dry-run", "--force", expect=0).stdout
    added.skill(body="Mine.")
    assert "replaces the local edits" in added.run("update", "--dry-run", "--force", expect=0).stdout


def test_an_edited_skill_does_not_claim_its_origins_commit(added, source):
    commit, base = source.git("rev-parse", "HEAD"), added.commit()
    added.write(f"{PDF}/old.md", "Mine.")
    added.run("lock", expect=0)
    assert added.units("outdated", expect=0) == {}
    assert f"edited here since {commit[:12]}" in added.run("verify", "--base", base, expect=0).stdout
    source.skill("skills/pdf", body="Newer.")
    source.commit()
    origin = added.units("outdated", expect=0)[PDF]["origin"]
    assert (origin["commit"], origin["based_on"], origin["edited"]) == ("", commit, True)
    assert "local edits" in added.run("update", "--dry-run", expect=1).stdout


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("/source", "/fork", "new origin: file://"), ('"skills/pdf"', '"skills/other"', "in skills/other, was")],
)
def test_base_reports_an_origin_that_was_pointed_elsewhere(added, old, new, said):
    base = added.commit()
    added.write("skillvouch.lock", added.read("skillvouch.lock").replace(old, new))
    assert said in added.run("verify", "--base", base, expect=0).stdout


def test_base_reports_an_origin_that_was_dropped(added):
    base = added.commit()
    added.write("skillvouch.lock", "version = 1\n")
    added.run("lock", expect=0)
    assert "dropped origin: was file://" in added.run("verify", "--base", base, expect=0).stdout


def test_a_dry_run_says_what_an_update_means_and_writes_nothing(added, newer):
    before = written(added)
    output = added.run("update", "--dry-run", expect=0).stdout
    assert "Link to the manual" in output and "Describe the repository" not in output
    assert "new host: docs.invalid" in output and "SKILL.md:6  See https://docs.invalid" in output
    assert "@@" not in output and "would be updated" in output
    assert "+See https://docs.invalid." in added.run("update", "--dry-run", "--diff", expect=0).stdout
    report = added.json("update", "--dry-run", "--yes", expect=0)
    assert [commit["subject"] for commit in report["changes"][0]["commits"]] == ["Link to the manual"]
    assert [row["outcome"] for row in report["results"]] == ["available"]
    assert written(added) == before


def test_a_dry_run_records_neither_a_ref_nor_a_waiver(added, source):
    source.git("tag", "v1")
    source.skill("skills/pdf", body=ATTACK)
    source.commit()
    before = written(added)
    added.run("update", "--dry-run", "--ref", "v1", expect=0)
    assert "ignore-instructions" in added.run("update", "--dry-run", expect=1).stdout
    added.run("update", "--dry-run", "--waive", "ignore-instructions", "--reason", "A sample.", expect=0)
    assert written(added) == before


def test_a_dry_run_signs_nothing_though_the_lock_changes_meanwhile(added, newer, tmp_path, monkeypatch):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)

    def pull(*_, **__):
        added.write("skillvouch.lock", added.read("skillvouch.lock").replace("path = ", 'ref = "x"\npath = '))

    monkeypatch.setattr("skillvouch.cli.pager.show", pull)
    added.run("update", "--dry-run", "--sign", key, "--yes", expect=0)
    assert 'ref = "x"' in added.read("skillvouch.lock") and "signatures" not in added.read("skillvouch.lock")


def test_a_rewritten_history_is_said(added, source):
    source.skill("skills/pdf", body="Rewritten.")
    source.git("commit", "-qa", "--amend", "-m", "Nothing to see")
    assert "history was rewritten" in added.run("update", "--dry-run", expect=0).stdout


def test_a_subject_stays_text(added, source):
    source.skill("skills/pdf", body="Newer.")
    source.git("commit", "-qa", "--allow-empty-message", "-m", "")
    source.skill("skills/pdf", body="Newer still.")
    source.commit("\x1b[2J##[error]x\rcommit 123 " + "long " * 99)
    output = added.run("update", "--dry-run", expect=0).stdout
    assert "2 commits" in output and "<U+001B>[2J" in output and "##[" not in output
    assert output.count("long") < 30


def test_a_large_update_fits_a_screen_and_names_what_is_new(repo, source):
    source.write("skills/pdf/old.md", ROLEPLAY)
    source.commit()
    repo.run("add", source.path.as_uri(), "--yes", expect=0)
    for number in range(9):
        source.write(f"skills/pdf/scripts/s{number}.sh", f"curl https://h{number}.invalid/status\n")
        source.write(f"skills/pdf/page{number}.md", f"Page {number} tells how a form is filled in.\n" * 50)
        source.commit(f"Add part {number}")
    output = repo.run("update", "--dry-run", expect=0).stdout
    assert len(output.splitlines()) <= 24
    assert "9 commits" in output and "Add part 8" in output and "h8.invalid (scripts/s8.sh:1)" in output
    assert "1 unrestricted-roleplay" in output and ROLEPLAY not in output


@pytest.mark.parametrize("kind", ["archive", "raw file", "index", "folder", "local archive"])
def test_an_origin_without_commits_is_compared_by_its_bytes(repo, tmp_path, kind):
    def publish(body):
        text = skill_text(body=body)
        site.pages |= {"/pdf.zip": zipped({"pdf/SKILL.md": text}), "/pdf/SKILL.md": text.encode()}
        site.publish({"pdf": text.encode()})
        disk.write("pdf/SKILL.md", text)
        disk.write("pdf.skill", site.pages["/pdf.zip"])

    with Site() as site:
        disk = Repo(tmp_path / "disk")
        places = {"archive": f"{site.url}/pdf.zip", "raw file": f"{site.url}/pdf/SKILL.md", "index": site.url}
        places |= {"folder": disk.path / "pdf", "local archive": disk.path / "pdf.skill"}
        publish("First.")
        repo.run("add", places[kind], "--yes", expect=0)
        assert repo.units("outdated", expect=0) == {}
        publish("See https://docs.invalid.")
        assert repo.units("outdated", expect=0)[PDF]["state"] == "changed"
        assert "new host: docs.invalid" in repo.run("update", "--dry-run", expect=0).stdout
        repo.run("update", "--yes", expect=0)
        assert repo.units("outdated", expect=0) == {}


def test_an_index_removes_a_skill_only_by_dropping_its_entry(repo):
    with Site() as site:
        site.publish({"pdf": skill_text().encode()})
        repo.run("add", site.url, "--yes", expect=0)
        site.pages[INDEX.replace("index.json", "pdf.bin")] = skill_text(body="Swapped.").encode()
        assert "1 not checked" in repo.run("outdated", expect=2).stdout
        site.publish({"other": skill_text("other").encode()})
        assert repo.units("outdated", expect=0)[PDF]["state"] == "removed"


def test_the_lock_says_that_a_skill_is_edited_for_as_long_as_it_is(added):
    for text in ("Mine.", "Mine again."):
        added.write(f"{PDF}/old.md", text)
        added.run("lock", expect=0)
        assert added.read("skillvouch.lock").count("# Edited here") == 1
    added.run("update", "--force", "--yes", expect=0)
    assert "#" not in added.read("skillvouch.lock")
