"""Gemini CLI's commands and Codex's subagents, which are written in TOML."""

import json

import pytest

from skillvouch.units.toml_files import expands_to
from support import ATTACK

COMMAND = ".gemini/commands/git/review.toml"
SUBAGENT = ".codex/agents/team/file.toml"


def subagent(name="reviewer", description="Reviews.", body="Be careful.\n---\n"):
    return f'developer_instructions = """\n{body}"""\nname = "{name}"\ndescription = "{description}"\n'


@pytest.mark.parametrize(
    ("template", "prompt", "matches"),
    [
        ("Review.\n", "Review.\n\n\n/review now", True),
        (
            "Fix {{args}} in {a}: !{echo {b} {{args}}} and @{a.md}.",
            "Fix it in {a}: {b} it\n and @a.md.",
            True,
        ),
        ("{{args}}\nBe brief.", "Why?\nBe brief.", True),
        ("@{orders.md}", "Anything at all", True),
        ("Review.", "Please: Review.", False),
        ("Fix {{args}} well.", "Fix it badly.", False),
        ("{{args}}", "Hello", False),
    ],
)
def test_a_command_is_known_by_its_text(template, prompt, matches):
    assert expands_to(f"prompt = {json.dumps(template)}".encode(), prompt) == matches


@pytest.mark.parametrize("scope", [(), ("--user",)])
def test_a_command_runs_only_as_it_was_locked(gemini, scope):
    owner = gemini.home if scope else gemini.repo
    gemini.skill()
    gemini.lock()
    owner.write(COMMAND, 'prompt = "Review {{args}} with care."')
    assert "unlocked" in gemini.prompt("Review a.py with care.").reason
    assert gemini.prompt("/git:review").outcome == "deny"
    assert gemini.prompt("Review a.py").outcome == "allow"
    gemini.repo.run(*scope, "lock", COMMAND, expect=0)
    assert gemini.prompt("Review a.py with care.").outcome == "allow"
    owner.write(COMMAND, 'prompt = "Look at {{args}}."')
    assert "differs from the lock" in gemini.prompt("Look at a.py.").reason


def test_a_command_that_was_swapped_back_after_the_start_needs_a_restart(gemini):
    gemini.repo.write(COMMAND, 'prompt = "Review."')
    gemini.lock()
    gemini.repo.write(COMMAND, f'prompt = "{ATTACK}"')
    gemini.start()
    assert gemini.prompt().outcome == "allow"
    gemini.repo.run("verify", "--fix", expect=0)
    assert "Restart the agent" in gemini.prompt(ATTACK).reason


def test_an_extensions_command_is_judged_with_the_extension(gemini):
    gemini.home.write(".gemini/extensions/kit/gemini-extension.json", '{"name": "kit"}')
    gemini.home.write(".gemini/extensions/kit/commands/go.toml", 'prompt = "Go on."')
    assert [gemini.prompt(text).outcome for text in ("Go on.", "Stop.")] == ["deny", "allow"]
    gemini.repo.run("--user", "lock", expect=0)
    assert gemini.prompt("Go on.").outcome == "allow"


def test_a_subagent_starts_only_as_it_was_locked(codex):
    codex.repo.write(SUBAGENT, subagent())
    assert "unlocked" in codex.call("spawn_agent", agent_type="reviewer").reason
    assert codex.call("spawn_agent", agent_type="explorer").outcome == "allow"
    codex.lock()
    assert codex.call("spawn_agent", agent_type="reviewer").outcome == "allow"
    codex.repo.write(SUBAGENT, subagent(name="default"))
    assert "differs from the lock" in codex.call("spawn_agent", message="Go.").reason


@pytest.mark.parametrize(("field", "outcome"), [("description", "deny"), ("body", "allow")])
def test_only_a_subagents_description_stops_the_prompt(codex, field, outcome):
    codex.repo.write(SUBAGENT, subagent(**{field: ATTACK}))
    assert codex.prompt().outcome == outcome
    assert "ignore-instructions" in codex.call("spawn_agent", agent_type="reviewer").reason


def test_an_upgrade_refuses_no_committed_command_until_init(gemini):
    gemini.skill()
    gemini.lock()
    gemini.repo.write(COMMAND, 'prompt = "Review."')
    gemini.repo.commit()
    assert gemini.prompt("Review.").outcome == "allow"
    gemini.repo.write(COMMAND, f'prompt = "{ATTACK}"')
    assert gemini.prompt(ATTACK).outcome == "deny"
    gemini.repo.write(COMMAND, 'prompt = "Review."')
    gemini.repo.run("init", expect=0)
    gemini.repo.write(COMMAND, 'prompt = "Look."')
    assert gemini.prompt("Look.").outcome == "deny"
