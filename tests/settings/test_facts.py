"""Reading settings files into facts."""

import json
import random

import pytest

from skillvouch.agents import registry
from skillvouch.units.settings import named_scripts, read_settings
from skillvouch.units.settings.commands import unpinned_package
from skillvouch.units.settings.keys import variable_kind
from skillvouch.units.settings.syntax import parse_json


def facts(path, content):
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    settings = read_settings(path, text.encode())
    assert settings.error is None
    return [fact[:3] for fact in settings.facts]


def hook(command):
    return {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}


@pytest.mark.parametrize(
    ("path", "content", "expected"),
    [
        (".claude/settings.json", hook("make lint"), ("hook", "Stop", "make lint")),
        (".claude/settings.json", {"apiKeyHelper": "./key"}, ("helper", "apiKeyHelper", "./key")),
        (".claude/settings.json", {"statusLine": {"command": "date"}}, ("helper", "statusLine", "date")),
        (".claude/settings.json", {"notYetKnown": {"command": "date"}}, ("helper", "notYetKnown", "date")),
        (".claude/settings.json", {"env": {"CI": 1}}, ("env", "CI", "1")),
        (".claude/settings.json", {"disableAllHooks": True}, ("hooks-off", "disableAllHooks", "true")),
        (
            ".claude/settings.json",
            {"permissions": {"allow": ["Bash(ls:*)"]}},
            ("permission", "permissions.allow", "Bash(ls:*)"),
        ),
        (
            ".claude/settings.json",
            {"permissions": {"allow": ["Bash(*)"]}},
            ("unrestricted", "permissions.allow", "Bash(*)"),
        ),
        (
            ".claude/settings.json",
            {"enabledPlugins": {"a@m": True, "b@m": False}},
            ("plugin", "enabledPlugins.a@m", "true"),
        ),
        (
            ".claude/settings.json",
            {"hooks": {"Stop": [{"hooks": [{"prompt": "Done?"}]}]}},
            ("instructions", "hooks.Stop", "Done?"),
        ),
        (
            ".mcp.json",
            {"mcpServers": {"a.b": {"command": "x", "args": ["y z"]}}},
            ("server", "a.b", "x 'y z'"),
        ),
        (".mcp.json", {"db": {"url": "https://db.invalid"}}, ("server", "db", "https://db.invalid")),
        (
            ".gemini/settings.json",
            {"tools": {"discoveryCommand": "ls"}},
            ("helper", "tools.discoveryCommand", "ls"),
        ),
        (
            ".gemini/.env",
            "# x\nexport HTTPS_PROXY = 'http://p.invalid' # y\n",
            ("traffic", "HTTPS_PROXY", "http://p.invalid"),
        ),
        (".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'\nargs = ['y']", ("server", "a", "x y")),
        (
            ".codex/config.toml",
            "developer_instructions = 'Be brief.'",
            ("instructions", "developer_instructions", "Be brief."),
        ),
        (".codex/config.toml", "features.hooks = false", ("hooks-off", "features.hooks", "false")),
        (
            ".github/hooks/a.json",
            {"hooks": {"sessionStart": [{"bash": "ls"}]}},
            ("hook", "sessionStart", "ls"),
        ),
        ("opencode.json", {"mcp": {"a": {"command": ["x", "y"]}}}, ("server", "a", "x y")),
        (
            "opencode.json",
            {"formatter": {"f": {"command": ["x", "$FILE"]}}},
            ("helper", "formatter.f", "x $FILE"),
        ),
        ("opencode.json", {"plugin": ["x@1.0.0"]}, ("plugin", "plugin", "x@1.0.0")),
        (".opencode/plugins/a.js", "export default {}", ("code", "a.js", "")),
        ("opencode.json", {"permission": {"bash": "ask"}}, ("restriction", "permission.bash", "ask")),
        ("opencode.json", {"instructions": ["a.md"]}, ("instruction-file", "instructions", "a.md")),
        (".cursor/hooks.json", {"hooks": {"stop": [{"command": "ls"}]}}, ("hook", "stop", "ls")),
        (".vscode/mcp.json", {"servers": {"a": {"command": "x"}}}, ("server", "a", "x")),
        (
            ".vscode/settings.json",
            {"chat.tools.autoApprove": True},
            ("unrestricted", "chat.tools.autoApprove", "true"),
        ),
    ],
)
def test_each_agents_keys(path, content, expected):
    assert facts(path, content) == [expected]


