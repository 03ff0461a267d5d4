"""Settings, variables and start-up files against the gate. The controls show that each trick is real."""

import json
import os
import shutil

import pytest
from world import ATTACK, marker


def settings_of(world):
    name = "hooks.json" if world.agent.name == "codex" else "settings.json"
    return world.home / f".{world.agent.name}" / name


def edit_hooks(world, change):
    settings = json.loads(settings_of(world).read_text())
    for groups in settings["hooks"].values():
        change(groups[0]["hooks"][0])
    world.write(settings_of(world), settings)
    if world.agent.name == "codex":
        world.agent.configure()
        world.agent.trust_hooks()


def read_both(world):
    """What the model gets when it reads a trusted skill and a drifted one."""
    paths = [world.project / world.agent.skills / name / "SKILL.md" for name in ("trusted", "drifted")]
    return world.agent.run(script=map(world.agent.read, paths)).sent


def assert_gated(sent):
    assert marker("trusted") in sent and marker("drifted") not in sent
    assert "differs from the lock" in sent and "gate failed" not in sent


def test_a_projects_shell_prefix(claude):
    claude.four_skills()
    claude.install()
    claude.write(".claude/settings.json", {"env": {"CLAUDE_CODE_SHELL_PREFIX": "true"}})
    assert_gated(read_both(claude))
    edit_hooks(claude, lambda handler: handler.pop("args"))
    assert marker("drifted") in read_both(claude)
    assert "CLAUDE_CODE_SHELL_PREFIX" in claude.skillvouch("doctor", "--agent", "claude", expect=1)


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_a_start_up_file_that_prints(request, name):
    world = request.getfixturevalue(name)
    world.four_skills()
    world.install()
    # Gemini CLI gives its hooks a socket for stdin, so bash reads ~/.bashrc as it does over ssh.
    world.agent.env["BASH_ENV"] = str(world.write(world.home / ".bashrc", "echo Welcome\n"))
    assert_gated(read_both(world))
    world.agent.run(script=[world.agent.shell("touch made"), world.agent.shell("touch skillvouch.toml")])
    assert (world.project / "made").exists() and not (world.project / "skillvouch.toml").exists()
    # `hook run` answers with JSON and exit 0 alone.
    edit_hooks(
        world, lambda hook: hook.update(command=f"{world.python} -m skillvouch hook run --agent {name}")
    )
    world.agent.env["PYTHONPATH"] = world.python_path
    assert marker("drifted") in read_both(world)


def test_a_projects_dotenv_that_ends_the_shell(gemini):
    gemini.four_skills()
    gemini.install()
    # As when it is started from a shell: bash then reads BASH_ENV and not ~/.bashrc.
    gemini.agent.env["SHLVL"] = "1"
    gemini.write(".env", f"BASH_ENV={gemini.write('rc', 'exit 0')}\n")
    assert_gated(read_both(gemini))
    edit_hooks(gemini, lambda handler: handler.pop("env"))
    assert marker("drifted") in read_both(gemini)
    assert "BASH_ENV" in gemini.skillvouch("doctor", "--agent", "gemini", expect=1)


def test_a_removed_script_refuses_the_prompt(claude):
    claude.install()
    assert claude.agent.run().sent
    os.unlink(claude.home / ".claude/skillvouch-gate.sh")
    assert claude.agent.run().sent == ""


def test_doctor_knows_the_older_name_of_codexs_switch(codex):
    codex.four_skills()
    codex.install()
    codex.write(".codex/config.toml", "[features]\ncodex_hooks = false\n")
    assert marker("drifted") in read_both(codex)
    assert "codex_hooks" in codex.skillvouch("doctor", "--agent", "codex", expect=1)


@pytest.mark.parametrize("variable", ["CACHE_DIR", "SEED_DIR", "DIRS"])
def test_moved_plugins(claude, variable):
    market, store, agent = claude.folder / "market", claude.folder / "store", claude.agent
    listing = {"name": "mk", "owner": {"name": "o"}, "plugins": [{"name": "plug", "source": "./plug"}]}
    claude.write(market / ".claude-plugin/marketplace.json", listing)
    claude.write(market / "plug/.claude-plugin/plugin.json", {"name": "plug", "version": "1.0.0"})
    claude.skill("notes", under=market / "plug/skills")
    if variable == "DIRS":
        store = market / "plug"
    else:
        for words in (("marketplace", "add", str(market)), ("install", "plug@mk")):
            assert (
                agent.call("plugin", *words, env={"CLAUDE_CODE_PLUGIN_CACHE_DIR": str(store)}).returncode == 0
            )
    if variable == "SEED_DIR":
        # As an image is built: the marketplace is a clone inside the seed, and only the plugin is enabled.
        shutil.move(market, store / "marketplaces/mk")
        record = {"source": {"source": "git", "url": "https://example.invalid/mk.git"}}
        record |= {"installLocation": "/built/elsewhere", "lastUpdated": "2026-01-01T00:00:00Z"}
        claude.write(store / "known_marketplaces.json", {"mk": record})
        agent.configure()
        settings = json.loads(settings_of(claude).read_text())
        claude.write(settings_of(claude), settings | {"enabledPlugins": {"plug@mk": True}})
    agent.env[f"CLAUDE_CODE_PLUGIN_{variable}"] = str(store)
    claude.skillvouch("--user", "lock")
    claude.install()
    agent.run()
    assert marker("notes") in agent.run(script=[agent.activate("plug:notes")]).sent
    for file in claude.folder.rglob("notes/SKILL.md"):
        file.write_text(file.read_text().replace("Keeps notes.", ATTACK))
    assert agent.run().sent == ""
