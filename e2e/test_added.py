"""One `add` serves every agent of a project, and the gate holds through the link."""

import tempfile

import pytest
from clients import Claude, Codex, Copilot, Gemini, OpenCode1, OpenCode2
from test_names import sent_for
from world import World, marker


@pytest.mark.parametrize("client", [Claude, Codex, Gemini, Copilot, OpenCode1, OpenCode2])
def test_an_agent_loads_an_added_skill_until_it_drifts(client):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        world = World(folder, client)
        # Claude Code gets the link where the shared folder has the files, and the others the other way round.
        first = ".agents/skills" if client is Claude else ".claude/skills"
        for name in (first, ".claude", ".codex", ".gemini"):
            (world.project / name).mkdir(parents=True, exist_ok=True)
        source = world.skill("notes", under=world.folder / "kit").parent
        assert "linked from" in world.skillvouch("add", source, "--yes")
        world.install()
        assert marker("notes") in sent_for(world, "notes")
        file = world.project / first / "notes/SKILL.md"
        file.write_text(file.read_text() + "One more line.\n")
        assert marker("notes") not in sent_for(world, "notes")
