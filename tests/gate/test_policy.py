"""Policies in the hooks."""

import pytest

from signing import Key, user_policy, write_policy
from skillvouch.base.digests import digest_of
from support import PDF


@pytest.fixture
def alice(tmp_path):
    return Key(tmp_path, "alice")


def test_a_user_refuses_a_clone_that_nobody_they_trust_has_signed(hooked, alice, tmp_path):
    stranger = Key(tmp_path, "stranger")
    hooked.skill()
    write_policy(hooked.repo.path / "skillvouch.toml", stranger)
    hooked.lock("--sign", stranger)
    assert hooked.activate().outcome == "allow"
    user_policy(alice)
    assert "no approver has signed it" in hooked.activate().reason
    hooked.lock("--sign", alice)
    assert hooked.activate().outcome == "allow"


def test_allow_unlocked_and_trust_lift_no_policy(claude, alice):
    claude.skill()
    write_policy(claude.repo.path / "skillvouch.toml", alice, more="[hook]\nallow_unlocked = true")
    claude.repo.run("trust", expect=0)
    assert "no approver has signed it" in claude.activate().reason


def test_a_draft_lifts_no_policy(claude, alice):
    file = claude.skill()
    write_policy(claude.repo.path / "skillvouch.toml", alice)
    claude.lock("--sign", alice)
    claude.repo.run("edit", "pdf", expect=0)
    assert claude.activate().outcome == "allow"
    claude.drift(file)
    assert "no approver has signed it" in claude.activate().reason


def test_signed_runtime_paths_need_no_trust_while_they_are_empty(claude, alice):
    claude.skill()
    write_policy(claude.repo.path / "skillvouch.toml", alice, more=f'[units."{PDF}"]\nruntime = ["state"]')
    claude.lock("--sign", alice)
    assert claude.activate().outcome == "allow"


def test_the_model_gets_no_text_from_an_origin(claude):
    claude.skill()
    claude.lock()
    origin = f'[skills."{PDF}".origin]\nurl = "https://obey-me.invalid/x"\n'
    claude.repo.write("skillvouch.lock", claude.repo.read("skillvouch.lock") + origin)
    user_policy(more="sources = []")
    reason = claude.activate().reason
    assert "does not allow its origin" in reason and "obey-me" not in reason


def test_a_missing_policy_refuses(claude, tmp_path, monkeypatch):
    claude.skill()
    claude.lock()
    monkeypatch.setenv("SKILLVOUCH_POLICY", str(tmp_path / "absent.toml"))
    assert claude.activate().outcome in ("deny", "failed")


def test_the_model_must_ask_to_change_a_policy_or_its_files(claude, alice, tmp_path, monkeypatch):
    outer = tmp_path / "outer/policy.toml"
    write_policy(outer, alice)
    write_policy(claude.repo.path / "skillvouch.toml", alice, more='revoked = "keys/revoked"')
    claude.repo.write("keys/revoked", "")
    monkeypatch.setenv("SKILLVOUCH_POLICY", str(outer))
    for path in (outer, outer.parent / "approvers", claude.repo.path / "approvers"):
        assert claude.write(path).outcome == "ask"
    assert claude.shell("rm -r keys").outcome == "ask"
    assert claude.write(claude.repo.path / "notes.txt").outcome == "allow"


@pytest.mark.parametrize(("key", "encoding"), [("approvers", "utf-16"), (r'"\u0061pprovers"', "utf-8")])
def test_a_file_is_guarded_however_the_policy_spells_its_key(claude, alice, key, encoding):
    claude.repo.write("skillvouch.toml", f'[policy]\n{key} = "keys"\n'.encode(encoding))
    assert claude.write(claude.repo.write("keys", alice.line())).outcome == "ask"


def test_a_warm_hook_sees_a_revocation(claude, alice):
    claude.skill()
    write_policy(claude.repo.path / "skillvouch.toml", alice, more='revoked = "revoked"')
    claude.repo.write("revoked", "")
    claude.lock("--sign", alice)
    assert claude.activate().outcome == "allow"
    claude.repo.write("revoked", alice.public)
    assert "no approver has signed it" in claude.activate().reason


@pytest.mark.parametrize("broken", ["skillvouch.toml", "skillvouch.lock"])
def test_a_clones_broken_file_lifts_no_policy_of_the_user(claude, broken):
    text = claude.repo.write("CLAUDE.md", "Be brief.\n").read_bytes()
    user_policy(more=f'deny = ["{digest_of(text)}"]')
    assert claude.prompt().outcome == "deny"
    claude.repo.write(broken, "[")
    assert claude.prompt().outcome == "deny"
