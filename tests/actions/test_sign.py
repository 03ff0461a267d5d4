import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest

import skillvouch
from signing import Key, keygen, user_policy, violations, write_policy
from support import PDF, Repo
from terminal import in_terminal

MAIL = ".claude/skills/mail"
UNSIGNED = {(PDF, "unsigned")}


@pytest.fixture
def alice(tmp_path):
    return Key(tmp_path, "alice")


@pytest.fixture
def bob(tmp_path):
    return Key(tmp_path, "bob")


@pytest.fixture
def signed(locked, alice):
    """Alice is the approver on `main`, and has signed. A branch is checked out."""
    write_policy(locked.path / "skillvouch.toml", alice)
    locked.run("lock", "--sign", alice, expect=0)
    locked.commit()
    locked.git("checkout", "-qb", "change")
    return locked


@pytest.fixture
def upstream(tmp_path):
    upstream = Repo.create(tmp_path / "upstream")
    upstream.skill("mail")
    upstream.commit()
    return upstream


def relock(repo, *options):
    repo.skill(PDF, "Fill in PDF forms, and something new.")
    done = repo.run("lock", *options, expect=0)
    repo.commit()
    return done


def edit(repo, name, old, new):
    assert old in repo.read(name)
    repo.write(name, repo.read(name).replace(old, new))


def test_a_change_with_a_relock_fails_until_the_approver_signs(signed, alice):
    assert "until an approver runs" in relock(signed).stdout
    assert violations(signed, "--base", "main", expect=1) == UNSIGNED
    with pytest.raises(skillvouch.Refused, match="signature"):
        skillvouch.discover(signed.path).activate("pdf")
    assert signed.json("lock", "--sign", alice, expect=0)["signed"] == [PDF]
    assert signed.units("verify", "--strict", "--base", "main", expect=0)[PDF]["approved_by"] == alice.name
    assert signed.units("list")[PDF]["approved_by"] == alice.name


@pytest.mark.parametrize("how", ["lists itself", "drops the policy"])
def test_a_change_cannot_choose_its_own_approvers(signed, alice, bob, how):
    write_policy(signed.path / "skillvouch.toml", *([alice, bob] if how == "lists itself" else []))
    relock(signed, "--sign", bob)
    assert violations(signed, expect=0) == set()
    assert violations(signed, "--base", "main", expect=1) == UNSIGNED


def test_a_signature_moved_to_another_unit_fails(signed):
    signed.git("mv", PDF, MAIL)
    edit(signed, "skillvouch.lock", PDF, MAIL)
    assert signed.states() == set()
    assert violations(signed, expect=1) == {(MAIL, "unsigned")}


@pytest.mark.parametrize("field", ["url", "commit", "path"])
def test_a_signature_moved_to_another_origin_fails(signed, alice, upstream, field):
    signed.run("add", upstream.path.as_uri(), "--yes", "--sign", alice, expect=0)
    assert violations(signed, expect=0) == set()
    old = signed.lock()[MAIL]["origin"][field]
    edit(signed, "skillvouch.lock", f'{field} = "{old}"', f'{field} = "{"0" * 40}"')
    assert violations(signed, expect=1) == {(MAIL, "unsigned")}


def test_a_changed_mode_or_link_needs_a_new_signature(signed, alice):
    for change in (
        lambda: (signed.path / PDF / "references/forms.md").chmod(0o755),
        lambda: signed.link(f"{PDF}/forms.md", "references/forms.md"),
        lambda: signed.link(".agents/skills", "../.claude/skills"),
    ):
        change()
        signed.run("lock", expect=0)
        assert violations(signed) == UNSIGNED
        signed.run("lock", "--sign", alice, expect=0)
        assert violations(signed, expect=0) == set()


