import hashlib
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.base.errors import LockError
from skillvouch.base.paths import posix_name
from skillvouch.config import NamedFile
from skillvouch.config.signers import allowed_signers
from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.lockfile import is_safe_name, parse_lock
from skillvouch.lock.signatures import signed_by
from skillvouch.lock.writer import render_lock
from support import ATTACK, PDF, ROOT, Repo, tree

DIGEST = "sha256:" + "0" * 64
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=10)
NAMES = TEXT.map(posix_name).filter(lambda name: is_safe_name(name) and ".git" not in name.lower())


def test_the_lock_holds_raw_hashes_exec_bits_and_the_revision(locked):
    entry = locked.lock()[PDF]
    files = tree(locked.path / PDF)
    assert entry["resources"] == {
        name: f"sha256:{hashlib.sha256(files[name][0]).hexdigest()}" for name in files
    }
    assert entry["executable"] == ["scripts/fill.py"]
    assert entry["revision"] == locked.git("rev-parse", "HEAD~1")


def test_locking_again_changes_no_byte_but_a_revision_that_was_absent_or_is_gone(repo):
    repo.skill()
    repo.run("lock", expect=0)
    assert "revision" not in repo.lock()[PDF]
    commit = repo.commit()
    repo.run("lock", expect=0)
    assert repo.lock()[PDF]["revision"] == commit
    before = repo.read("skillvouch.lock")
    repo.commit()
    repo.run("lock", expect=0)
    assert repo.read("skillvouch.lock") == before
    repo.write("skillvouch.lock", before.replace(commit, "1" * 40))
    repo.run("lock", expect=0)
    assert repo.read("skillvouch.lock") == before


def test_the_revision_holds_the_locked_bytes_even_when_head_does_not(locked):
    first = locked.lock()[PDF]["revision"]
    locked.write(f"{PDF}/references/forms.md", "Newer.")
    locked.run("lock", expect=0)
    assert "revision" not in locked.lock()[PDF]
    locked.commit()
    locked.git("checkout", first, "--", PDF)
    locked.run("lock", expect=0)
    assert locked.lock()[PDF]["revision"] == first


def test_a_refused_unit_keeps_its_old_entry_and_the_rest_are_locked(locked):
    before = locked.lock()[PDF]
    locked.skill(body=ATTACK)
    locked.skill("skills/new")
    locked.run("lock", expect=1)
    assert locked.lock()[PDF] == before and "skills/new" in locked.lock()


def test_only_prune_drops_an_entry(locked):
    locked.git("rm", "-rq", PDF)
    assert "--prune" in locked.run("lock", expect=0).stdout
    assert PDF in locked.lock()
    locked.run("lock", "--prune", expect=0)
    assert locked.lock() == {}


def test_a_personal_skill_stays_in_the_users_lock(locked):
    mine = ".claude/skills/mine"
    locked.skill(mine)
    locked.write(".gitignore", mine)
    assert "lock --local" in locked.run("lock", expect=0).stdout
    locked.run("lock", "--local", "mine", expect=0)
    locked.skill(mine, body="Edited.")
    locked.run("activate", "mine", expect=1)
    locked.run("lock", expect=0)
    locked.run("verify", "--strict", expect=0)
    assert list(locked.lock()) == [PDF]
    locked.run("lock", "--shared", "mine", expect=0)
    assert mine in locked.lock()


def test_lock_warns_when_git_would_store_other_bytes(repo):
    repo.skill(files={"notes.md": "a\r\nb\r\n"})
    assert repo.json("lock")["warnings"] == []
    repo.git("config", "core.autocrlf", "true")
    assert f"{PDF}/** -text" in repo.json("lock")["warnings"][0]
    repo.write(".gitattributes", f"{PDF}/** -text\n")
    assert repo.json("lock")["warnings"] == []


@pytest.mark.parametrize(
    ("submodule", "line"),
    [("vendor", "pdf/** -text"), ("vendor/pdf", "* -text"), ("vendor/pdf/docs", "* -text")],
)
def test_the_line_endings_hint_names_the_attributes_of_the_submodule(repo, tmp_path, submodule, line):
    library = Repo.create(tmp_path / "library")
    library.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path.as_uri(), submodule)
    repo.skill("vendor/pdf", files={"docs/a.md": "a\n"})
    repo.run("lock", expect=0)
    repo.write("vendor/pdf/docs/a.md", "a\r\n")
    assert f"Add to {submodule}/.gitattributes: {line}" in repo.run("verify", "--integrity", expect=1).stdout
    repo.write(f"{submodule}/.gitattributes", line)
    file = os.path.relpath("vendor/pdf/docs/a.md", submodule)
    assert Repo(repo.path / submodule).git("check-attr", "text", file).endswith("unset")


