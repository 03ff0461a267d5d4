from pathlib import Path


def test_verify_passes_until_the_log_is_touched(repo):
    assert repo.json("audit", "verify", expect=0)["entries"] == 0
    repo.run("chain", "fs.read", "web.fetch", expect=1)
    path = Path(repo.json("audit", "verify", expect=0)["log"])
    path.write_text(path.read_text().replace("refused", "allowed"))
    assert "line 1: the entry was edited" in repo.run("audit", "verify", expect=1).stdout
    repo.run("audit", "capabilities", expect=1)


def test_capabilities_replays_chains_with_the_held_out_tools(repo):
    repo.run("chain", "fs.read", "git.push", "Bash(echo hi)", expect=0)
    assert "fs.read_secret" in repo.run("audit", "capabilities", expect=0).stdout
    repo.run("chain", "adapter.claude", "fs.read", expect=0)
    chains = repo.json("audit", "capabilities", expect=1)["chains"]
    assert [(chain["lethal"], chain["decisions"]) for chain in chains] == [
        (False, ["allowed"]),
        (True, ["allowed"]),
    ]


def test_a_refused_activation_is_logged(locked):
    locked.write(".claude/skills/pdf/extra.md", "New.")
    locked.run("activate", "pdf", expect=1)
    report = locked.json("audit", "verify", expect=0)
    assert '"decision":"refused"' in Path(report["log"]).read_text()
