import hashlib
import json
import shutil
from pathlib import Path

import pytest

from signing import Key, violations, write_policy
from skillvouch.base import policy_files, userdirs
from skillvouch.pipeline.project import open_project, user_config_path
from support import ATTACK, PDF, ROLEPLAY, Repo

MAIL = ".claude/skills/mail"


@pytest.fixture(params=["project", "user", "system", "variable"])
def set_policy(request, repo, tmp_path, monkeypatch):
    """Writes the body of a `[policy]`, in each of the four places in turn."""
    outer = tmp_path / "outer/policy.toml"
    path = {"project": repo.path / "skillvouch.toml", "user": user_config_path()}.get(request.param, outer)

    def write(text, *approvers):
        write_policy(path, *approvers, more=text)
        if request.param == "system":
            monkeypatch.setattr(policy_files, "SYSTEM_FILE", str(outer))
        elif request.param == "variable":
            monkeypatch.setenv("SKILLVOUCH_POLICY", str(outer))

    return write


@pytest.fixture
def added(locked, tmp_path):
    """`mail` is added from a repository, with a skill nested in it, and committed."""
    upstream = Repo.create(tmp_path / "upstream")
    upstream.skill("mail")
    upstream.skill("mail/inner")
    upstream.commit()
    locked.run("add", upstream.path.as_uri(), "--yes", expect=0)
    locked.commit()
    return locked


def digest(repo, path):
    """As `sha256sum FILES | sha256sum` gives it."""
    names = sorted(repo.lock()[path]["resources"])
    sums = (hashlib.sha256((repo.path / path / name).read_bytes()).hexdigest() for name in names)
    listing = "".join(f"{each}  {name}\n" for each, name in zip(sums, names, strict=True))
    return "sha256:" + hashlib.sha256(listing.encode()).hexdigest()


def test_a_denied_digest_is_refused_under_any_name_and_can_be_removed(locked, set_policy):
    set_policy(f'deny = ["{digest(locked, PDF).upper()}"]')
    assert violations(locked, expect=1) == {(PDF, "denied")}
    assert "denies sha256:" in locked.run("activate", "pdf", expect=1).stderr
    locked.git("mv", PDF, MAIL)
    locked.run("lock", "--prune", expect=1)
    assert locked.lock() == {}


def test_a_denied_file_is_refused_in_any_unit(locked):
    file = locked.lock()[PDF]["resources"]["scripts/fill.py"]
    write_policy(locked.path / "skillvouch.toml", more=f'deny = ["{file}"]')
    assert violations(locked, expect=1) == {(PDF, "denied")}


def test_approvers_count_in_every_place(locked, set_policy, tmp_path):
    alice = Key(tmp_path, "alice")
    set_policy("", alice)
    assert violations(locked, expect=1) == {(PDF, "unsigned")}
    locked.run("lock", "--sign", alice, expect=0)
    assert violations(locked, expect=0) == set()


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('sources = ["https://git.example.invalid/*"]', "source"),
        ("sources = []", "source"),
        ('deny = ["/*/upstream"]', "denied"),
        ('deny = ["/*/upstream/mail"]', "denied"),
    ],
)
def test_an_origin_that_is_not_allowed_refuses_what_came_from_it(added, text, kind):
    write_policy(added.path / "skillvouch.toml", more=text)
    assert violations(added, expect=1) == {(MAIL, kind), (f"{MAIL}/inner", kind)}
    added.run("lock", expect=1)


def test_nothing_is_added_or_updated_against_the_policy(added, tmp_path):
    upstream = Repo(tmp_path / "upstream")
    upstream.skill("mail", "Sort the mail.")
    upstream.skill("notes")
    upstream.commit()
    notes = hashlib.sha256((upstream.path / "notes/SKILL.md").read_bytes()).hexdigest()
    add = ("add", upstream.path.as_uri(), "--skill", "notes")
    before = added.read("skillvouch.lock")
    for text, command in (
        ("sources = []", add),
        ("sources = []", ("update",)),
        ('deny = ["/*/upstream/notes"]', add),
        ('deny = ["/*/upstream/mail"]', ("update",)),
        (f'deny = ["sha256:{notes}"]', add),
    ):
        write_policy(added.path / "skillvouch.toml", more=text)
        done = added.run(*command, "--yes")
        assert done.returncode and "policy" in done.stdout + done.stderr
        assert added.read("skillvouch.lock") == before


def test_a_restore_fetches_from_no_forbidden_origin(added):
    shutil.rmtree(added.path / ".git")
    shutil.rmtree(added.path / MAIL)
    shutil.rmtree(Path(userdirs.data_dir(), "store"))
    write_policy(added.path / "skillvouch.toml", more="sources = []")
    assert "policy" in added.run("verify", "--fix", "--fetch", expect=1).stdout
    assert not (added.path / MAIL).exists()


def test_no_policy_loosens_another(added):
    write_policy(added.path / "skillvouch.toml", more='sources = ["*"]')
    assert violations(added, expect=0) == set()
    write_policy(user_config_path(), more='sources = ["https://git.example.invalid/*"]')
    assert (MAIL, "source") in violations(added, expect=1)


def test_an_imported_origin_is_held_to_the_policy(repo):
    repo.skill(MAIL)
    row = {"source": "stranger/skills", "sourceType": "github"}
    repo.write("skills-lock.json", json.dumps({"version": 1, "skills": {"mail": row}}))
    write_policy(repo.path / "skillvouch.toml", more='sources = ["https://git.example.invalid/*"]')
    assert repo.units("lock", expect=1)[MAIL]["reasons"] == ["policy"]


