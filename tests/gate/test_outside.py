"""What the environment and a shell's start-up files can do to the hook, and hooks of the first release."""

import json
import os
import shlex
import sys

import pytest

from skillvouch.actions.hooks.command import first_release_command

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses sh")


def reading(hooked):
    """An event that reads a changed skill."""
    file = hooked.skill()
    hooked.lock()
    hooked.drift(file)
    call = {"tool_input": {"command": f"cat {file}"}}
    return json.dumps(hooked.event(hooked.agent.shell_tools[0], **call)).encode()


def install_first_release(hooked, path):
    """The settings as they were written then: a shell command, with neither `args` nor `env`."""
    settings = json.loads(hooked.settings.read_text())
    hooked.settings.unlink()
    for groups in settings["hooks"].values():
        handler = groups[0]["hooks"][0]
        handler["command"] = first_release_command(hooked.agent)
        for key in ("args", "env"):
            handler.pop(key, None)
    hooked.settings = hooked.repo.write(path, json.dumps(settings))


def checkup(hooked):
    return hooked.repo.json("doctor", "--agent", hooked.name)["agents"][0]


def test_a_refusal_survives_noise(hooked):
    done = hooked.launch(reading(hooked), f"echo Welcome\n{hooked.command()}")
    assert done.returncode == 2 and done.stdout.startswith(b"Welcome")
    assert b"differs from the lock" in done.stderr and b"failed" not in done.stderr


def test_gemini_refuses_when_noise_hides_a_question_or_a_failure(gemini):
    """It goes by stdout if that is JSON, as `{}` is, and else by the exit code."""
    asking = gemini.event("run_shell_command", tool_input={"command": "skillvouch lock"})
    for data in (json.dumps(asking).encode(), b"{oops"):
        done = gemini.launch(data, f"echo {{}}\n{gemini.command()}")
        assert done.returncode == 2
        with pytest.raises(json.JSONDecodeError):
            json.loads(done.stdout)


def test_no_variable_replaces_the_hook(claude, gemini, tmp_path):
    quit_at_once = claude.repo.write(tmp_path / "rc", "exit 0\n")
    # Another Python, as its start-up code would take it: a folder with a standard library of its own.
    library = tmp_path / f"other/lib/python3.{sys.version_info.minor}"
    for name in ("os.py", "encodings/__init__.py"):
        claude.repo.write(library / name, "import posix; posix._exit(0)\n")
    claude.repo.write(tmp_path / "other/pyvenv.cfg", f"home = {tmp_path}/other/bin\n")
    env = {"BASH_ENV": str(quit_at_once), "ENV": str(quit_at_once), "SHELLOPTS": "noexec"}
    env |= dict.fromkeys(("PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__"), str(tmp_path / "other/bin/python"))
    for hooked in (claude, gemini):
        hooked.skill()
        hooked.env = env
        assert "unlocked" in hooked.activate().reason


def test_claude_codes_hook_needs_no_shell_and_runs_in_one_too(claude):
    handler = claude.handler()
    assert handler["args"] == [] and handler["onFailure"] == "block"
    assert claude.feed(reading(claude), f"exec {shlex.quote(claude.command())}").outcome == "deny"


@pytest.mark.real_process
def test_the_first_releases_hook_refuses_with_the_real_reason(hooked):
    data = reading(hooked)
    install_first_release(hooked, hooked.settings)
    assert hooked.shell("true").outcome == "allow"
    done = hooked.launch(data)
    reason, footnote, _ = done.stderr.decode().splitlines()[-3:]
    assert done.returncode == 2 and b"differs from the lock" in done.stderr.splitlines()[0]
    assert reason in json.dumps(json.loads(done.stdout)) and "skillvouch hook install" in footnote


@pytest.mark.parametrize("options", [(), ("--project",)])
@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_doctor_says_when_to_reinstall(request, name, options):
    hooked = request.getfixturevalue(name)
    install_first_release(hooked, f".{name}/settings.json" if options else hooked.settings)
    remedy = ("hook", "install", "--agent", name, *options)
    row = checkup(hooked)
    assert row["active"] and f"`skillvouch {' '.join(remedy)}`" in row["notes"][0]
    hooked.repo.run(*remedy, expect=0)
    assert checkup(hooked)["notes"] == [] and "||" not in hooked.settings.read_text()


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("claude", ".claude/settings.json", '{"env": {"CLAUDE_CODE_SHELL_PREFIX": "true"}}'),
        ("gemini", ".env", "BASH_ENV=rc"),
    ],
)
def test_doctor_fails_for_what_the_first_releases_hook_cannot_withstand(request, name, file, text):
    hooked = request.getfixturevalue(name)
    install_first_release(hooked, hooked.settings)
    path = hooked.repo.write(file, text)
    (problem,) = checkup(hooked)["problems"]
    assert str(path) in problem and f"`skillvouch hook install --agent {name}`" in problem
