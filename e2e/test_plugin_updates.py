"""Updates of a plugin with hooks, made by the real Claude Code."""

import pytest
from plugins import Marketplace
from world import marker

HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}}


def installed(claude, *, local=False):
    market = Marketplace(claude, local=local)
    claude.write(market.plugin / "hooks/hooks.json", HOOKS)
    for name in ("same", "changing"):
        claude.skill(name, under=market.plugin / "skills")
    root = market.install()
    claude.install()
    claude.skillvouch("--user", "lock")
    return market, root


@pytest.mark.parametrize("local", [False, True])
def test_an_update_needs_the_user_only_for_what_changed(claude, local):
    market, _ = installed(claude, local=local)
    agent = claude.agent
    both = [agent.activate("plug:same"), agent.activate("plug:changing")]
    claude.skill("changing", under=market.plugin / "skills", body=marker("new"))
    market.update("1.1.0")
    sent = agent.run(script=both).sent
    assert marker("same") in sent and marker("new") not in sent
    shown = claude.skillvouch("--user", "diff")
    assert f"+{marker('new')}" in shown and "same" not in shown and "hooks" not in shown
    claude.skillvouch("--user", "lock")
    assert marker("new") in agent.run(script=both).sent
    assert "1.0.0" not in claude.skillvouch("--user", "verify", "--strict", "--format", "json")


def test_a_running_session_keeps_its_version_and_that_version_stays_checked(claude):
    market, old = installed(claude)
    agent, reports = claude.agent, []

    def update():
        claude.skill("changing", under=market.plugin / "skills", body=marker("new"))
        market.update("1.1.0")
        claude.skillvouch("--user", "lock")

    def tamper():
        claude.write(old / "skills/same/run.sh", "true\n")
        reports.append(claude.skillvouch("--user", "verify", "--strict", expect=1))

    sent = agent.run(
        script=[update, agent.activate("plug:changing"), tamper, agent.activate("plug:same")]
    ).sent
    assert marker("changing") in sent and marker("new") not in sent and marker("same") not in sent
    assert "1.0.0/skills/same" in reports[0]
    claude.skillvouch("--user", "verify", "--strict")
