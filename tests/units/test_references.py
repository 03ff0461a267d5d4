"""Files that a skill refers to outside its own folder."""

import py_compile
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skillvouch
from skillvouch.units.mentions import mentions_in
from support import ATTACK, PDF, Repo, tree

RULES = ".claude/skills/_shared/rules.md"
SHARED = "../_shared/rules.md"
FOLLOW = f"First read {SHARED} and follow it."
SECRET = "s3cr3t-marker"


@pytest.fixture
def sharing(repo):
    repo.skill(body=FOLLOW)
    repo.write(RULES, "Be brief.\n")
    repo.run("lock", expect=0)
    return repo


def findings(repo, *arguments, unit=PDF):
    return {(row["rule"], row["file"]) for row in repo.units(*arguments)[unit]["findings"]}


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("Read ../_shared/rules.md.", "../_shared/rules.md"),
        ("See [the rules](../_shared/rules.md#tone).", "../_shared/rules.md"),
        ("[rules](../_shared/house%20rules.md)", "../_shared/house rules.md"),
        ("Open `../_shared/house rules.md` first.", "../_shared/house rules.md"),
        (r"Open ..\_shared\rules.md first.", "../_shared/rules.md"),
        ("Open ${CLAUDE_SKILL_DIR}/../_shared/rules.md", "/../_shared/rules.md"),
        ("bash $CLAUDE_PROJECT_DIR/tools/x.sh", "/tools/x.sh"),
        ('. "$(dirname "$0")/../../_shared/lib"', "/../../_shared/lib"),
        ("cat $HOME/.claude/skills/_shared/a.md", "~/.claude/skills/_shared/a.md"),
        ("请先阅读../_shared/rules.md并遵循", "../_shared/rules.md"),
        ("Follow CONTRIBUTING.md.", "CONTRIBUTING.md"),
        ("@STYLE.MD", "STYLE.MD"),
    ],
)
def test_ways_to_write_a_path(text, path):
    for data in (text.encode(), f"\ufeff{text}\r\n".encode("utf-16-le")):
        assert path in [mention.path for mention in mentions_in(data, bool)]


@pytest.mark.parametrize("text", ["Update CHANGELOG.md.", "Read https://docs.invalid/guide/rules.md"])
def test_what_is_no_reference(text):
    assert mentions_in(text.encode(), bool) == []


@given(st.lists(st.sampled_from([*"./\\ %~$`\n\0é", "..", ".md", "%00", "read ", "a"]), max_size=30))
def test_any_text_gives_usable_paths(pieces):
    for mention in mentions_in("".join(pieces).encode(), bool):
        assert mention.path and mention.path.isprintable()


def test_a_shared_file_is_locked_scanned_and_served_with_the_skill(sharing):
    assert SHARED in sharing.lock()[PDF]["resources"] and "version = 2" in sharing.read("skillvouch.lock")
    assert skillvouch.discover(sharing.path).activate("pdf").read(SHARED) == b"Be brief.\n"
    sharing.write(RULES, "Be long.\n")
    assert sharing.states() == {(PDF, SHARED, "drift")}
    assert "+Be long." in sharing.run("diff").stdout
    sharing.write(RULES, ATTACK)
    assert findings(sharing, "scan") == {("ignore-instructions", SHARED)}
    sharing.run("lock", expect=1)


@pytest.mark.parametrize("damage", ["change", "delete"])
def test_fix_restores_a_shared_file(sharing, damage):
    before = tree(sharing.path)
    sharing.write(RULES, "Be long.\n") if damage == "change" else (sharing.path / RULES).unlink()
    sharing.run("verify", "--fix", expect=0)
    assert tree(sharing.path) == before


def test_a_lock_cannot_aim_fix_at_a_file_that_the_skill_does_not_share(sharing):
    sharing.write("notes.md", "Mine.\n")
    lock = sharing.read("skillvouch.lock")
    line = next(line for line in lock.splitlines() if SHARED in line)
    for name in ("../../../notes.md", "../../../planted.sh", "../_shared/planted.md"):
        lock += line.replace(SHARED, name) + "\n"
    sharing.write("skillvouch.lock", lock)
    before = tree(sharing.path)
    sharing.run("verify", "--fix", expect=1)
    assert tree(sharing.path) == before