@pytest.mark.parametrize(("text", "fails"), [('sources = ["*"]', True), ("", False)])
@pytest.mark.parametrize("moved_to", [MAIL, ".claude/skills/post"])
def test_a_dropped_origin_fails_against_the_base_under_sources(added, text, fails, moved_to):
    write_policy(added.path / "skillvouch.toml", more=text)
    added.commit()
    (added.path / "skillvouch.lock").unlink()
    (added.path / MAIL).rename(added.path / moved_to)
    added.run("lock", expect=0)
    assert violations(added, expect=0) == set()
    assert ((moved_to, "source") in violations(added, "--base", "main", expect=int(fails))) == fails


def test_neither_a_config_nor_a_waiver_lowers_a_fixed_rule(repo, monkeypatch, tmp_path):
    repo.skill(PDF, ATTACK)
    repo.skill(MAIL, ROLEPLAY)
    repo.run("waive", "pdf", "ignore-instructions", "--reason", "A sample.", expect=0)
    repo.write("skillvouch.toml", repo.read("skillvouch.toml") + '\n[rules]\nunrestricted-roleplay = "off"\n')
    monkeypatch.setenv("SKILLVOUCH_POLICY", str(tmp_path / "policy.toml"))
    for floor, status in (("warn", "warn"), ("block", "refused")):
        rules = f'rules = {{ ignore-instructions = "{floor}", unrestricted-roleplay = "{floor}" }}'
        write_policy(tmp_path / "policy.toml", more=rules)
        assert {unit["status"] for unit in repo.units("scan").values()} == {status}


def test_a_floor_of_warn_lowers_no_block(repo):
    repo.skill(PDF, ATTACK)
    write_policy(user_config_path(), more='rules = { ignore-instructions = "warn" }')
    repo.run("scan", expect=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "SKILLVOUCH_POLICY must name"),
        ("", "policy is missing"),
        ("[policy", "not valid TOML"),
        ("[policy]\n[rules]", "rules is an unknown key"),
        ("[policy]\naprovers = 'x'", "did you mean `approvers`"),
        ("[policy]\napprovers = 'absent'", "absent cannot be read"),
        ("[policy]\napprovers = ''", "must name a file"),
        ("[policy]\napprovers = 'policy.toml'", "line 1 holds no public key"),
        ("[policy]\nrevoked = 'policy.toml'", "line 1 is not a public key"),
        ("[policy]\nsources = 'https://a.invalid/*'", "must be a list"),
        ("[policy]\nsources = ['https://a.invalid/../*']", "neither a URL nor a glob"),
        ("[policy]\ndeny = ['sha256:abc']", "64 hex digits"),
        (f"[policy]\ndeny = ['{'a' * 64}']", "64 hex digits"),
        ("[policy]\nsigned_sources = ['https://a.invalid/*']", "needs `publishers`"),
        ("[policy.rules]\nignore-instructions = 'off'", "must be one of: warn, block"),
        ("[policy.rules]\nignore-instruction = 'warn'", "policy.toml, [policy.rules]: there is no rule"),
    ],
)
def test_a_missing_or_broken_policy_is_an_error(locked, tmp_path, text, cause):
    if text is not None:
        (tmp_path / "policy.toml").write_text(text)
    done = locked.run("verify", env={"SKILLVOUCH_POLICY": str(tmp_path / "policy.toml")}, expect=2)
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{key}", "lacks a name"),
        ('a valid-before="soon" {key}', "YYYYMMDD"),
        ('a valid-before="20200101",valid-before="29990101" {key}', "twice"),
        ("a namespaces=git,skillvouch {key}", "an option other than"),
        ("a no-touch {key}", "an option other than"),
    ],
)
def test_a_line_of_approvers_that_is_not_understood_is_an_error(repo, tmp_path, line, cause):
    write_policy(repo.path / "skillvouch.toml", alice := Key(tmp_path, "alice"))
    repo.write("approvers", line.format(key=alice.public))
    assert cause in repo.run("list", expect=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_approvers_saved_on_windows_read_the_same(repo, tmp_path, encoding):
    write_policy(repo.path / "skillvouch.toml", alice := Key(tmp_path, "alice"))
    clean = open_project(repo.path).config
    repo.write("approvers", f"# Approvers\n\n{alice.line()}".replace("\n", "\r\n").encode(encoding))
    assert open_project(repo.path).config == clean


def test_doctor_lists_each_policy_with_the_approvers_that_count_today(repo, tmp_path):
    alice, bob = Key(tmp_path, "alice"), Key(tmp_path, "bob")
    write_policy(repo.path / "skillvouch.toml", alice, bob, more="sources = []")
    write_policy(outer := tmp_path / "outer/policy.toml", more='revoked = "revoked"')
    (outer.parent / "revoked").write_text(bob.public)
    env = {"SKILLVOUCH_POLICY": str(outer)}
    listed = [(each["file"], each["approvers"]) for each in repo.json("doctor", env=env)["policies"]]
    assert listed == [(str(outer), None), ("skillvouch.toml", [alice.name])]
    assert f"  approvers: {alice.name}\n  sources: none\n" in repo.run("doctor", env=env).stdout
    outer.unlink()
    assert "The policies cannot be read" in repo.run("doctor", env=env).stdout