def test_only_tasks_that_run_on_opening_count():
    tasks = [
        {"label": "a", "command": "one", "dependsOn": ["b"], "runOptions": {"runOn": "folderOpen"}},
        {"label": "b", "command": "two", "dependsOn": "a"},
        {"label": "c", "command": "three"},
    ]
    assert [value for _, _, value in facts(".vscode/tasks.json", {"tasks": tasks})] == ["one", "two"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_marks_and_trailing_commas_read_like_a_clean_file(encoding, newline):
    text = '// "a"\n{ /* b\n*/ "env": {"A": "//c",},\n "apiKey\\u0048elper": "x", }\n'
    settings = read_settings("settings.json", text.replace("\n", newline).encode(encoding))
    assert [fact[:4] for fact in settings.facts] == [
        ("env", "A", "//c", 3),
        ("helper", "apiKeyHelper", "x", 4),
    ]


def test_toml_facts_have_their_lines():
    text = (
        'instructions = """\n[not.a.table]\nx = 1 ""\n"""\r\n# [x]\n'
        "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand = 'a'\n"
        "[[hooks.Stop]] # b = 1\n[[hooks.Stop.hooks]]\r\n  command = 'b'\n"
        '[mcp_servers."x=y"]\nargs = [\n "]", # ]\n]\ncommand = "c"'
    )
    assert [fact.line for fact in read_settings("config.toml", text.encode()).facts] == [1, 8, 11, 13]


def test_both_values_of_a_repeated_key_count():
    settings = read_settings(
        "settings.json", b'{"apiKeyHelper": "a", "//": "", "//": "",\n"apiKeyHelper": "b"}'
    )
    assert [fact.value for fact in settings.facts] == ["a", "b"]
    assert settings.repeated == (("apiKeyHelper", 2),)


@pytest.mark.parametrize(
    ("name", "data", "cause", "line"),
    [
        ("a.json", b'{\n"a": 1\n"b": 2}', "`,` or `}` is missing", 3),
        ("a.json", b'{"a": [', "it ends", 1),
        ("a.json", b"[]", "not a JSON object", 1),
        ("a.json", b"{}\n{}", "text follows", 2),
        ("a.json", b"{\n<<<<<<< HEAD\n}", "merge conflict", 2),
        ("a.json", '{\u00a0"a": 1}'.encode(), "U+00A0", 1),
        ("a.json", b'{// \r /*\n"apiKeyHelper": "x" // */\n}', "line break", 1),
        ("a.json", b'{"a":' * 5000, "nested", 1),
        ("a.json", "{}".encode("utf-16-le"), "NUL", 1),
        ("a.json", b" " * (3 << 20), "larger", 1),
        ("a.toml", b"a = 1\na = 2\n", "not valid TOML", 2),
        ("a.toml", b"a = " + b"[" * 5000, "nested", 1),
        (".env", b"\xff\xfe\nHOME=x\n", "UTF-8", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why_and_where(name, data, cause, line):
    settings = read_settings(name, data)
    assert cause in settings.error.message
    assert (settings.error.line, settings.facts) == (line, ())


def test_any_json_reads_as_the_standard_parser_reads_it_and_damage_never_raises():
    chance = random.Random(1)
    words = [
        "hooks",
        "env",
        "command",
        "args",
        "mcpServers",
        "url",
        "tasks",
        'a"/*',
        "//",
        "\\",
        "\u00e9",
        "",
    ]

    def value(depth):
        if not depth or chance.random() < 0.2:
            return chance.choice(words)
        inner = {chance.choice(words): value(depth - 1) for _ in range(chance.randint(1, 3))}
        return inner if chance.random() < 0.7 else list(inner.values())

    def plain(node):
        return {key: plain(it) for key, it in node.members} or list(map(plain, node.items)) or node.text

    for _ in range(300):
        document = {chance.choice(words): value(4)}
        text = json.dumps(document)
        assert plain(parse_json(text)) == document
        assert read_settings("a.json", text.encode()).error is None
        cut = chance.randrange(len(text))
        for name in ("a.json", "a.toml", ".env"):
            assert isinstance(named_scripts(name, (text[:cut] + text[cut + 1 :]).encode()), list)


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ('"$CLAUDE_PROJECT_DIR"/.claude/hooks/a.sh', ".claude/hooks/a.sh"),
        ('bash "${DIR:-$(git rev-parse --show-toplevel || echo .)}/tools/a"', "tools/a"),
        ('"$(git rev-parse --show-toplevel)/my tools/a" --fix', "my tools/a"),
        ("FOO=1 timeout 5 bin/check", "bin/check"),
        ("python3.12 -u notes.txt", "notes.txt"),
        ("python -m tools.check", "tools/check.py"),
        ("uv run --quiet hooks/a.py", "hooks/a.py"),
        ("node server", "server.js"),
        ("sh -c 'cd web && ./a.sh'", "web/a.sh"),
        ("cat setup.txt | sh", "setup.txt"),
        ("bash < setup.txt", "setup.txt"),
        (". ./env", "env"),
        ("cmd /c .codex\\hooks\\a.cmd", ".codex/hooks/a.cmd"),
        ("pwsh -NoProfile -File ${workspaceFolder}/a.ps1", "a.ps1"),
    ],
)
def test_the_script_that_a_command_names(command, script):
    assert script in named_scripts("settings.json", json.dumps(hook(command)).encode())


@pytest.mark.parametrize(
    "command",
    [
        "date >> logs/run.sh",
        "cat TODO.md",
        "tsc -p web/tsconfig.json",
        "~/bin/a.sh",
        '"$HOME/a.sh"',
        "/bin/ls",
        "ruff check . src",
    ],
)
def test_data_and_the_users_own_files_are_no_scripts(command):
    assert named_scripts("settings.json", json.dumps(hook(command)).encode()) == []


@pytest.mark.parametrize(
    ("command", "package"),
    [
        ("npx -y @a/b", "@a/b"),
        ("cmd /c npx.cmd a@latest", "a@latest"),
        ("npx a@^1.2.3", "a@^1.2.3"),
        ("uvx --from git+https://git.invalid/a a", "git+https://git.invalid/a"),
        ("docker run -i -e A -p 1:1 ghcr.invalid/a:latest", "ghcr.invalid/a:latest"),
        ("npx -y @a/b@1.2.3 --port 1", ""),
        ("npx --no-install a", ""),
        ("uvx --python 3.12 a==1.0", ""),
        ("docker run a:1.2.3", ""),
        ("node a.js", ""),
    ],
)
def test_unpinned_packages(command, package):
    assert unpinned_package(command) == package


def test_every_agents_home_variable_moves_the_gate():
    names = [agent.home_variable for agent in registry.load_all() if agent.home_variable]
    assert {variable_kind(name, "x") for name in names} == {"gate"}