def test_a_runtime_path_needs_a_signature(signed, alice):
    signed.write("skillvouch.toml", signed.read("skillvouch.toml") + f'[units."{PDF}"]\nruntime = ["new"]\n')
    signed.write(f"{PDF}/new/run.sh", "echo new\n")
    assert violations(signed) == UNSIGNED
    edit(signed, "skillvouch.lock", "signatures = [", 'runtime = ["new", "slipped-in"]\nsignatures = [')
    assert violations(signed) == UNSIGNED
    assert "new runtime paths" in in_terminal(signed, "lock", "--sign", alice.path, keys="y\n")[1]
    assert violations(signed, expect=0) == set()
    assert signed.lock()[PDF]["runtime"] == ["new"]


def test_locking_and_signing_again_change_nothing(signed, alice):
    before = signed.read("skillvouch.lock")
    signed.run("lock", expect=0)
    assert signed.json("lock", "--sign", alice, expect=0)["signed"] == []
    assert signed.read("skillvouch.lock") == before


def test_each_policy_needs_a_signature_from_its_own_list(signed, bob):
    user_policy(bob)
    assert violations(signed) == UNSIGNED
    assert signed.units("list")[PDF]["approved_by"] is None
    signed.run("lock", "--sign", bob, expect=0)
    assert len(signed.lock()[PDF]["signatures"]) == 2
    assert signed.units("verify", "--strict", expect=0)[PDF]["approved_by"] == bob.name


def test_a_key_that_is_not_listed_is_told_so(signed, bob):
    assert "Your key is not" in relock(signed, "--sign", bob).stdout


@pytest.mark.parametrize("form", ["text", "key: {}", "sha1: {}", "sha256: {}"])
def test_a_key_that_any_policy_revokes_stops_counting_at_once(signed, alice, bob, tmp_path, form):
    listing = tmp_path / "revoked"
    for key, expected in ((bob, set()), (alice, UNSIGNED)):
        if form == "text":
            listing.write_text(f"# Lost laptops\n{key.public}")
        else:
            keygen("-k", "-f", listing, "-", input=form.format(key.public).encode())
        user_policy(more=f"revoked = {json.dumps(str(listing))}")
        assert violations(signed) == expected


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ('namespaces="git,skill*"', True),
        ('namespaces="git"', False),
        ('namespaces="*,!skillvouch"', False),
        ('valid-after="20200101",VALID-BEFORE="299912312359Z"', True),
        ('valid-before="20200101"', False),
        ('valid-after="29990101"', False),
    ],
)
def test_a_signers_options_mean_what_they_mean_to_openssh(signed, alice, options, counts):
    signed.write("approvers", alice.line(options))
    assert violations(signed) == (set() if counts else UNSIGNED)
    assert openssh_accepts(signed, alice) == counts


def openssh_accepts(repo, key):
    """Check the lock as docs/approvals.md describes its signatures, without skillvouch."""
    entry = repo.lock()[PDF]
    empty = {"executable": [], "absent": [], "runtime": [], "links": {}, "via": {}, "origin": {}}
    fields = {name: entry.get(name, default) for name, default in empty.items()}
    fields |= {"path": PDF, "kind": "skill", "resources": entry["resources"]}
    body = "\n".join(textwrap.wrap(entry["signatures"][0], 70))
    file = repo.write(
        "../message.sig", f"-----BEGIN SSH SIGNATURE-----\n{body}\n-----END SSH SIGNATURE-----\n"
    )
    command = [
        "ssh-keygen",
        "-Y",
        "verify",
        "-f",
        "approvers",
        "-I",
        key.name,
        "-n",
        "skillvouch",
        "-s",
        file,
    ]
    message = json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()
    return subprocess.run(command, input=message, cwd=repo.path, capture_output=True).returncode == 0