def test_changes_to_different_skills_merge(locked):
    locked.skill("skills/other")
    locked.run("lock", expect=0)
    locked.commit()
    for branch, path in (("one", PDF), ("two", "skills/other")):
        locked.git("checkout", "-qb", branch, "main")
        locked.skill(path, body=f"Changed on {branch}.")
        locked.run("lock", path, expect=0)
        locked.commit()
    locked.git("merge", "-q", "one", "-m", "Merge")
    locked.run("verify", "--strict", expect=0)


def test_concurrent_runs_lose_no_entry(repo):
    paths = [f"skills/s{number}" for number in range(6)]
    for path in paths:
        repo.skill(path)
    runs = [
        subprocess.Popen([sys.executable, "-m", "skillvouch", "lock", path], cwd=repo.path) for path in paths
    ]
    assert [run.wait() for run in runs] == [0] * len(paths)
    assert list(repo.lock()) == paths


def test_comments_survive_a_rewrite(locked):
    text = locked.read("skillvouch.lock").replace("[skills", "# Reviewed.\n[skills", 1)
    locked.write("skillvouch.lock", "# Top.\n" + text)
    locked.skill("skills/new", files={"a#b.md": "x"})
    locked.run("lock", expect=0)
    assert locked.read("skillvouch.lock").startswith("# Top.\n" + text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lock_saved_on_windows_reads_the_same(locked, encoding):
    locked.write("skillvouch.lock", locked.read("skillvouch.lock").replace("\n", "\r\n").encode(encoding))
    locked.run("verify", "--strict", expect=0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<<<<<<< HEAD\nversion = 1\n=======\n>>>>>>> b\n", "conflict"),
        ("version = 99\n", "newer"),
        ("", "version"),
    ],
)
def test_a_broken_lock_is_an_error_and_is_never_overwritten(locked, text, cause):
    locked.write("skillvouch.lock", text)
    for command in (["lock"], ["verify", "--strict"], ["activate", "pdf"]):
        done = locked.run(*command, expect=2)
        assert cause in done.stderr and not done.stdout
    assert locked.read("skillvouch.lock") == text


@pytest.mark.parametrize(
    ("unit", "fields"),
    [
        ("../outside", {}),
        ("/absolute", {}),
        (".git/hooks", {}),
        ("a", {"resources": {"../x": DIGEST}}),
        ("a", {"resources": {"/x": DIGEST}}),
        ("a", {"resources": {".GIT/config": DIGEST}}),
        ("a", {"resources": {"x": "sha256:../../y"}}),
        ("a", {"resources": {"x": DIGEST, "X": DIGEST}}),
        ("a", {"resources": {"é": DIGEST, "e\u0301": DIGEST}}),
        ("a", {"resources": {"no-skill-file.md": DIGEST}}),
        ("a", {"revision": "--output=x"}),
        ("a", {"links": {"../x": "y"}}),
        ("a", {"origin": Origin("https://git.invalid/a", path="../..")}),
        ("src/main.py", {"kind": "command", "resources": {"main.py": DIGEST}}),
        ("commands/a.md", {"kind": "command", "resources": {"a.md": DIGEST, "b.sh": DIGEST}}),
    ],
)
def test_a_hostile_entry_is_rejected(unit, fields):
    entry = Entry("skill", {"SKILL.md": DIGEST})._replace(**fields)
    with pytest.raises(LockError):
        parse_lock(render_lock({unit: entry}).encode(), "skillvouch.lock")


def rendered(lock):
    """Less the comment on an edited skill: the fixtures' origin digest is not that of their files."""
    return b"".join(line for line in render_lock(lock).encode().splitlines(True) if not line.startswith(b"#"))


def test_a_version_1_lock_with_every_field_opens_whole():
    data = (ROOT / "fixtures/formats/version-1.lock").read_bytes()
    assert rendered(parse_lock(data, "skillvouch.lock")) == data


