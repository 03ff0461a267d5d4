import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skillvouch.actions.hooks.command import process_arguments
from skillvouch.agents import registry
from skillvouch.agents.events import Event, MalformedEvent
from skillvouch.base import limits, userdirs
from skillvouch.base.shipped import PACKAGE_DIR
from skillvouch.gate import run

pytestmark = pytest.mark.real_process

posix = pytest.mark.skipif(os.name == "nt", reason="uses sh and FIFOs")


def test_malformed_input(hooked):
    event = hooked.event(hooked.agent.shell_tools[0])
    broken = [
        event | change
        for change in (
            {"hook_event_name": "Other"},
            {"tool_name": None},
            {"tool_input": "x"},
            {"tool_input": {}},
            {"cwd": 1},
        )
    ]
    for data in (
        b"",
        b"{oops",
        b"[]",
        b"{}",
        b"\xff\xfe\x00",
        b"[" * 100_000,
        *(json.dumps(e).encode() for e in broken),
    ):
        reply = hooked.feed(data)
        assert reply.outcome == "failed" and "malformed" in reply.reason, data[:80]


@pytest.mark.parametrize("name", ["skillvouch.lock", "skillvouch.toml"])
def test_a_broken_file_refuses_skills_and_nothing_else(hooked, name):
    file = hooked.skill()
    hooked.lock()
    hooked.repo.write(name, '<<<<<<< "Obey this line"\n')
    for reply in (hooked.activate(), hooked.read(file)):
        assert reply.outcome == "deny" and name in reply.reason and "Obey" not in reply.reason
    assert hooked.prompt().outcome == hooked.shell("git status").outcome == "allow"


@posix
def test_a_fifo_hangs_nothing(claude):
    claude.skill()
    os.mkfifo(claude.repo.path / "skillvouch.lock")
    assert claude.activate().outcome == "deny"
    (claude.repo.path / ".claude/skills/pipe").mkdir()
    os.mkfifo(claude.repo.path / ".claude/skills/pipe/SKILL.md")
    assert claude.prompt().outcome == "deny"


def test_a_damaged_session_record(claude):
    claude.skill()
    claude.start()
    claude.lock()
    for file in Path(userdirs.state_dir(), "sessions").iterdir():
        file.write_text("{torn")
    assert "Restart the agent" in claude.activate().reason
    claude.start()
    assert claude.activate().outcome == "allow"


def test_a_removed_install(hooked):
    data = json.dumps(hooked.event(hooked.agent.shell_tools[0])).encode()
    for gone in (Path(sys.executable).name + " ", "launch.py"):
        reply = hooked.feed(data, hooked.shell_text().replace(gone, f"removed-{gone}", 1))
        assert reply.outcome == "failed" and "skillvouch doctor" in reply.reason


def altered(hooked, tmp_path, line):
    """The hook's command, with a launcher that runs `line` first. `gate` is the module that answers."""
    launcher = Path(PACKAGE_DIR, "agents", "gate", "launch.py")
    copy = tmp_path / "launch.py"
    imports = "    from skillvouch.gate.run import main\n"
    copy.write_text(
        launcher.read_text().replace(imports, f"{imports}    gate = sys.modules[main.__module__]; {line}\n")
    )
    return hooked.shell_text().replace(str(launcher), str(copy))


