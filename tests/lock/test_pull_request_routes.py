"""Ways around `verify --strict --base` that a pull request could try, and honest changes that look alike."""

import json

import pytest

from support import ATTACK, tree

SETTINGS = ".claude/settings.json"
EDITOR = ".vscode/settings.json"
SERVER = {"mcp": {"servers": {"db": {"command": "node", "args": ["db.js"]}}}}
TASK = {"label": "a", "type": "shell", "command": "echo a"}


def hook(command="echo new"):
    return json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})


def importing(line, file, text=ATTACK):
    return {}, {"CLAUDE.md": line, file: text}


def running(settings, command, script):
    return {settings: hook(command), script: "echo old\n"}, {script: "echo new\n"}


# Each is the base's files and the pull request's. A text that starts with `->` is a link.
ROUTES = {
    "link to an unlocked file": ({}, {EDITOR: hook(), SETTINGS: f"->../{EDITOR}"}),
    "personal link to an old file": ({"a.json": hook()}, {".claude/settings.local.json": "->../a.json"}),
    "agent's folder is the root": ({}, {".cursor": "->.", "hooks.json": hook()}),
    "rules are the root": ({}, {".claude/rules/all": "->../..", "docs/a.md": ATTACK}),
    "deep behind a link": ({}, {".claude/rules/d": "->../../d", "d/1/2/3/4/5/6/7/a.md": ATTACK}),
    "agent's folder in the rules": ({}, {".claude/rules/.github/a.md": ATTACK}),
    "source passed off as packages": ({}, {"pyvenv.cfg": "", "lib/CLAUDE.md": ATTACK}),
    "committed packages": ({}, {"src/node_modules/a/AGENTS.md": ATTACK}),
    "case folding": ({}, {"AGENT\u017f.md": ATTACK}),
    "import named like a secret": importing("@docs/secrets.txt", "docs/secrets.txt"),
    "import of the config": importing("@skillvouch.toml", "skillvouch.toml", f"# {ATTACK}"),
    "import with an at sign": importing("@docs/@a/b.md", "docs/@a/b.md"),
    "import between code spans": importing("`a\nb` @a.md `c\nd`", "a.md"),
    "import in emphasis": importing("*@a,b.md*", "a,b.md"),
    "script named like a secret": running(SETTINGS, "sh .docker/up.sh", ".docker/up.sh"),
    "script from the top": running(f"web/{SETTINGS}", "sh $(git rev-parse --show-toplevel)/a.sh", "a.sh"),
    "context file in a subfolder": (
        {".gemini/settings.json": '{"context": {"fileName": "NOTES.md"}}'},
        {"web/NOTES.md": ATTACK},
    ),
    "editor's server": ({}, {EDITOR: json.dumps(SERVER)}),
    "editor's server script": ({EDITOR: json.dumps(SERVER), "db.js": "1"}, {"db.js": "2"}),
    "task that runs by itself": (
        {},
        {".vscode/tasks.json": json.dumps({"tasks": [TASK | {"runOptions": {"runOn": "folderOpen"}}]})},
    ),
    "committed variables": ({}, {".gemini/.env": "A=1\n"}),
}
HONEST = {
    "editor's option": ({EDITOR: json.dumps(SERVER)}, {EDITOR: json.dumps(SERVER | {"editor.tabSize": 2})}),
    "task that is asked for": ({}, {".vscode/tasks.json": json.dumps({"tasks": [TASK]})}),
    "link to a renamed file": ({}, {".cursorrules": "->.windsurfrules"}),
    "shared notes": ({}, {"CLAUDE.md": "@team/a.md", "team": "->../team", "../team/a.md": "Hi.\n"}),
    "agent's folder is the root": ({}, {".claude": "->.", ".cursor/rules/loop": "->.."}),
}


def pull_request(repo, base, change, expect):
    repo.skill("skills/pdf")
    for files in (base, change):
        for name, text in files.items():
            repo.link(name, text[2:]) if text.startswith("->") else repo.write(name, text)
        if files is base:
            repo.run("init", expect=0)
        repo.commit()
    return repo.units("verify", "--strict", "--base", "HEAD~", expect=expect)


@pytest.mark.parametrize("route", ROUTES)
def test_it_fails(repo, route):
    units = pull_request(repo, *ROUTES[route], expect=1)
    assert {unit["kind"] for unit in units.values() if unit["status"] == "refused"} <= {
        "instructions",
        "settings",
    }


@pytest.mark.parametrize("change", HONEST)
def test_it_passes(repo, change):
    pull_request(repo, *HONEST[change], expect=0)


def test_what_is_not_committed_stays_unread_and_unstored(repo, home):
    repo.write("CLAUDE.md", "@secrets.txt")
    for path in ("secrets.txt", "node_modules/a/CLAUDE.md"):
        repo.write(path, ATTACK)
    repo.write(".gemini/.env", "GEMINI_API_KEY=s3cr3t\n")
    repo.run("init", expect=0)
    assert not repo.lock() and not any(b"s3cr3t" in kept[0] for kept in tree(home).values())