def test_signatures_on_different_units_merge_without_a_conflict(locked, alice, bob):
    locked.skill(MAIL)
    write_policy(locked.path / "skillvouch.toml", alice, bob)
    locked.run("lock", expect=0)
    locked.commit()
    locked.run("lock", expect=0)
    start = locked.commit()
    for branch, unit, key in (("one", MAIL, alice), ("two", PDF, bob)):
        locked.git("checkout", "-qb", branch, start)
        locked.run("lock", unit, "--sign", key, expect=0)
        locked.commit()
    locked.git("merge", "-m", "Merge", "one")
    assert violations(locked, expect=0) == set()


def test_the_terminal_shows_the_change_since_the_last_signature_and_asks(signed, alice):
    relock(signed)
    before = signed.read("skillvouch.lock")
    code, screen = in_terminal(signed, "lock", "--sign", alice.path, keys="n\n", PAGER="cat")
    assert (code, signed.read("skillvouch.lock")) == (1, before)
    assert "Changed since you signed" in screen and "+Fill in PDF forms, and something new." in screen
    assert in_terminal(signed, "lock", "--sign", alice.path, keys="y\n", PAGER="cat")[0] == 0
    assert violations(signed, expect=0) == set()


def test_a_signature_by_a_key_that_the_change_listed_hides_nothing(signed, alice, bob, tmp_path):
    write_policy(signed.path / "skillvouch.toml", alice, bob)
    relock(signed, "--sign", bob)
    _, screen = in_terminal(signed, "lock", "--sign", Key(tmp_path, "carol").path, keys="n\n", PAGER="cat")
    assert f"Changed since {alice.name} signed" in screen and "something new" in screen


def test_update_signs_what_it_installs(signed, alice, upstream):
    assert "until an approver runs" in signed.run("add", upstream.path.as_uri(), "--yes", expect=0).stdout
    assert "until an approver runs" in signed.run("update", "--sign", alice, expect=0).stdout
    upstream.skill("mail", "Sort the mail.")
    upstream.commit()
    signed.run("update", "--dry-run", "--sign", alice)
    assert violations(signed) == {(MAIL, "unsigned")}
    assert "It is signed." in signed.run("update", "--yes", "--sign", alice, expect=0).stdout
    assert violations(signed, expect=0) == set()


@pytest.mark.parametrize("key", ["missing", "skillvouch.toml", "git"])
def test_a_key_that_cannot_sign_changes_nothing(signed, upstream, key):
    signed.skill(PDF, "Changed.")
    before = signed.read("skillvouch.lock")
    for command in (["lock"], ["add", upstream.path.as_uri(), "--yes"]):
        assert "key" in signed.run(*command, "--sign", key, expect=2).stderr
    assert signed.read("skillvouch.lock") == before


def test_git_names_a_key_file(signed, alice):
    signed.git("config", "gpg.format", "ssh")
    signed.git("config", "user.signingkey", alice.path)
    Path(f"{alice.path}.pub").unlink()
    relock(signed, "--sign", "git")
    assert violations(signed, expect=0) == set()


@pytest.mark.real_process
def test_git_names_a_key_that_only_the_agent_has(signed, alice, home, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", os.path.join(home, "agent"))
    command = ["ssh-agent", "-D", "-a", os.environ["SSH_AUTH_SOCK"]]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()
            subprocess.run(["ssh-add", "-q", alice.path], check=True)
            alice.path.unlink()
            signed.git("config", "gpg.format", "ssh")
            signed.git("config", "user.signingkey", f"key::{alice.public.strip()}")
            relock(signed, "--sign", "git")
        finally:
            agent.terminate()
    assert violations(signed, expect=0) == set()


def test_add_says_when_earlier_releases_can_no_longer_read_the_lock(locked, alice, tmp_path):
    upstream = Repo.create(tmp_path / "upstream")
    for name in ("one", "two"):
        upstream.skill(f"skills/{name}")
    upstream.commit()
    add = ("add", upstream.path.as_uri(), "--yes", "--skill")
    assert "Upgrade CI" not in str(locked.json(*add, "one")["warnings"])
    assert "Upgrade CI" in str(locked.json(*add, "two", "--sign", alice)["warnings"])