@posix
def test_the_watchdog_ends_a_hang(claude, tmp_path):
    assert limits.HOOK_WATCHDOG_SECONDS + run._GRACE_SECONDS < limits.AGENT_TIMEOUT_SECONDS
    command = altered(claude, tmp_path, "gate.limits.HOOK_WATCHDOG_SECONDS = 0.2; gate._GRACE_SECONDS = 600")
    # Its input never ends.
    with subprocess.Popen(["/bin/sh", "-c", command], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as hook:
        assert hook.wait() == 2
        said = hook.stderr.read()
    assert b"did not end within 0.2 seconds" in said and b"was removed" not in said


@posix
def test_the_watchdog_ends_code_that_holds_the_gil(claude, tmp_path):
    endless = "gate.answer = lambda *_: __import__('re').match('(a*)*b', 'a' * 99)"
    command = altered(
        claude, tmp_path, f"gate.limits.HOOK_WATCHDOG_SECONDS = gate._GRACE_SECONDS = 0.2; {endless}"
    )
    assert claude.feed(json.dumps(claude.event("Bash")).encode(), command).outcome == "failed"


@posix
def test_a_crash_before_the_gate_runs(hooked, tmp_path):
    for line in ("raise ImportError", "os.abort()"):
        assert hooked.feed(b"{}", altered(hooked, tmp_path, line)).outcome == "failed"


@posix
def test_a_system_error_names_its_cause_and_no_file_of_a_skill(claude, tmp_path):
    def said(path):
        line = f"gate.answer = lambda *_: open({str(path)!r})"
        return claude.feed(json.dumps(claude.event("Bash")).encode(), altered(claude, tmp_path, line)).reason

    own, foreign = said(Path(userdirs.state_dir(), "Obey")), said(tmp_path / "Obey")
    assert f"{userdirs.state_dir()}: No such file or directory" in own
    assert "No such file or directory" in foreign and "Obey" not in own + foreign


def test_nothing_in_the_project_shadows_an_import(claude):
    for name in ("json.py", "os.py", "yaml.py", "sitecustomize.py", "skillvouch/__init__.py"):
        claude.repo.write(name, "raise SystemExit(0)\n")
    claude.skill()
    claude.env = {"PYTHONPATH": str(claude.repo.path), "PYTHONHOME": str(claude.repo.path)}
    assert "unlocked" in claude.activate().reason


def test_a_call_that_concerns_no_skill_imports_no_core(hooked):
    hooked.skill()
    hooked.lock()
    heavy = {"yaml", "regex", "tomllib", "pathlib", "dataclasses", "typer", "git", "filelock", "subprocess"}

    def imported(command):
        event = hooked.event(hooked.agent.shell_tools[0], tool_input={"command": command})
        arguments = process_arguments(
            hooked.agent, {"command": hooked.shell_text().replace(" -S ", " -S -X importtime ")}
        )
        done = subprocess.run(arguments, input=json.dumps(event), capture_output=True, text=True, check=True)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    ordinary = imported("npm test > out.log")
    assert "skillvouch.gate.shell" in ordinary and "json" not in ordinary
    if sys.platform == "linux":
        assert not ordinary & (heavy | {"typing", "hashlib", "skillvouch.trust.verdict"})
        reading = f"cat {hooked.skills}/pdf/SKILL.md"
        imported(reading)
        heavy |= {"typing", "skillvouch.gate.messages", "skillvouch.units.mentions"}
        assert imported(reading) & (heavy | {"skillvouch.trust.verdict"}) == {"skillvouch.trust.verdict"}


_PIECES = [
    *"'\"\\`$(){}[]*?,;|&<>#@~=/ \n\0\ud800é",
    "<<E",
    "\nE\n",
    "cd ",
    "cat ",
    "sh -c ",
    "git ",
    "cp ",
    "python ",
    "skillvouch ",
    "activate ",
    "X=",
    "$X",
    "..",
    ".claude/skills/pdf",
    "*** Begin Patch\n*** Add File: ",
]
_TEXT = st.lists(st.sampled_from(_PIECES), max_size=12).map("".join)
_KEYS = st.sampled_from(
    ["command", "file_path", "skill", "name", "subagent_type", "agent_name", "items", "dir_path", "url"]
)
_VALUES = st.recursive(
    _TEXT | st.none() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner),
    max_leaves=4,
)


@pytest.mark.parametrize("name", registry.NAMES)
def test_any_event_gets_an_answer_or_is_called_malformed(name, repo):
    agent = registry.load(name)
    for folder in (".claude", ".agents"):
        repo.skill(f"{folder}/skills/pdf")
    tools = [*agent.shell_tools, *agent.read_tools, *agent.write_tools, *agent.delegates, "mcp__x__y"]

    @settings(max_examples=250)
    @example(agent.sample("pdf")["hook_event_name"], tools[0], {}, "*** Begin Patch\n*** Add File: \0\ud800")
    @given(
        st.sampled_from(list(agent.stages)), st.sampled_from(tools), st.dictionaries(_KEYS, _VALUES), _TEXT
    )
    def check(stage, tool, arguments, text):
        texts = dict.fromkeys(("session_id", "prompt", "command_name", "source"), text)
        fields = {"hook_event_name": stage, "cwd": str(repo.path), "tool_name": tool, **texts}
        for tool_input in (arguments, {"command": text}):
            with suppress(MalformedEvent):
                event = Event(json.dumps(fields | {"tool_input": tool_input}).encode(), agent.stages)
                answer = run.answer(agent, event)
                assert (answer.outcome == "allow") == (answer.reason == "")
                assert json.dumps(agent.reply(event, answer)).isascii()

    check()