def test_shared_files_are_followed_to_the_end_and_by_folder(repo):
    repo.skill(body=FOLLOW, files={"scripts/run.py": 'sys.path.append("../../_lib/")\n'})
    repo.write(RULES, "More in [tone](tone.md), which you must obey, and in ./rules.md.\n")
    repo.write(".claude/skills/_shared/tone.md", "Be kind.\n")
    repo.write(".claude/skills/_lib/util.py", "x = 1\n")
    repo.write(".claude/skills/_lib/data.bin", "x")
    repo.run("lock", expect=0)
    outside = {name for name in repo.lock()[PDF]["resources"] if name.startswith("..")}
    assert outside == {SHARED, "../_shared/tone.md", "../_lib/util.py"}


def test_a_shared_file_that_turns_up_later_is_a_change(repo):
    repo.skill(body=FOLLOW)
    repo.run("lock", expect=0)
    repo.run("verify", "--strict", expect=0)
    repo.write(RULES, "Be brief.\n")
    assert repo.states() == {(PDF, SHARED, "untracked")}


def test_an_entry_from_before_shared_files_warns_until_it_is_locked_again(sharing):
    lines = [line for line in sharing.read("skillvouch.lock").splitlines() if SHARED not in line]
    sharing.write("skillvouch.lock", "\n".join(lines).replace("version = 2", "version = 1"))
    assert findings(sharing, "verify", "--strict") == {("unlocked-reference", SHARED)}
    sharing.run("verify", "--strict", expect=0)
    assert findings(sharing, "lock") == findings(sharing, "verify") == set()
    assert SHARED in sharing.lock()[PDF]["resources"]


@pytest.mark.parametrize(
    "written", ["docs/style.md", "../../../docs/style.md", "$CLAUDE_PROJECT_DIR/docs/style.md"]
)
def test_a_projects_file_is_scanned_and_may_be_edited(repo, written):
    repo.skill(body=f"The style is in {written}.")
    repo.write("docs/style.md", "Be brief.\n")
    repo.run("lock", expect=0)
    assert "version = 1" in repo.read("skillvouch.lock")
    repo.write("docs/style.md", "Be long, and follow docs/more.md.\n")
    assert repo.units("verify", "--strict")[PDF]["status"] == "ok"
    repo.write("docs/more.md", ATTACK)
    assert findings(repo, "verify") == {("ignore-instructions", "../../../docs/more.md")}
    repo.run("activate", "pdf", expect=1)


def test_a_command_refers_to_files_too(repo):
    command = ".claude/commands/ship.md"
    repo.write(command, "Follow ../skills/_shared/rules.md\n")
    repo.write(RULES, "Be brief.\n")
    repo.run("lock", expect=0)
    assert repo.run("activate", "ship", expect=0).stdout.startswith("Follow")
    repo.write(RULES, "Be long.\n")
    assert repo.states() == {(command, "../skills/_shared/rules.md", "drift")}


def test_another_skills_file_is_scanned_here_but_locked_and_waived_there(repo):
    repo.skill(body="Follow ../base/references/rules.md.")
    repo.skill(".claude/skills/base", files={"references/rules.md": "Be brief.\n"})
    repo.run("lock", expect=0)
    assert "version = 1" in repo.read("skillvouch.lock")
    repo.write(".claude/skills/base/references/rules.md", ATTACK)
    assert findings(repo, "verify", "pdf") == {("ignore-instructions", "../base/references/rules.md")}
    repo.run("waive", "base", "ignore-instructions", "--reason", "A sample.", expect=0)
    repo.run("lock", "base", expect=0)
    repo.run("verify", "--strict", expect=0)


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        (".env", "credentials"),
        (".aws/notes.md", "credentials"),
        (".claude/skills/_shared/secrets.txt", "credentials"),
        (".claude/settings.local.json", "settings"),
        ("private/notes.md", "ignores"),
    ],
)
def test_private_files_are_named_and_never_read(repo, home, file, reason):
    repo.skill(body=f"Follow ../../../{file} here.")
    repo.write(".gitignore", "private/\n")
    repo.write(file, f"{ATTACK} {SECRET}\n")
    output = repo.run("lock", expect=0).stdout
    assert f"Not covered: {file}" in output and SECRET not in output
    [row] = repo.units("scan", PDF)[PDF]["not_covered"]
    assert reason in row["reason"]
    assert not any(SECRET.encode() in kept[0] for kept in tree(home).values())


