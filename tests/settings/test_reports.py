"""What a scan of a stranger's repository says in each format."""

import json

import pytest

from support import Repo


def test_json_lines_list_what_runs_unasked_as_json_does(repo):
    repo.write(".claude/settings.json", '{"apiKeyHelper": "get-key"}')
    repo.write(".mcp.json", '{"mcpServers": {"a": {"command": "a"}}}')
    lines = map(json.loads, repo.run("scan", "--format", "jsonl").stdout.splitlines())
    rows = sorted((row for line in lines for row in line["runs_unasked"]), key=lambda row: row["unit"])
    assert len(rows) == 2 and rows == repo.json("scan")["runs_unasked"]


@pytest.mark.parametrize("command", [("scan",), ("scan", "--format", "jsonl"), ("review",)])
def test_what_a_source_has_and_its_copy_lacks_is_said(repo, tmp_path, command):
    source = Repo.create(tmp_path / "source")
    source.skill()
    source.write(".gitmodules", "")
    source.commit()
    result = repo.run(*command, source.path.as_uri(), expect=0)
    assert "Submodules were not fetched" in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".github/lsp.json", '{"lspServers": {"a": {"command": "start-it"}}}'),
        (".cursor/worktrees.json", '{"setup-worktree": ["start-it"]}'),
        (".codex/environments/environment.toml", '[setup]\nscript = "start-it"\n'),
    ],
)
def test_language_servers_and_worktree_setup_are_listed(repo, path, text):
    repo.write(path, text)
    assert [row["command"] for row in repo.json("scan")["runs_unasked"]] == ["start-it"]
