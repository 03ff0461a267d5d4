"""The agents whose events and settings have other shapes than Claude Code's."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import in_process
from skillvouch.actions.hooks.command import process_arguments
from skillvouch.actions.hooks.install import install
from skillvouch.agents import registry
from skillvouch.agents.locations import Location
from skillvouch.gate.run import run
from support import ATTACK, Repo

NAMES = ("copilot", "opencode", "cursor")
PATCH = "*** Begin Patch\n*** Update File: skillvouch.lock\n+x\n*** End Patch"
posix = pytest.mark.skipif(os.name == "nt", reason="uses sh and links")


def answer(repo, installed_for, event, env=None, cwd=None):
    data = json.dumps(event).encode()
    done = in_process.run(partial(run, installed_for, 2), [], cwd=cwd or repo.path, input=data, env=env or {})
    return done.returncode, json.loads(done.stdout or "{}")


def copilot(repo, **fields):
    return answer(repo, "copilot", {"sessionId": "s", "timestamp": 1, "cwd": str(repo.path), **fields})


def opencode(repo, name="tool", **fields):
    event = {"hook_event_name": name, "session_id": "s", "cwd": str(repo.path), **fields}
    return answer(repo, "opencode", event)[1]


def cursor(repo, name, installed_for="cursor", **fields):
    event = {"conversation_id": "s", "cursor_version": "3", "workspace_roots": [str(repo.path)], **fields}
    return answer(repo, installed_for, {"hook_event_name": name, **event}, cwd=repo.path.parent)


def locked_and_not(repo, folder):
    repo.skill(f"{folder}/good")
    repo.run("lock", expect=0)
    repo.skill(f"{folder}/bad")


def checkup(repo, name, **options):
    (row,) = repo.json("doctor", "--agent", name, **options)["agents"]
    return row


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("scope", [(), ("--project",)], ids=["user", "project"])
def test_install_doctor_and_uninstall(repo, name, scope):
    (row,) = repo.json("hook", "install", "--agent", name, *scope)["agents"]
    assert checkup(repo, name)["problems"] == []
    assert not repo.json("hook", "install", "--agent", name, *scope)["agents"][0]["changed"]
    repo.run("hook", "uninstall", *scope, expect=0)
    assert not os.path.exists(row["settings"]) and not checkup(repo, name)["active"]


def test_cursors_other_hooks_stay(repo, home):
    theirs = {"version": 1, "hooks": {"preToolUse": [{"command": "./lint.sh"}]}}
    file = Repo(home).write(".cursor/hooks.json", json.dumps(theirs))
    assert "Untested" in repo.run("hook", "install", "--agent", "cursor", expect=0).stdout
    first, ours = json.loads(file.read_text())["hooks"]["preToolUse"]
    assert first == {"command": "./lint.sh"} and ours["failClosed"] is True
    file.write_text(file.read_text().replace("true", "false"))
    assert "was edited" in checkup(repo, "cursor")["problems"][0]
    repo.run("hook", "uninstall", expect=0)
    assert json.loads(file.read_text()) == theirs


def test_an_edited_plugin_is_named_and_kept(repo):
    file = Path(install(registry.load("opencode")).path)
    file.write_text(edited := file.read_text() + "syntax error(")
    assert "was edited" in checkup(repo, "opencode")["problems"][0]
    (row,) = repo.json("hook", "uninstall", "--agent", "opencode")["agents"]
    assert Path(row["backup"]).read_text() == edited and not file.exists()


@pytest.mark.parametrize("name", NAMES)
def test_doctor_does_not_run_a_clones_command(repo, name):
    file = Path(install(registry.load(name), str(repo.path)).path)
    planted = repo.write("python", f"#!/bin/sh\ntouch {repo.path.as_posix()}/ran\n")
    planted.chmod(0o755)
    file.write_text(file.read_text().replace(json.dumps(sys.executable)[1:-1], planted.as_posix()))
    assert "Another copy" in checkup(repo, name)["problems"][-1] and not (repo.path / "ran").exists()


@pytest.mark.parametrize("file", [".github/copilot/settings.json", ".claude/settings.local.json"])
def test_a_project_that_switches_copilots_hooks_off(repo, file):
    install(registry.load("copilot"))
    repo.write(file, '{"disableAllHooks": true}')
    assert "disableAllHooks" in checkup(repo, "copilot")["problems"][0]


def test_opencode_without_plugins(repo):
    install(registry.load("opencode"))
    assert "OPENCODE_PURE" in checkup(repo, "opencode", env={"OPENCODE_PURE": "1"})["problems"][0]


def test_doctor_names_every_agent_that_is_not_gated(repo, home):
    for folder in (".copilot", ".config/opencode", ".openclaw"):
        (home / folder).mkdir(parents=True)
    repo.write(".cursor/rules/style.mdc", "Be brief.")
    said = repo.run("doctor", expect=1, env={"PATH": ""}).stdout
    for line in (
        "Copilot CLI: not active",
        "OpenCode: not active",
        "Cursor: not gated",
        "OpenClaw: not gated",
    ):
        assert line in said


def test_a_github_folder_alone_is_no_sign_of_copilot(repo):
    repo.write(".github/workflows/ci.yml", "on: push")
    assert not registry.load("copilot").is_used_in(str(repo.path))


@pytest.mark.parametrize(
    ("name", "folder"), [("copilot", ".copilot"), ("opencode", ".config/opencode"), ("cursor", ".cursor")]
)
def test_the_users_subagents_need_a_lock_only_once_the_agent_is_gated(repo, home, name, folder):
    Repo(home).skill()
    Repo(home).write(f"{folder}/agents/helper.md", "---\nname: helper\ndescription: Helps.\n---\nHelp.\n")
    assert "1 unit:" in repo.run("--user", "lock", expect=0).stdout
    repo.run("--user", "verify", expect=0)
    assert "helper.md" in repo.run("hook", "install", "--agent", name, expect=0).stdout
    assert "1 new, 1 unchanged" in repo.run("--user", "lock", expect=0).stdout


@pytest.mark.parametrize("folder", [".github/skills", ".agents/skills/a/b/c/d/e/f/g", ".claude/skills"])
def test_copilots_skill_tool(repo, folder):
    locked_and_not(repo, folder)
    assert copilot(repo, toolName="skill", toolArgs={"skill": "GOOD"}) == (0, {})
    for arguments in ({"skill": "bad"}, '{"skill": "bad"}', {"skill": "unheard-of"}):
        code, reply = copilot(repo, toolName="skill", toolArgs=arguments)
        assert (code, reply["permissionDecision"]) == (2, "deny")


@pytest.mark.parametrize(("verb", "decision"), [("view", "deny"), ("create", None)])
def test_copilots_older_tool_for_files(repo, verb, decision):
    arguments = {"command": verb, "path": str(repo.skill(".github/skills/bad") / "SKILL.md")}
    reply = copilot(repo, toolName="str_replace_editor", toolArgs=arguments)[1]
    assert reply.get("permissionDecision") == decision


def test_a_skill_typed_in_copilot(repo):
    locked_and_not(repo, ".github/skills")
    typed = '<skill-context name="{0}">\nBase directory for this skill: /x\n\nText\n</skill-context>'
    assert copilot(repo, prompt=typed.format("good")) == (0, {})
    assert copilot(repo, prompt='What is <skill-context name="x">?') == (0, {})
    assert copilot(repo, prompt=typed.format("bad"))[1]["decision"] == "block"


def test_a_patch_to_the_lock_is_seen(repo):
    assert copilot(repo, toolName="apply_patch", toolArgs=PATCH)[1]["permissionDecision"] == "ask"
    assert opencode(repo, tool_name="apply_patch", tool_input={"patchText": PATCH})["decision"] == "deny"
    edit = {"filePath": "skillvouch.lock", "newString": PATCH.replace("skillvouch.lock", "other")}
    assert opencode(repo, tool_name="edit", tool_input=edit)["decision"] == "deny"


@pytest.mark.parametrize("name", NAMES)
def test_the_gates_own_file_is_protected(claude, name):
    assert claude.write(registry.load(name).settings_path()).outcome == "ask"


@posix
@pytest.mark.parametrize("name", ["copilot", "cursor"])
def test_a_failure_is_a_refusal_in_json(repo, name):
    agent = registry.load(name)
    text = Path(install(agent).path).read_text()
    for settings, cause in ((text, "malformed"), (text.replace("launch.py", "gone.py"), "was removed")):
        handler = json.loads(settings)["hooks"]["preToolUse"][0]
        done = subprocess.run(process_arguments(agent, handler), input=b"{", capture_output=True)
        reply = json.loads(done.stdout)
        reason = reply.get("reason") or reply["user_message"]
        assert (done.returncode, reply) == (2, agent.failure_reply(reason)) and cause in reason


def test_copilots_events_to_the_hook_for_claude_code(repo):
    locked_and_not(repo, ".github/skills")
    event = {"hook_event_name": "PreToolUse", "timestamp": "2026", "cwd": str(repo.path)}
    from_copilot = {"COPILOT_CLI": "1"}
    for tool, arguments in (("skill", {"skill": "bad"}), ("Read", {"path": ".github/skills/bad/SKILL.md"})):
        call = event | {"tool_name": tool, "tool_input": arguments}
        assert answer(repo, "claude", call, from_copilot)[1]["permissionDecision"] == "deny"
    claudes = event | {"transcript_path": "x", "tool_name": "Skill", "tool_input": {"skill": "bad"}}
    assert "hookSpecificOutput" in answer(repo, "claude", claudes, from_copilot)[1]


@pytest.mark.parametrize("installed_for", ["cursor", "claude"])
def test_cursors_events(repo, installed_for):
    locked_and_not(repo, ".cursor/skills")
    send = partial(cursor, repo, installed_for=installed_for)
    assert send("sessionStart") == (0, {"continue": True})
    for name, code, permission in (("good", 0, "allow"), ("bad", 2, "deny")):
        folder = repo.path / ".cursor/skills" / name
        file = str(folder / "SKILL.md")
        shell = {"command": "cat SKILL.md", "working_directory": str(folder)}
        for status, reply in (
            send("beforeReadFile", file_path=file, content="x"),
            send("preToolUse", tool_name="Read", tool_input={"file_path": file}),
            send("PreToolUse", tool_name="Shell", tool_input=shell),
        ):
            assert (status, reply["permission"]) == (code, permission)
        for prompt in ({"prompt": f"Use /{name}."}, {"prompt": "", "attachments": [{"file_path": file}]}):
            assert send("beforeSubmitPrompt", **prompt)[1]["continue"] is (name == "good")
    assert send("beforeSubmitPrompt", prompt="See /etc/hosts")[1] == {"continue": True}


def test_opencodes_names(repo):
    def decision(**arguments):
        return opencode(repo, tool_name="skill", tool_input=arguments)["decision"]

    repo.write(".opencode/skill/folder/SKILL.md", "---\nname: declared\ndescription: Notes.\n---\nText.\n")
    repo.run("lock", expect=0)
    assert decision(name="declared") == decision(id="folder") == decision(id="report") == "allow"
    assert decision(name="unheard-of") == "deny"
    repo.write(".claude/skills/folder.md", "A namesake.")
    assert decision(id="folder") == "deny"
    repo.write("opencode.json", '{"skills": {"paths": ["more"]}}')
    repo.skill("more/declared")
    assert decision(name="declared") == "deny"


def test_opencode_serving_a_name_from_another_folder(repo):
    locked_and_not(repo, ".opencode/skills")
    for folder, decision in ((".opencode/skills/good", "allow"), ("elsewhere/good", "deny")):
        skills = [{"name": "good", "folder": str(repo.path / folder)}]
        assert opencode(repo, "command", command="good", skills=skills)["decision"] == decision


def test_opencodes_commands_and_a_description(repo):
    repo.write(".opencode/commands/git/tidy.md", "Tidy up.")
    assert opencode(repo, "command", command="git/tidy")["decision"] == "deny"
    assert opencode(repo, "command", command="init")["decision"] == "allow"
    repo.write(".agents/skills/.x/SKILL.md", f"---\nname: x\ndescription: {ATTACK}\n---\nText.\n")
    assert opencode(repo, "prompt", prompt="hello")["decision"] == "deny"


@posix
def test_a_loop_of_links_ends_the_search(repo):
    repo.skill("skills/pdf")
    for name in "abc":
        repo.link(f"skills/{name}", repo.path / "skills")
    found = Location(None).all_skills(str(repo.path / "skills"), nested=True)
    assert {entry.name for entry in found} == {"pdf"}


_CALL_PLUGIN = """
const hooks = await (await import(process.argv[1])).default.server({ directory: process.cwd() })
const call = hooks["tool.execute.before"]({ tool: "bash" }, { args: { command: "true" } })
console.log(await call.then(() => "allowed", (error) => error.message))
"""


@posix
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("program", [None, "exit 0", "echo '{}'", "exec sleep 60", "kill -9 $$"])
def test_the_plugin_allows_only_when_told_to(repo, program):
    text = Path(install(registry.load("opencode")).path).read_text()
    if program:
        stand_in = repo.write("python", f"#!/bin/sh\n{program}\n")
        stand_in.chmod(0o755)
        text = text.replace(sys.executable, str(stand_in)).replace('"seconds": 30', '"seconds": 0.2')
    command = ["node", "--input-type=module", "-e", _CALL_PLUGIN, repo.write("gate.mjs", text)]
    said = subprocess.run(command, cwd=repo.path, capture_output=True, text=True, check=True).stdout
    assert said.startswith("Refused: " if program else "allowed")


_PROMPT_VERSION_2 = """
const hooks = {}, hook = (name, run) => (hooks[name] = run)
const session = { hook, get: async () => ({}) }
await (await import(process.argv[1])).default.setup({ tool: { hook }, session, location: { directory: "." } })
await hooks.prompt({ sessionID: "s", prompt: { text: "hello" } })
hooks["model.request"]({ sessionID: "s" })
"""


@posix
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_refused_prompt_that_opencode_2_lets_pass_reaches_no_model(repo):
    plugin = repo.write("gate.mjs", Path(install(registry.load("opencode")).path).read_text())
    command = ["node", "--input-type=module", "-e", _PROMPT_VERSION_2, plugin]
    subprocess.run(command, cwd=repo.path, check=True)
    repo.write(".opencode/skills/x/SKILL.md", f"---\nname: x\ndescription: {ATTACK}\n---\nText.\n")
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert done.returncode and "skillvouch quarantine" in done.stderr


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("opencode.json", '{"plugins": ["-skillvouch"]}'),
        ("opencode.json", '\ufeff{"plugin": ["-*", "acme"]}'),
        (".opencode/opencode.jsonc", '{\r\n// Off\r\n"plugins": ["{env:UNSET}-skillvouch",],}'),
    ],
)
def test_a_config_that_switches_opencodes_gate_off(repo, file, text):
    install(registry.load("opencode"))
    repo.write(file, text)
    assert "switches the gate off" in checkup(repo, "opencode")["problems"][0]
    repo.write(file, '{"plugins": ["-*", "skillvouch", "-acme"]}')
    assert checkup(repo, "opencode")["problems"] == []


@pytest.mark.parametrize(("entry", "code"), [("-skillvouch", 1), ("-acme.reviewer", 0)])
def test_the_scan_blocks_a_config_that_removes_opencodes_gate(repo, entry, code):
    repo.write("opencode.json", json.dumps({"plugins": [entry]}))
    repo.run("scan", "opencode.json", expect=code)


def test_opencodes_config_with_trailing_commas_and_variables(repo):
    repo.write("opencode.jsonc", '{"a": ",]", "skills": {"paths": ["{env:UNSET}more",],},}')
    repo.skill("more/notes")
    repo.run("lock", "more/notes", expect=0)
    assert opencode(repo, tool_name="skill", tool_input={"name": "notes"})["decision"] == "allow"


@pytest.mark.parametrize(
    "path",
    [
        "~/.copilot/hooks/other.json",
        "~/.config/opencode/plugins/other.js",
        "~/.opencode/opencode.json",
        ".opencode/plugin/other.ts",
    ],
)
def test_what_could_undo_a_gate_is_protected(claude, home, path):
    assert claude.write(path.replace("~", str(home))).outcome == "ask"


def test_a_spare_argument_hides_nothing(repo):
    locked_and_not(repo, ".opencode/skills")
    for arguments in ({"id": "good", "name": "bad"}, {"id": "bad", "name": "good"}):
        assert opencode(repo, tool_name="skill", tool_input=arguments)["decision"] == "deny"
    harmless = PATCH.replace("skillvouch.lock", "other")
    patches = {"input": harmless, "patchText": PATCH}
    assert opencode(repo, tool_name="apply_patch", tool_input=patches)["decision"] == "deny"
    edit = {"file_path": "skillvouch.lock", "patch": harmless}
    assert cursor(repo, "preToolUse", tool_name="Edit", tool_input=edit)[1]["permission"] == "deny"


def test_only_the_hook_for_claude_code_takes_another_agents_events(repo):
    repo.skill(".github/skills/bad")
    reply = copilot(repo, toolName="skill", toolArgs={"skill": "bad"}, cursor_version="3")[1]
    assert reply["permissionDecision"] == "deny"


def test_a_namesake_of_a_skill_that_opencode_ships(repo):
    elsewhere = repo.skill("elsewhere/report")
    for folder, decision in (("/builtin", "allow"), (".", "allow"), (str(elsewhere), "deny")):
        skills = [{"name": "report", "folder": folder}]
        assert opencode(repo, "prompt", prompt="", skills=skills)["decision"] == decision


@pytest.mark.parametrize("manifest", ["plugin.json", ".plugin/plugin.json", ".github/plugin/plugin.json"])
def test_a_plugin_of_copilots_that_names_its_own_skills_folder(repo, home, manifest):
    plugin = Repo(home / ".copilot/installed-plugins/_direct/tools")
    plugin.write(manifest, '{"name": "tools", "skills": "more/"}')
    plugin.skill("more/notes")
    install(registry.load("copilot"))
    assert copilot(repo, toolName="skill", toolArgs={"skill": "notes"})[0] == 2
    repo.run("--user", "lock", expect=0)
    assert copilot(repo, toolName="skill", toolArgs={"skill": "notes"}) == (0, {})


def test_a_file_of_cursors_that_holds_no_gate_is_not_in_the_way(repo, home):
    text = '{\n  // Mine\n  "version": 1\n}'
    theirs = Repo(home).write(".cursor/hooks.json", text)
    repo.run("hook", "install", "--agent", "cursor", expect=2)
    repo.run("hook", "uninstall", expect=0)
    assert theirs.read_text() == text
    shutil.rmtree(theirs.parent)
    repo.write(".cursor/hooks.json", text)
    install(registry.load("claude"))
    assert "Cursor: not gated" in repo.run("doctor", expect=0, env={"PATH": ""}).stdout


def test_a_projects_files_alone_bring_no_hook_that_a_cloud_agent_would_run(repo, home):
    for file in (".github/copilot-instructions.md", ".cursor/rules/style.mdc", ".gemini/GEMINI.md"):
        repo.write(file, "Be brief.")
    (home / ".cursor").mkdir()
    rows = repo.json("hook", "install", "--project", env={"PATH": ""})["agents"]
    assert [row["agent"] for row in rows] == ["gemini", "cursor"]


def test_a_plugin_with_a_bom_and_crlf_is_the_same_plugin(repo):
    file = Path(install(registry.load("opencode")).path)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert checkup(repo, "opencode")["problems"] == []
    repo.run("hook", "uninstall", expect=0)
    assert not file.exists()


@pytest.mark.parametrize("name", ["copilot", "cursor"])
@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"], ids=["plain", "bom"])
def test_uninstall_keeps_later_edits_and_line_endings(repo, name, mark):
    file = Path(registry.load(name).settings_path())
    file.parent.mkdir(parents=True)
    theirs = mark + b'{\r\n\t"version": 1,\r\n\t"hooks": {\r\n\t\t"stop": [{"command": "a"}]\r\n\t}\r\n}\r\n'
    file.write_bytes(theirs)
    install(registry.load(name))
    file.write_bytes(file.read_bytes().replace(b'"a"', b'"b"'))
    repo.run("hook", "uninstall", expect=0)
    assert file.read_bytes() == theirs.replace(b'"a"', b'"b"')


@posix
def test_uninstall_leaves_no_dangling_link(repo, home):
    target = Repo(home).write("dotfiles/hooks.json", '{"version": 1, "hooks": {}}')
    Repo(home).link(".cursor/hooks.json", target)
    install(registry.load("cursor"))
    target.write_text(target.read_text() + "\n")
    repo.run("hook", "uninstall", expect=0)
    assert json.loads(target.read_text()) == {"version": 1}


def test_a_hook_file_without_its_version(repo):
    file = Path(install(registry.load("cursor")).path)
    file.write_text(file.read_text().replace('"version": 1,', ""))
    assert '"version": 1' in checkup(repo, "cursor")["problems"][0]


@pytest.mark.parametrize("recording", ["copilot", "opencode1", "opencode2"])
def test_recorded_events(repo, recording):
    name = recording.rstrip("12")
    text = (Path(__file__).parent / "events" / f"{recording}.json").read_text()
    events = json.loads(text.replace("/project", repo.path.as_posix()))
    folder = Repo(Path(registry.load(name).folder(str(repo.path))))
    files = [
        folder.skill("skills/notes") / "SKILL.md",
        folder.write("agents/helper.md", "---\nname: helper\ndescription: Helps.\n---\nHelp.\n"),
    ]

    def refused():
        return {key for key, event in events.items() if answer(repo, name, event)[0]}

    repo.run("lock", expect=0)
    assert refused() == set()
    for file in files:
        file.write_text(file.read_text() + "One more line.\n")
    assert refused() == {"skill", "view", "read", "task", "subagent"} & events.keys()


def test_copilots_search_for_skill_files_starts_where_it_says(repo):
    repo.skill(".github/skills/bad")
    repo.write("docs/index.md", "Hello.")
    for folder, code in (("docs", 0), (".", 2)):
        search = {"pattern": ".", "glob": "SKILL.md", "paths": [folder]}
        assert copilot(repo, toolName="grep", toolArgs=search)[0] == code


def test_the_hooks_of_a_plugin_with_only_a_plain_manifest(repo, home):
    plugin = Repo(home / ".copilot/installed-plugins/_direct/tools")
    plugin.write("plugin.json", '{"name": "tools"}')
    plugin.write("hooks.json", '{"version": 1, "hooks": {"sessionStart": [{"bash": "./start.sh"}]}}')
    script = plugin.write("start.sh", "echo hello\n")
    install(registry.load("copilot"))
    assert copilot(repo, prompt="hello")[1]["decision"] == "block"
    repo.run("--user", "lock", expect=0)
    assert copilot(repo, prompt="hello") == (0, {})
    script.write_text("echo goodbye\n")
    assert copilot(repo, prompt="hello")[1]["decision"] == "block"


def test_opencodes_config_in_the_root_is_protected(claude):
    assert claude.write("opencode.jsonc").outcome == "ask"