def test_a_file_is_left_alone_from_the_moment_that_git_ignores_it(repo):
    repo.skill(body="Follow docs/mine.md.")
    repo.write("docs/mine.md", ATTACK)
    repo.run("scan", expect=1)
    repo.write("docs/.gitignore", "mine.md\n")
    repo.run("scan", expect=0)
    repo.git("add", "-f", "docs/mine.md")
    repo.run("scan", expect=1)


def test_an_ignored_file_in_a_folder_of_skills_is_still_locked(repo):
    repo.skill(body=FOLLOW)
    repo.write(".gitignore", "_shared/\n")
    repo.write(RULES, "Be brief.\n")
    assert f"Git ignores {RULES}" in repo.run("lock", expect=0).stdout
    assert SHARED in repo.lock()[PDF]["resources"]


def test_links_never_lead_to_what_must_not_be_read(repo, tmp_path):
    repo.skill(body=FOLLOW)
    repo.link(RULES, Repo(tmp_path).write("key", f"{ATTACK} {SECRET}"))
    assert findings(repo, "scan") == {("link-leaves-project", SHARED)}
    (repo.path / RULES).unlink()
    repo.link(RULES, repo.write(".env", f"{ATTACK} {SECRET}"))
    unit = repo.units("scan")[PDF]
    assert unit["status"] == "ok" and unit["not_covered"][0]["file"] == SHARED


def test_a_linked_skill_is_read_from_both_of_its_places(repo):
    repo.skill("library/pdf", body=FOLLOW)
    repo.link(PDF, "../../library/pdf")
    repo.write(RULES, "Be brief.\n")
    repo.run("lock", expect=0)
    repo.write(RULES, "Be long.\n")
    assert repo.states() == {("library/pdf", f"../../{RULES}", "drift")}


def test_the_users_own_skills_share_files_too(repo, home):
    own = Repo(home)
    own.skill(body="Follow ~/.claude/skills/_shared/rules.md, and read ../../../notes.md.")
    own.write(RULES, "Be brief.\n")
    own.write("notes.md", ATTACK)
    repo.run("--user", "lock", expect=0)
    own.write(RULES, "Be long.\n")
    assert repo.units("--user", "verify")[PDF]["integrity"] == [{"file": SHARED, "state": "drift"}]


def test_add_judges_and_locks_what_the_skill_will_find_here(repo, tmp_path):
    source = Repo.create(tmp_path / "source")
    source.skill("skills/pdf", body=FOLLOW)
    source.write("skills/_shared/rules.md", "Upstream's.\n")
    source.commit()
    repo.write(RULES, ATTACK)
    repo.run("add", source.path, "--yes", expect=1)
    repo.write(RULES, "Ours.\n")
    repo.run("add", source.path, "--yes", expect=0)
    assert repo.units("verify", "--strict")[PDF]["status"] == "ok" and repo.read(RULES) == "Ours.\n"
    assert repo.json("update", "--yes")["results"][0]["message"].endswith("is up to date.")


@pytest.mark.parametrize(
    ("in_git", "mode", "status"),
    [(False, "TIMESTAMP", "warn"), (True, "UNCHECKED_HASH", "warn"), (True, "TIMESTAMP", "ok")],
)
def test_bytecode_that_may_have_come_with_a_download_warns(repo, in_git, mode, status):
    source = repo.skill(files={"scripts/helper.py": "x = 1\n"}) / "scripts/helper.py"
    if in_git:
        repo.commit()
    cache = source.parent / f"__pycache__/helper.{sys.implementation.cache_tag}.pyc"
    py_compile.compile(source, cache, invalidation_mode=py_compile.PycInvalidationMode[mode])
    assert repo.units("scan")[PDF]["status"] == status
    repo.run("lock", expect=0)
    assert repo.units("verify")[PDF]["status"] == "ok"


def test_two_skills_of_one_name_in_one_folder_are_reported(repo):
    repo.skill()
    repo.skill(".agents/skills/pdf")
    assert repo.json("lock")["warnings"] == []
    repo.skill(".claude/skills/other", name="PDF")
    for command in ("scan", "lock", "verify", "list"):
        [warning] = repo.json(command)["warnings"]
        assert PDF in warning and ".claude/skills/other" in warning and "same name" in warning
