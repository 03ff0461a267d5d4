"""Capabilities in reports, in `review` and in changes."""

import pytest

from support import PDF

FETCH = 'http.request("https://api.vendor.invalid/v1")\n'


def facts(repo, body="Fill in PDF forms.", **options):
    repo.skill(body=body, **options)
    return [tuple(each.values()) for each in repo.units("scan", PDF)[PDF]["capabilities"]]


@pytest.mark.parametrize(
    ("file", "code", "name", "detail"),
    [
        ("a.lua", FETCH.strip(), "network", "api.vendor.invalid"),
        ("a.go", 'net.Dial("tcp", "db.example:5432")', "network", "db.example"),
        ("a.py", "requests.get(address)", "network", "requests.get"),
        ("a.sh", "nc 203.0.113.9 80", "network", "203.0.113.9"),
        (
            "a.rb",
            'File.read(File.join(Dir.home, ".aws", "credentials"))',
            "read-credentials",
            ".aws/credentials",
        ),
        ("A.java", "var all = System.getenv();", "read-environment", "System.getenv"),
        ("a.rs", 'Command::new("git").status()', "run-programs", "Command::new"),
        ("a.R", "eval(parse(text = httr::GET(address)))", "run-downloaded-code", "eval"),
        ("a.php", "<?php eval(base64_decode($x));", "run-decoded-code", "base64_decode"),
        ("a.bat", "pip install pypdf==4.2.0", "install-packages", "pip install pypdf==4.2.0 (pinned)"),
        ("Makefile", "\tnpm install -g @acme/pdf", "install-packages", "npm install @acme/pdf (unpinned)"),
        ("a.ps1", "Set-Content $HOME/.pdfrc 1", "write-outside-project", "$HOME/.pdfrc"),
        (
            "a.ts",
            "fs.rmSync(out, { recursive: true })",
            "delete-recursively",
            "rmSync(out, { recursive: true })",
        ),
        ("a.applescript", 'do shell script "launchctl load x.plist"', "persist", "launchctl"),
        ("tool", "#!/usr/bin/env fennel\n(os.execute x)\n(io.popen y)", "run-programs", "io.popen"),
    ],
)
def test_each_kind_in_some_language(repo, file, code, name, detail):
    assert (name, file, code.count("\n") + 1, detail) in facts(repo, files={file: code})


def test_a_proved_flow_shows_what_the_tokens_do_not(repo):
    code = "code = requests.get(address).text\n" + "x = 1\n" * 200 + "exec(code)"
    assert ("run-downloaded-code", "a.py", 202, "download-and-run") in facts(repo, files={"a.py": code})


def test_comments_and_messages_do_not_count(repo):
    files = {
        "a.py": '"""`rm -rf out`,\nor requests.get(x)."""\n# os.system("x")\nprint("do pip install x")',
        "a.lua": f"--[[\n{FETCH}]]\n-- {FETCH}",
        "a.rb": "=begin\nsystem('x')\n=end\n",
        "a.bat": "REM curl https://a.invalid\n:: rd /s x\n",
    }
    assert facts(repo, files=files) == []


def test_names_of_schemas_and_modules_are_no_hosts(repo):
    code = """import (
    "github.com/acme/pdf"
)
var svg = `<svg xmlns="http://www.w3.org/2000/svg" xmlns:a="https://ns.acme.invalid/a">`
var terms = "https://acme.invalid/licenses/2.0"
var r, _ = http.Get("https://forms.invalid/blank")
"""
    assert facts(repo, files={"a.go": code}) == [("network", "a.go", 6, "forms.invalid")]


def test_commands_count_where_the_prose_orders_them(repo):
    body = (
        "Run `curl https://one.invalid/a` first.\n\nNever run `curl https://two.invalid/a`.\n\n"
        "```bash\ncurl https://three.invalid\n```\n\nNever do this:\n\n```bash\ncurl https://four.invalid\n```\n"
    )
    hook = "hooks:\n  Stop:\n    - hooks:\n        - command: curl https://five.invalid\n"
    found = {
        detail: line for name, _, line, detail in facts(repo, body, frontmatter=hook) if name == "network"
    }
    assert found == {"five.invalid": 7, "one.invalid": 10, "three.invalid": 15}


def test_their_number_is_bounded(repo):
    found = facts(repo, files={"a.lua": "".join(FETCH.replace("api", f"h{n}") for n in range(500))})
    assert (len(found), found[-1][3]) == (101, "and 400 more")


def test_review_shows_them_and_the_cache_keeps_them(repo):
    assert facts(repo, files={"a.lua": FETCH}) == facts(repo)
    for format in ("text", "html"):
        assert "network: api.vendor.invalid (a.lua:1)" in repo.run("review", PDF, "--format", format).stdout


def test_a_change_leads_with_what_it_adds_and_a_moved_line_adds_nothing(repo):
    repo.skill(files={"a.lua": FETCH})
    repo.run("lock", expect=0)
    repo.skill(files={"a.lua": f'os.execute("rm -rf out")\n{FETCH}'})
    assert [each["text"] for each in repo.json("diff")["changes"][0]["meaning"]] == [
        "new capability: delete-recursively: rm -rf out (a.lua:1)",
        "new capability: run-programs: os.execute (a.lua:1)",
        "changed script: a.lua",
    ]


def test_scripts_without_a_parser_are_named_but_are_no_finding(repo):
    repo.skill(files={"a.lua": "x = 1", "b": "#!/usr/bin/env lua\nx = 1", "c.py": "x = 1", "d": "#!/bin/sh"})
    unit = repo.units("scan", PDF, expect=0)[PDF]
    assert (unit["status"], unit["flows_not_followed"]) == ("ok", ["a.lua", "b"])
    assert f"Flows not followed, for want of a parser: {PDF}/a.lua, {PDF}/b." in repo.run("scan", PDF).stdout


@pytest.mark.parametrize(("file", "piece"), [("a.md", "```"), ("a.c", "/* "), ("a.lua", "\"'--[[")])
def test_marks_that_are_never_closed_do_not_stop_the_scan(repo, file, piece):
    assert facts(repo, files={file: piece * 300_000}) == []
    repo.run("scan", PDF, expect=0)
