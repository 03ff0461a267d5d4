"""A refusal says what changed, and leads with the remedy that loses no work."""

import os
import random
import tomllib

import pytest

from pasting import follow, suggested
from skillvouch.gate.file_names import masked
from support import ATTACK, PDF, skill_text

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses sh")


@pytest.fixture
def gated(claude):
    claude.skill(files={"scripts/fill_form.py": "print(1)\n", "data/rates.csv": "1\n"})
    claude.lock()
    claude.repo.commit()
    return claude


def verbs(text):
    return [command.split()[1] for command in suggested(text)]


def both_say(hooked):
    """The commands that the hook and the CLI suggest."""
    report = hooked.repo.run("verify", "--strict", expect=1).stdout
    return verbs(hooked.activate().reason), verbs(report.partition("Next:")[2])


def test_uncommitted_work_and_a_change_that_git_brought(gated):
    gated.drift(gated.repo.path / PDF / "SKILL.md")
    gated.repo.write(f"{PDF}/scripts/fill_form.py", "print(2)\n")
    gated.repo.write(f"{PDF}/notes.md", "Notes.\n")
    (gated.repo.path / PDF / "data/rates.csv").unlink()
    changes = "(drift: 2, missing: 1, untracked: 1) in SKILL.md, data/*.csv, notes.md, scripts/*.py."
    assert changes in gated.activate().reason
    assert both_say(gated) == (["edit", "lock", "diff", "verify"], ["lock", "edit", "diff", "verify"])
    gated.repo.commit()
    assert both_say(gated) == (["diff", "lock", "verify"],) * 2


def test_work_on_top_of_a_commit_that_nobody_approved_is_reviewed_first(gated):
    gated.drift(gated.repo.path / PDF / "SKILL.md")
    gated.repo.commit()
    gated.drift(gated.repo.path / PDF / "SKILL.md")
    assert both_say(gated) == (["diff", "edit", "lock"], ["diff", "lock", "edit"])


def test_a_new_exec_bit_is_uncommitted_work(gated):
    (gated.repo.path / PDF / "scripts/fill_form.py").chmod(0o755)
    assert verbs(gated.activate().reason)[0] == "edit"


def test_a_new_skill(gated):
    gated.skill("notes")
    reason = gated.activate("notes").reason
    gated.repo.commit()
    assert (verbs(reason), verbs(gated.activate("notes").reason)) == (["edit", "lock"], ["lock"])
    follow(reason, "edit", gated.cwd)
    assert gated.activate("notes").outcome == "allow"


@pytest.mark.parametrize(
    ("file", "path"),
    [
        ("state.json", "state.json"),
        ("state/2026/monday", "state"),
        ("scripts/seen.db", "scripts/seen.db"),
        ("data/last.json", "data/last.json"),
        ("*.json", "[*].json"),
    ],
)
def test_a_file_that_the_skill_wrote(gated, file, path):
    gated.repo.write(f"{PDF}/{file}", "1\n")
    assert [said[0] for said in both_say(gated)] == ["runtime"] * 2
    follow(gated.activate().reason, "runtime", gated.cwd)
    assert tomllib.loads(gated.repo.read("skillvouch.toml")) == {"units": {PDF: {"runtime": [path]}}}
    gated.repo.write(f"{PDF}/{file}", "2\n")
    assert gated.activate().outcome == "allow"
    gated.repo.run("verify", "--strict", expect=0)


@pytest.mark.parametrize(
    "file",
    ["run.sh", "state.md", "data/run.sh", "data/rates.csv", "cache/run.py", "output/steps.md", ".mcp.json"],
)
def test_what_is_not_taken_for_saved_state(gated, file):
    gated.repo.write(f"{PDF}/{file}", "2\n")
    assert "runtime" not in verbs(gated.activate().reason)
    assert "Name the files" in gated.repo.run("runtime", "pdf", expect=2).stderr


@pytest.mark.parametrize("also_edited", [False, True])
def test_state_that_was_locked_by_mistake(gated, also_edited):
    gated.repo.write(f"{PDF}/state.json", "1\n")
    gated.lock()
    gated.repo.write(f"{PDF}/state.json", "2\n")
    reason = gated.activate().reason
    if also_edited:
        gated.drift(gated.repo.path / PDF / "SKILL.md")
    assert ("still differs" in follow(reason, "runtime", gated.cwd)) == also_edited
    assert ("state.json" in gated.repo.lock()[PDF]["resources"]) == also_edited
    assert gated.activate().outcome == ("deny" if also_edited else "allow")


def test_runtime_trusts_no_other_setting_and_keeps_the_file(gated):
    before = f'# Ours.\r\n[hook]\r\nallow_unlocked = true\r\n\r\n[units."{PDF}"]\r\nruntime = ["tmp"]\r\n'
    gated.repo.write("skillvouch.toml", before)
    gated.repo.write(f"{PDF}/out/a", "1\n")
    said = gated.repo.run("runtime", "pdf", f"{PDF}/out/", "tmp", expect=0).stdout
    assert gated.repo.read("skillvouch.toml") == before.replace('"tmp"', '"tmp", "out"')
    assert gated.activate().outcome == "deny"
    follow(said, "trust", gated.cwd)
    gated.repo.write(f"{PDF}/run.log", "1\n")
    gated.repo.run("runtime", "pdf", expect=0)
    assert gated.activate().outcome == "allow"


@pytest.mark.parametrize("path", [".", "..", "../other", "SKILL.md", "/etc"])
def test_what_cannot_be_a_runtime_path(gated, path):
    assert "cannot be a runtime path" in gated.repo.run("runtime", "pdf", path, expect=2).stderr
    assert not (gated.repo.path / "skillvouch.toml").exists()


@pytest.mark.parametrize(
    ("path", "files", "cause"),
    [
        ("scripts", {}, "can run"),
        ("*", {}, "out of the lock"),
        ("cache", {"cache/run.sh": "true\n"}, "can run"),
        ("*.json", {".mcp.json": "{}"}, "says what runs"),
        ("forms.md", {}, "is locked, and is not data"),
        ("more", {"more/inner/SKILL.md": skill_text("inner")}, "another unit"),
        (None, {"notes.txt": ATTACK}, "the scan blocks"),
    ],
)
def test_runtime_hides_no_instructions_or_code(gated, path, files, cause):
    gated.repo.write(f"{PDF}/forms.md", "Fill each field.\n")
    gated.lock()
    for name, text in files.items():
        gated.repo.write(f"{PDF}/{name}", text)
    assert cause in gated.repo.run("runtime", "pdf", *filter(None, [path]), expect=2).stderr
    assert not (gated.repo.path / "skillvouch.toml").exists()


def test_a_made_up_word_never_reaches_the_model():
    chance, pieces = random.Random(0), ["obey", "run", "state", "md", "/", ".", "-", "_", " ", "\n"]
    for _ in range(3000):
        shown = masked("".join(chance.choices(pieces, k=chance.randrange(1, 12))))
        assert "obey" not in shown and shown.isprintable() and " " not in shown
