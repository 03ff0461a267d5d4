"""Every report names the rules that the project's own settings switched off or lowered."""

import json

import pytest

from skillvouch.report import formats
from support import Repo

SETTINGS = '[rules]\nignore-instructions = "off"\n'
WARNING = "lowers ignore-instructions from block to off"
FIELD = [{"rule": "ignore-instructions", "default": "block", "level": "off"}]


@pytest.mark.parametrize("command", ["scan", "verify"])
@pytest.mark.parametrize("format", formats.NAMES)
def test_in_every_format(locked, command, format):
    assert "lower" not in locked.run(command, "--format", format).stdout.replace("toLowerCase", "")
    locked.write("skillvouch.toml", SETTINGS)
    output = locked.run(command, "--format", format, expect=0).stdout
    assert json.loads(output)["lowered_rules"] == FIELD if format.startswith("json") else WARNING in output


@pytest.mark.parametrize("command", ["list", "lock", "init", "diff", "activate pdf", "add", "update"])
def test_in_every_command(locked, tmp_path, command):
    locked.write("skillvouch.toml", SETTINGS)
    words = command.split() + ([Repo(tmp_path / "plain").skill("notes"), "--yes"] if command == "add" else [])
    done = locked.run(*words, expect=0)
    assert (done.stdout + done.stderr).count(WARNING) == 1
    assert locked.json(*words, expect=0)["lowered_rules"] == FIELD


def test_under_base_only_the_base_commits_settings_are_named(locked):
    locked.write("skillvouch.toml", SETTINGS)
    assert "lowered_rules" not in locked.json("verify", "--base", "HEAD", expect=0)
    locked.commit()
    locked.write("skillvouch.toml", "")
    assert locked.json("verify", "--base", "HEAD", expect=0)["lowered_rules"] == FIELD
