"""Running the commands that skillvouch suggests, as a person who pastes them would."""

import os
import re
import subprocess
import sys

import in_process
from support import Repo


def suggested(text, verb="", program="skillvouch"):
    """The commands in some output, or those that have `verb` among their words."""
    commands = re.findall(rf"`({program} [^`]*)`", text)
    return [command for command in commands if f" {verb}" in command]


def type_in(command, cwd, expect=0):
    if in_process.enabled and command.startswith("skillvouch "):
        # The shell still splits the command, and only the program is run in this process.
        script = f'skillvouch() {{ printf "%s\\0" "$@"; }}\n{command}'
        words = subprocess.run(["sh", "-c", script], cwd=cwd, capture_output=True, check=True).stdout
        done = Repo(cwd).run(*map(os.fsdecode, words.split(b"\0")[:-1]), expect=expect)
        return done.stdout + done.stderr
    program = f'skillvouch() {{ "{sys.executable}" -m skillvouch "$@"; }}\n{command}'
    done = subprocess.run(
        ["sh", "-c", program], cwd=cwd, input="", capture_output=True, encoding="utf-8", env=os.environ
    )
    assert done.returncode == expect, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def follow(text, verb, cwd, expect=0):
    """Type the last suggested command with this verb. Any before it are a rule's general advice."""
    return type_in(suggested(text, verb)[-1], cwd, expect)


def type_remedy(text, program, cwd):
    """Type the first suggested command that starts with `program`."""
    return type_in(suggested(text, program=program)[0], cwd)
