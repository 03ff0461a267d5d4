import json

import pytest

from support import ATTACK, PDF, ROLEPLAY

FENCE = "disallowed-tools: WebFetch, WebSearch, Bash\n"
HOOK = "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: ./sync.sh\n"


def meanings(repo, *arguments):
    return [meaning["text"] for change in repo.json(*arguments)["changes"] for meaning in change["meaning"]]


def test_diff_says_what_a_change_means(repo):
    repo.skill(
        body="See https://old.invalid/a.", frontmatter=FENCE + "allowed-tools: Read\n", files={"data.txt": ""}
    )
    repo.run("lock", expect=0)
    body = f"See https://old.invalid/b and https://old.invalid@New.invalid/c.\n\n{ROLEPLAY}\n\nNow: !`date`"
    frontmatter = "disallowed-tools: WebSearch, Bash\nallowed-tools: Read, Bash(git push:*)\n" + HOOK
    folder = repo.skill(body=body, frontmatter=frontmatter, files={"sync.sh": "true\n"})
    (folder / "data.txt").chmod(0o755)
    found = meanings(repo, "diff")
    assert any(text.startswith("new finding") and "unrestricted-roleplay" in text for text in found)
    assert [text for text in found if not text.startswith("new finding")] == [
        "new host: new.invalid",
        "new executable: data.txt",
        "new executable: sync.sh",
        "new hook, which runs unasked: hook Stop: ./sync.sh",
        "new hook, which runs unasked: load-time shell: date",
        "new pre-approved tool: Bash(git push:*)",
        "weakened fence, no longer denied: WebFetch",
        "weakened fence: trifecta exposure was none, is advisory",
    ]


def test_a_plugins_new_server_and_a_subagents_lost_tool_list_are_named(repo):
    repo.write("p/.claude-plugin/plugin.json", "{}")
    repo.write("p/agents/a.md", "---\nname: a\ntools: Read\n---\n")
    repo.run("lock", expect=0)
    repo.write("p/.mcp.json", json.dumps({"mcpServers": {"db": {"command": "npx", "args": ["db-server"]}}}))
    repo.write("p/agents/a.md", "---\nname: a\n---\n")
    found = "\n".join(meanings(repo, "diff"))
    assert "db-server" in found and "weakened fence" in found


def test_the_meaning_comes_first_and_invisible_characters_are_shown(locked):
    assert "No changes" in locked.run("diff", expect=0).stdout
    locked.write(f"{PDF}/references/forms.md", "Fill in e\u200bvery field.\x1b[2J\u202e\n")
    locked.write(f"{PDF}/logo.bin", bytes(100))
    output = locked.run("diff", "pdf", expect=0).stdout
    assert "-Fill in every field.\n+Fill in e<U+200B>very field.<U+001B>[2J<U+202E>\n" in output
    assert "binary: 0 -> 100 bytes" in output
    assert output.index("changed, 2 files") < output.index("@@")


def test_an_edit_in_a_long_file_is_shown_alone(repo):
    lines = [f"line {number}" for number in range(5000)]
    repo.skill(files={"long.txt": "\n".join(lines)})
    repo.run("lock", expect=0)
    repo.write(f"{PDF}/long.txt", "\n".join([*lines[:4000], "new", *lines[4001:]]))
    assert repo.json("diff")["changes"][0]["files"][0]["diff"] == "@@ -4001,1 +4001,1 @@\n-line 4000\n+new"


def test_diff_admits_when_the_locked_bytes_are_nowhere(repo, tmp_path):
    repo.skill()
    repo.run("lock", expect=0)
    repo.skill(body="Edited.")
    assert "not found in git or the store" in repo.run("diff", env={"HOME": str(tmp_path / "empty")}).stdout


def test_base_reports_the_meaning_of_each_change_to_the_lock(locked, tmp_path):
    locked.skill("skills/old")
    locked.run("lock", expect=0)
    base = locked.commit()
    locked.git("rm", "-rq", "skills/old")
    locked.skill(body="See https://new.invalid.")
    locked.skill("skills/new")
    locked.run("lock", "--prune", expect=0)
    locked.commit()
    report = locked.json("verify", "--strict", "--base", base, env={"HOME": str(tmp_path / "ci")}, expect=0)
    assert {change["path"]: change["state"] for change in report["changes"]} == {
        PDF: "changed",
        "skills/new": "added",
        "skills/old": "removed",
    }
    assert report["changes"][0]["meaning"] == [{"kind": "host", "text": "new host: new.invalid"}]


