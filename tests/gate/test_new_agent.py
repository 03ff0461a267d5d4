"""An agent is one file and one line in the registry. This adds both to a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skillvouch.base.shipped import PACKAGE_DIR, patterns_dir

TOY = """
import os

from skillvouch.agents.base import Agent
from skillvouch.agents.events import Request
from skillvouch.agents.locations import Location


class Toy(Agent):
    name, title, home_variable = "toy", "Toy", "TOY_HOME"
    stages = {"PreToolUse": "tool"}
    write_tools = {"save": "path"}

    def entries(self, workspace):
        for project in workspace.projects:
            yield from Location(project).skills(os.path.join(self.folder(project), "skills"))

    def claims(self, entry, declared):
        return [(entry.name, 0)]

    def requests(self, event):
        return [Request("skill", event.arguments["name"])] if event.tool == "use" else []


AGENT = Toy()
"""


@pytest.mark.skipif(os.name == "nt", reason="runs the hook through sh")
def test_a_new_agent_is_installed_gated_and_protected(repo, home, tmp_path):
    package = shutil.copytree(PACKAGE_DIR, tmp_path / "source/skillvouch")
    shutil.copytree(patterns_dir(), package / "patterns", dirs_exist_ok=True)
    (package / "agents/toy.py").write_text(TOY)
    registry = package / "agents/registry.py"
    registry.write_text(registry.read_text().replace("_AGENTS = {\n", '_AGENTS = {\n    "toy": "",\n'))

    def skillvouch(*arguments):
        env = os.environ | {"PYTHONPATH": str(package.parent)}
        subprocess.run([sys.executable, "-m", "skillvouch", *arguments], cwd=repo.path, env=env, check=True)

    def call(tool, **arguments):
        hook = json.loads(Path(home, ".toy/settings.json").read_text())["hooks"]["PreToolUse"][0]["hooks"][0]
        event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}
        done = subprocess.run(
            hook["command"],
            shell=True,
            cwd=repo.path,
            input=json.dumps(event),
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout

    repo.skill(".toy/skills/pdf")
    skillvouch("hook", "install", "--agent", "toy")
    code, reply = call("use", name="pdf")
    assert code == 2 and "nobody has approved it" in reply
    skillvouch("lock")
    assert call("use", name="pdf") == (0, "")
    assert '"ask"' in call("save", path=".toy/settings.json")[1]
