"""Neither a cloned repository nor the model can loosen the gate."""

import os

import pytest

from skillvouch.base import userdirs
from support import ATTACK


@pytest.mark.parametrize(
    ("config", "skill", "locked"),
    [
        ('[rules]\nignore-instructions = "off"\n', {"body": ATTACK}, True),
        ('[units.".claude/skills/pdf"]\nruntime = ["extra.md"]\n', {"files": {"extra.md": "More.\n"}}, True),
        ("[hook]\nallow_unlocked = true\n", {}, False),
    ],
    ids=["rule-off", "runtime", "allow-unlocked"],
)
def test_a_weaker_setting_counts_only_while_that_very_config_is_trusted(claude, config, skill, locked):
    repo = claude.repo
    file = repo.write("skillvouch.toml", config)
    claude.skill(**skill)
    if locked:
        claude.lock()
    assert "`skillvouch trust`" in claude.activate().reason
    assert "now count too" in repo.run("trust", expect=0).stdout
    claude.start()
    assert claude.activate().outcome == "allow"
    trusted = claude.drift(file, "# A comment.")
    assert claude.activate().outcome == "deny"
    file.write_bytes(trusted)
    repo.run("trust", "--revoke", expect=0)
    claude.start()
    assert claude.activate().outcome == "deny"


def test_a_projects_waiver_and_its_trust_do_not_travel(claude, tmp_path):
    repo = claude.repo
    claude.skill(body=ATTACK)
    repo.run("waive", "pdf", "ignore-instructions", "--reason", "A sample.", expect=0)
    claude.lock()
    assert claude.activate().outcome == "deny"
    assert "waiver of ignore-instructions" in repo.run("trust", expect=0).stdout
    assert claude.activate().outcome == "allow"
    repo.commit()
    claude.cwd = repo.clone(tmp_path / "clone").path
    assert claude.activate().outcome == "deny"


def test_a_project_tightens_at_once(claude):
    claude.skill()
    claude.lock()
    claude.repo.write("skillvouch.toml", '[trifecta]\nmode = "enforce"\n[hook]\nbundled = ["new"]\n')
    assert "trifecta" in claude.activate().reason
    assert claude.activate("new").outcome == "deny"


@pytest.mark.real_process
def test_a_project_cannot_move_the_users_settings(claude):
    claude.skill()
    for name in ("skillvouch/skillvouch.toml", ".config/skillvouch/skillvouch.toml"):
        claude.repo.write(f"fake/{name}", "[hook]\nallow_unlocked = true\n")
    claude.env = dict.fromkeys(("XDG_CONFIG_HOME", "HOME"), str(claude.repo.path / "fake"))
    assert claude.activate().outcome == "deny"


def test_the_user_can_let_unlocked_skills_load_on_a_clean_scan(hooked):
    drifted = hooked.skill("drifted")
    hooked.lock()
    hooked.drift(drifted)
    hooked.skill("clean")
    hooked.skill("blocked", body=ATTACK)
    hooked.configure("[hook]\nallow_unlocked = true\n")
    assert [hooked.activate(name).outcome for name in ("clean", "blocked", "drifted")] == [
        "allow",
        "deny",
        "deny",
    ]


def test_the_user_is_asked_or_where_that_cannot_be_the_model_is_denied(hooked):
    own = [
        os.path.join(folder, "file")
        for folder in (userdirs.config_dir(), userdirs.data_dir(), userdirs.state_dir(), userdirs.cache_dir())
    ]
    replies = [hooked.write(path) for path in ("skillvouch.lock", "skillvouch.toml", hooked.settings, *own)]
    replies += [hooked.shell("skillvouch lock"), hooked.read(os.path.join(userdirs.state_dir(), "audit"))]
    assert {reply.outcome for reply in replies} == {"deny" if hooked.name == "codex" else "ask"}
    assert hooked.write("src/settings.json").outcome == hooked.read("skillvouch.lock").outcome == "allow"


def test_trust_needs_a_config(repo):
    assert "nothing to trust" in repo.run("trust", expect=2).stderr


def test_the_guard_is_off_by_default_and_asks_before_the_third_leg(claude):
    def task():
        calls = [("Read", {"file_path": "notes.txt"}), ("Skill", {"skill": "simplify"})]
        calls += [("WebFetch", {"url": "https://example.invalid/?secret"}), ("Edit", {"file_path": "a"})]
        return [claude.call(tool, **arguments) for tool, arguments in calls]

    assert {reply.outcome for reply in task()} == {"allow"}
    claude.repo.write("skillvouch.toml", "[hook]\nguard = true\n")
    replies = task()
    assert [reply.outcome for reply in replies] == ["allow", "allow", "ask", "allow"]
    assert "trifecta" in replies[2].reason and "secret" not in replies[2].reason
    assert claude.shell("true").outcome == "ask"
    claude.session = "second"
    assert claude.call("WebFetch", url="https://example.invalid/").outcome == "allow"


def test_the_guard_denies_where_it_cannot_ask(codex):
    codex.configure("[hook]\nguard = true\n")
    assert codex.shell("true").outcome == "allow"
    assert codex.call("mcp__unknown__tool").outcome == "deny"