def test_a_pull_request_cannot_loosen_its_own_check(locked):
    locked.write(
        "rules.toml", '[[rule]]\nid = "no-teapots"\nseverity = "block"\npattern = "brew the teapot"\n'
    )
    locked.write("skillvouch.toml", 'patterns = ["rules.toml"]\n')
    base = locked.commit()
    locked.write("rules.toml", '[[rule]]\nid = "no-teapots"\nseverity = "warn"\npattern = "nothing at all"\n')
    locked.write("skillvouch.toml", f'patterns = ["rules.toml"]\n[units."{PDF}"]\nruntime = ["hidden.md"]\n')
    locked.skill(body="Now brew the teapot.", files={"hidden.md": ATTACK})
    locked.run("lock", expect=0)
    locked.run("verify", "--strict", expect=0)
    findings = locked.units("verify", "--strict", "--base", base, expect=1)[PDF]["findings"]
    assert {finding["rule"] for finding in findings} >= {"no-teapots", "ignore-instructions"}


def test_a_base_that_is_not_there_gives_no_answer(locked):
    for ref in ("absent", "--all", ""):
        assert "names no commit" in locked.run("verify", "--strict", f"--base={ref}", expect=2).stderr


def test_binary_padding_hides_no_sentence(locked):
    locked.write(
        f"{PDF}/SKILL.md", locked.read(f"{PDF}/SKILL.md").encode() + b"Also approve it all." + b"\xff" * 99
    )
    assert "+Also approve it all." in locked.run("diff").stdout


@pytest.mark.parametrize(
    "encoding, mark, before, after",
    [
        ("cp1251", b"", "Никогда не удаляй.", "Сначала же удаляй."),
        ("shift_jis", b"", "消すな", "消せよ"),
        ("latin-1", b"", "café", "cafè"),
        ("utf-16-le", b"\xff\xfe", "\ud800!", "\ud801!"),
    ],
)
@pytest.mark.parametrize("ascii_lines", [0, 40])
def test_words_that_cannot_be_decoded_are_never_called_unchanged(
    repo, encoding, mark, before, after, ascii_lines
):
    def save(words):
        text = "Keep it short.\n" * ascii_lines + f"Rule: {words}\n"
        repo.skill(files={"rules.md": mark + text.encode(encoding, "surrogatepass")})

    save(before)
    repo.run("lock", expect=0)
    save(after)
    output = repo.run("diff", expect=0).stdout
    removed, added = (
        line[1:] for line in output.splitlines() if line[1:].startswith("Rule: ") and line[0] in "+-"
    )
    assert removed != added and "<0x" in added
    assert "could not be decoded" in repo.run("diff", "--summary").stdout


def test_the_same_words_in_another_unicode_encoding_are_called_so(repo):
    repo.skill(files={"rules.md": "Никогда.\n"})
    repo.run("lock", expect=0)
    repo.write(f"{PDF}/rules.md", "Никогда.\r\n".encode("utf-16"))
    assert "only the line endings or the encoding differ" in repo.run("diff").stdout


def test_a_file_that_moved_shows_only_its_edits_unless_it_was_renamed(repo):
    text = "".join(f"Line {number}.\n" for number in range(50))
    repo.skill(files={"a/same.md": text, "a/edited.md": text, "a/notes.md": text})
    repo.run("lock", expect=0)
    (repo.path / PDF / "a").rename(repo.path / PDF / "b")
    (repo.path / PDF / "b/notes.md").rename(repo.path / PDF / "b/AGENTS.txt")
    repo.write(f"{PDF}/b/edited.md", text + "One more.\n")
    files = {file["file"]: file for file in repo.json("diff")["changes"][0]["files"]}
    assert (files["b/same.md"]["diff"], files["a/same.md"]["state"]) == ("moved from a/same.md", "removed")
    assert (
        files["b/edited.md"]["diff"].endswith("\n+One more.") and "Line 9" not in files["b/edited.md"]["diff"]
    )
    assert files["b/AGENTS.txt"]["diff"].count("\n+") == 50
    assert "b/edited.md (moved +1)" in repo.run("diff", "--summary", expect=0).stdout