def test_a_version_2_lock_opens_whole_and_is_version_1_without_its_shared_files():
    old, new = ((ROOT / f"fixtures/formats/version-{number}.lock").read_bytes() for number in (1, 2))
    lock = parse_lock(new, "skillvouch.lock")
    assert rendered(lock) == new
    assert rendered({unit: entry.without_shared() for unit, entry in lock.items()}) == old


def test_a_version_2_lock_with_every_field_opens_whole_and_its_signatures_hold():
    data, keys = (
        (ROOT / f"fixtures/formats/version-2-signed.{end}").read_bytes() for end in ("lock", "approvers")
    )
    lock = parse_lock(data, "skillvouch.lock")
    assert render_lock(lock).encode() == data
    used = {field for entry in lock.values() for field, value in entry._asdict().items() if value}
    assert used == {*Entry._fields} - {"signed_as"}
    names = {signer.key: signer.principal for signer in allowed_signers(NamedFile("approvers", keys))}
    signers = {(path, names[key]) for path, entry in lock.items() for key in signed_by(path, entry).values()}
    assert signers == {
        ("skills/pdf", "alice@example.invalid"),
        ("skills/pdf", "bob@example.invalid"),
        (".claude/settings.json", "bob@example.invalid"),
    }


@given(st.dictionaries(NAMES, st.tuples(NAMES, TEXT), max_size=3))
def test_what_is_written_is_read_back(units):
    lock = {
        unit: Entry(
            "plugin", {name: DIGEST}, (name,), {name: text}, {name: text}, "a" * 40, Origin(f"x{text}")
        )
        for unit, (name, text) in units.items()
    }
    text = render_lock(lock)
    assert parse_lock(text.encode(), "skillvouch.lock") == lock
    assert render_lock(lock, text) == text


@given(
    st.integers(0, 900), st.integers(0, 30), st.binary(max_size=4) | st.sampled_from([b"[]", b"{}", b"1\n"])
)
def test_a_damaged_lock_is_read_or_is_a_lock_error(start, length, patch):
    data = (ROOT / "fixtures/formats/version-1.lock").read_bytes()
    try:
        lock = parse_lock(data[:start] + patch + data[start + length :], "skillvouch.lock")
    except LockError as error:
        assert error.remedy
    else:
        assert all(is_safe_name(name) for entry in lock.values() for name in entry.resources)


def test_a_root_skill_covers_its_core_only_but_is_scanned_whole(repo):
    repo.skill(".", files={"scripts/a.py": "", "assets/b.txt": "", "README.md": "Hello.", "lib/c.py": ""})
    repo.write("skillvouch.toml", '[units."."]\ninclude = ["lib"]\n')
    repo.run("lock", expect=0)
    assert set(repo.lock()["."]["resources"]) == {"SKILL.md", "scripts/a.py", "assets/b.txt", "lib/c.py"}
    repo.write("README.md", ATTACK)
    repo.run("verify", "--fix", "--strict", expect=0)
    assert repo.read("README.md") == ATTACK
    repo.run("scan", expect=1)


def test_a_root_plugin_covers_its_settings_and_the_scripts_they_run(tmp_path):
    plugin = Repo(tmp_path / "plugin")
    plugin.write(".claude-plugin/plugin.json", '{"name": "tools"}')
    plugin.write("hooks/hooks.json", '{"command": "node \\"${CLAUDE_PLUGIN_ROOT}/dist/run.js\\""}')
    for name in ("dist/run.js", "dist/helper.js", "README.md"):
        plugin.write(name, "")
    plugin.skill("skills/a")
    plugin.run("lock", expect=0)
    covered = {".claude-plugin/plugin.json", "hooks/hooks.json", "dist/run.js", "dist/helper.js"}
    assert set(plugin.lock()["."]["resources"]) == covered


def test_lock_follows_a_folder_that_becomes_a_skill_and_stops_being_one(locked):
    for change in (
        lambda: locked.skill(f"{PDF}/references"),
        (locked.path / PDF / "references/SKILL.md").unlink,
    ):
        change()
        locked.run("lock", "--prune", expect=0)
        locked.run("verify", "--strict", expect=0)


def test_a_moved_skill_keeps_its_name(locked):
    (locked.path / ".claude").rename(locked.path / ".agents")
    locked.run("lock", expect=0)
    locked.run("activate", "pdf", expect=0)
