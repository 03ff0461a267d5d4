"""After a visit to another branch, the approved version loads unless the agent can hold another text."""

import pytest

from support import ATTACK


def branch(hooked, **other):
    """`main` has `pdf` locked. The branch `old` has no lock, and this other version."""
    repo = hooked.repo
    hooked.skill(**other)
    repo.commit()
    repo.git("branch", "old")
    hooked.skill(files={"run.sh": "echo new\n"})
    hooked.lock()
    repo.commit()
    return lambda name: repo.git("switch", "-q", name)


@pytest.mark.parametrize("script", ["echo new\n", "echo old\n", f"# {ATTACK}\n"])
def test_the_same_text_is_never_held(hooked, script):
    switch = branch(hooked, files={"run.sh": script})
    switch("old")
    hooked.start()
    assert hooked.activate().outcome == "deny"
    switch("main")
    assert hooked.activate().outcome == "allow"


def test_another_text_that_the_agent_started_with_is_held_if_it_keeps_texts(hooked):
    switch = branch(hooked, body="The old way.")
    switch("old")
    hooked.start()
    switch("main")
    assert ("Restart the agent" in hooked.activate().reason) == (hooked.name != "codex")


@pytest.mark.parametrize("name", ["claude", "gemini"])
@pytest.mark.parametrize(("body", "outcome"), [("The old way.", "allow"), (ATTACK, "deny")])
def test_another_text_that_the_agent_did_not_read(request, name, body, outcome):
    hooked = request.getfixturevalue(name)
    switch = branch(hooked, body=body)
    hooked.start()
    switch("old")
    assert (hooked.prompt().outcome, hooked.activate().outcome) == ("allow", "deny")
    switch("main")
    assert hooked.activate().outcome == outcome


def test_a_session_whose_start_was_not_seen(claude):
    switch = branch(claude, body="The old way.")
    switch("old")
    claude.prompt()
    switch("main")
    assert claude.activate().outcome == "deny"


@pytest.mark.parametrize("body", ["The old way.", ATTACK])
def test_another_text_is_held_from_one_reload_to_the_next(claude, body):
    switch = branch(claude, body=body)
    claude.start()
    switch("old")
    claude.send("ConfigChange")
    switch("main")
    assert "try again" in claude.activate().reason
    claude.send("ConfigChange")
    assert claude.activate().outcome == "allow"


def test_a_reload_that_was_refused_releases_nothing(claude):
    switch = branch(claude, body="The old way.")
    switch("old")
    claude.start()
    switch("main")
    claude.repo.write(".claude/skills/loud/SKILL.md", f"---\nname: loud\ndescription: {ATTACK}\n---\n")
    assert claude.send("ConfigChange").outcome == claude.activate().outcome == "deny"


def test_a_reload_releases_neither_a_subagent_nor_a_plugins_skill(claude):
    home, plugin = claude.home, ".claude/skills/tools"
    home.write(f"{plugin}/.claude-plugin/plugin.json", '{"name": "tools"}')
    files = [
        home.skill(f"{plugin}/skills/pdf") / "SKILL.md",
        home.write(".claude/agents/aide.md", "---\nname: aide\ndescription: Helps.\n---\nHelp.\n"),
    ]
    claude.lock("--user")
    approved = {file: claude.drift(file) for file in files}
    claude.start()
    for file, data in approved.items():
        file.write_bytes(data)
    claude.send("ConfigChange")
    assert (
        claude.activate("tools:pdf").outcome == claude.call("Agent", subagent_type="aide").outcome == "deny"
    )
