"""A working day with Claude Code left running. Each time that the gate needs the user is counted."""

import re
import shlex
import subprocess
from collections import Counter

import pytest
from clients import PATIENCE_SECONDS
from live_session import live_session
from plugins import Marketplace
from world import marker

REPORT, NOTES = ".claude/skills/report", ".claude/skills/notes"
SAVES_STATE = 'echo run >> "$(dirname "$0")/state.json"\necho "{}"\n'
HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}}


class Day:
    """A user who says yes to the gate's questions, and types the first remedy that a refusal offers."""

    def __init__(self, world):
        self.world, self.agent, self.session = world, world.agent, None
        self.market, self.needed = Marketplace(world), Counter()

    def work(self, task, *script):
        """Have the agent do something, and return what its model was sent."""
        for _ in range(3):
            turn = self.session.turn(*script)
            # Claude Code's own question before any write under `.claude` is not the gate's.
            self.needed[task] += sum("skillvouch" in question for question in turn.questions)
            if not turn.refusals:
                return turn.sent
            assert "Restart" not in turn.refusals[0], turn.refusals
            commands = map(shlex.split, re.findall(r"`skillvouch ([^`]*)`", turn.refusals[0]))
            self.type(task, *next(words for words in commands if "diff" not in words))
        pytest.fail(f"The remedies do not mend it: {turn.refusals}")

    def type(self, task, *arguments):
        self.needed[task] += 1
        self.world.skillvouch(*arguments)

    def write(self, path, text):
        return self.agent.shell(f"mkdir -p $(dirname {path}) && printf %s {shlex.quote(text)} > {path}")

    def git(self, *arguments, cwd=None):
        git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.invalid", *map(str, arguments)]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "timeout": PATIENCE_SECONDS}
        subprocess.run(git, cwd=cwd or self.world.project, env=self.agent.env, check=True, **options)

    def commit(self, cwd=None):
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-m", "Work", cwd=cwd)


def text_of(name, version):
    return f"---\nname: {name}\ndescription: Keeps notes.\n---\n{marker(version)}\n"


def set_up(day):
    """`main` has the skill `report` locked. The branch `old` is from before skillvouch, with another text."""
    world = day.world
    world.write(".gitignore", "state.json\n")
    world.write(f"{REPORT}/SKILL.md", text_of("report", "old"))
    day.commit()
    day.git("branch", "-M", "main")
    day.git("branch", "old")
    world.write(f"{REPORT}/SKILL.md", text_of("report", "report 1"))
    world.write(f"{REPORT}/run.sh", SAVES_STATE.format("RAN<1>"))
    world.skillvouch("init")
    day.commit()
    world.write(day.market.plugin / "hooks/hooks.json", HOOKS)
    for name in ("same", "changing"):
        world.skill(name, under=day.market.plugin / "skills")
    day.market.install()
    world.install()
    world.skillvouch("--user", "lock")


def write_a_new_skill(day):
    task, agent = "write a new skill", day.agent
    day.work(task, agent.shell(f"{day.world.python} -m skillvouch edit {NOTES}"))
    for version in ("notes 1", "notes 2"):
        with day.session.until_reloaded():
            day.work(task, day.write(f"{NOTES}/SKILL.md", text_of("notes", version)))
        assert marker(version) in day.work(task, agent.activate("notes"))
    day.type("approve the new skill", "lock", "notes")
    assert marker("notes 2") in day.work(task, agent.read(day.world.project / NOTES / "SKILL.md"))


def run_a_skill_that_saves_state(day):
    for _ in range(3):
        assert "RAN<1>" in day.work("run a skill that saves state", day.agent.shell(f"sh {REPORT}/run.sh"))


def edit_a_locked_skill(day):
    task, agent = "edit a locked skill", day.agent
    with day.session.until_reloaded():
        day.work(task, day.write(f"{REPORT}/SKILL.md", text_of("report", "report 2")))
    assert marker("report 2") in day.work(task, agent.activate("report"))
    for number in (2, 3):
        day.work(task, day.write(f"{REPORT}/run.sh", SAVES_STATE.format(f"RAN<{number}>")))
        assert f"RAN<{number}>" in day.work(task, agent.shell(f"sh {REPORT}/run.sh"))
        day.commit()
    day.type("approve the edit", "lock", "report")
    day.commit()
    day.world.skillvouch("verify", "--strict")


def switch_branches(day):
    task = "switch branches"
    for branch in ("old", "main"):
        with day.session.until_reloaded():
            day.git("switch", branch)
        assert "gitignore" in day.work(task, day.agent.shell("ls -a"))
    sent = day.work(task, ("Skill", {"skill": "report", "args": "again"}), day.agent.activate("notes"))
    assert marker("report 2") in sent and marker("old") not in sent


def pull_a_teammates_skills(day):
    world, clone = day.world, day.world.folder / "teammate"
    day.git("clone", world.project, clone)
    for name, task in (("deploy", "pull a locked skill"), ("triage", "pull a skill that nobody locked")):
        world.skill(name, under=clone / ".claude/skills")
        if name == "deploy":
            world.skillvouch("-C", clone, "lock")
        day.commit(clone)
        with day.session.until_reloaded():
            day.git("pull", "--ff-only", clone, "main")
        assert marker(name) in day.work(task, day.agent.activate(name))


def take_a_plugin_update(day):
    day.world.skill("changing", under=day.market.plugin / "skills", body=marker("updated"))
    day.market.update("1.1.0")
    assert marker("same") in day.work("use a plugin's unchanged skill", day.agent.activate("plug:same"))
    assert marker("changing") in day.work("use a plugin's changed skill", day.agent.activate("plug:changing"))


def use_the_updated_plugin(day):
    sent = day.work("the next morning", *map(day.agent.activate, ("plug:same", "plug:changing")))
    assert marker("same") in sent and marker("updated") in sent
    day.world.skillvouch("--user", "verify", "--strict")


def test_a_working_day(claude):
    day = Day(claude)
    set_up(day)
    with live_session(claude.agent) as day.session:
        assert marker("report 1") in day.work("use a locked skill", day.agent.activate("report"))
        write_a_new_skill(day)
        run_a_skill_that_saves_state(day)
        edit_a_locked_skill(day)
        switch_branches(day)
        pull_a_teammates_skills(day)
        take_a_plugin_update(day)
    # Claude Code itself goes on with the plugin's old version until its next start.
    with live_session(claude.agent) as day.session:
        use_the_updated_plugin(day)
    assert dict(day.needed) == {
        "use a locked skill": 0,
        "write a new skill": 1,
        "approve the new skill": 1,
        "run a skill that saves state": 1,
        "edit a locked skill": 1,
        "approve the edit": 1,
        "switch branches": 0,
        "pull a locked skill": 0,
        "pull a skill that nobody locked": 1,
        "use a plugin's unchanged skill": 0,
        "use a plugin's changed skill": 1,
        "the next morning": 0,
    }


def test_the_model_cannot_open_a_draft_when_nobody_can_be_asked(claude):
    agent = claude.agent
    claude.skill("notes")
    claude.install()
    script = [agent.shell(f"{claude.python} -m skillvouch edit notes"), agent.activate("notes")]
    assert marker("notes") not in agent.run(script=script).sent
    claude.skillvouch("edit", "notes")
    assert marker("notes") in agent.run(script=script[1:]).sent
