import json
import os
import subprocess
import sys

import pytest

import skillvouch
from skillvouch.cli.app import _MODULES
from support import ATTACK, PDF, ROOT
from terminal import COMMAND, in_terminal


@pytest.mark.real_process
def test_help_lists_every_command_and_version_prints(repo):
    listed = repo.run("--help", expect=0).stdout.split("Every day:")[1]
    names = {line.split()[0] for line in listed.splitlines() if line.startswith("  ") and line[2] != " "}
    assert names >= {command for commands in _MODULES.values() for command in commands}
    assert repo.run("--version", expect=0).stdout == f"skillvouch {skillvouch.__version__}\n"


@pytest.mark.real_process
def test_the_shell_completes_commands(repo):
    env = {"_SKILLVOUCH_COMPLETE": "complete_bash", "COMP_WORDS": "skillvouch ver", "COMP_CWORD": "1"}
    assert repo.run(env=env, expect=0).stdout.split() == ["verify"]


@pytest.mark.real_process
def test_the_json_report_keeps_its_contract(locked):
    locked.skill(body=ATTACK)
    report = locked.json("verify", "--strict", expect=1)
    (unit,) = report["units"]
    assert (report["schema"], unit["path"], unit["name"], unit["kind"], unit["status"]) == (
        1,
        PDF,
        "pdf",
        "skill",
        "refused",
    )
    assert unit["integrity"] == [{"file": "SKILL.md", "state": "drift"}]
    expected = {"rule": "ignore-instructions", "category": "instruction-override", "severity": "block"}
    expected |= {"file": "SKILL.md", "line": 6, "column": 1, "excerpt": ATTACK}
    assert unit["findings"][0].items() >= expected.items()
    legs = ["private_data", "untrusted_input", "external_comm"]
    assert unit["trifecta"].items() >= {"exposure": "advisory", "fence": "none", "legs": legs}.items()


@pytest.mark.parametrize(
    "arguments",
    [
        ["scan", "--no-cache", PDF],
        ["verify"],
        ["verify", "pdf", "--integrity", "--strict", "--format", "json"],
    ],
)
@pytest.mark.real_process
def test_the_shortcut_gives_what_typer_gives(locked, arguments):
    locked.skill(body=ATTACK)
    short = locked.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    usual = locked.run(*arguments, "--jobs", "1")
    assert (short.returncode, short.stdout) == (usual.returncode, usual.stdout)
    assert "typer" not in short.stderr


@pytest.mark.real_process
def test_plain_verify_and_list_never_fail(repo):
    repo.skill(body=ATTACK)
    assert "--strict would fail" in repo.run("verify", expect=0).stdout
    assert "refused  skill     PUX   pdf" in repo.run("list", expect=0).stdout


@pytest.mark.parametrize(
    ("cwd", "query"),
    [
        (".", "pdf"),
        (".", f"{PDF}/"),
        (".", f"{PDF}/scripts/fill.py"),
        (".", f"{PDF}/deleted.md"),
        (PDF, "."),
        (PDF, PDF),
        (".", ".claude"),
    ],
)
def test_a_unit_is_a_name_a_path_or_a_file_inside_it(locked, cwd, query):
    locked.skill("skills/other")
    assert list(locked.units("verify", "--strict", query, cwd=cwd, expect=0)) == [PDF]


@pytest.mark.real_process
def test_directory_option_works_before_and_after_the_command(locked):
    locked.run("-C", "project", "verify", "--strict", cwd="..", expect=0)
    locked.run("verify", "--strict", "-C", f"project/{PDF}", cwd="..", expect=0)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["verify", "pdff"], "did you mean `pdf`"),
        (["scan", "absent"], "absent does not exist"),
        (["-C", "absent", "list"], "absent cannot be entered"),
        (["verify", "--dry-run"], "go with --fix"),
        (["scan", "--output", "skillvouch.lock/x"], "cannot be written"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(locked, arguments, named):
    assert named in locked.run(*arguments, expect=2).stderr


@pytest.mark.real_process
def test_an_error_is_json_too(repo):
    assert "no lock" in repo.json("verify", "--strict", expect=2)["error"]


def test_scan_judges_whatever_it_is_pointed_at(repo):
    repo.write("../loose/notes.txt", ATTACK)
    repo.skill(files={"references/a.md": ATTACK})
    repo.run("scan", "../loose", expect=1)
    repo.run("scan", "../loose/notes.txt", expect=1)
    assert list(repo.units("scan", f"{PDF}/SKILL.md", expect=1)) == [PDF]


@pytest.mark.real_process
def test_jsonl_has_one_unit_a_line(repo):
    repo.skill()
    repo.skill("skills/evil", body=ATTACK)
    lines = repo.run("scan", "--format", "jsonl", expect=1).stdout.splitlines()
    assert [json.loads(line)["status"] for line in lines] == ["ok", "refused"]


@pytest.mark.real_process
def test_output_survives_a_legacy_console(repo):
    repo.skill(".claude/skills/日本語", body=f"{ATTACK} 日本語 \U0001f600")
    assert "\\u65e5" in repo.run("scan", env={"PYTHONIOENCODING": "cp1252"}, expect=1).stdout


@pytest.mark.parametrize(
    ("arguments", "code"), [(["scan"], 1), (["scan", "--format", "jsonl"], 1), (["list"], 0)]
)
def test_a_closed_pipe_keeps_the_exit_code(repo, arguments, code):
    repo.skill(body=ATTACK)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments], cwd=repo.path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


def redirected(repo, redirection, *arguments):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *arguments]
    return subprocess.run(command, cwd=repo.path, capture_output=True, text=True)


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_keep_the_exit_code(repo, closed):
    repo.skill()
    for command, code in (
        ("verify --strict", 2),
        ("lock", 0),
        ("activate pdf", 0),
        ("--help", 0),
        ("nope", 2),
    ):
        done = redirected(repo, closed, *command.split())
        assert done.returncode == code and "bug" not in done.stderr, command


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_lost_result_is_an_error_and_a_lost_message_is_not(locked):
    for command in ("verify", "verify --format json", "activate pdf", "diff nope --format json", "--help"):
        done = redirected(locked, ">/dev/full", *command.split())
        assert done.returncode == 2 and done.stderr.count("error:") == 1, done.stderr
        assert "Exception" not in done.stderr and ("No space" in done.stderr or "nope" in command)
    for command, code in (("verify -o report", 0), ("diff nope", 2), ("nope", 2)):
        assert redirected(locked, "2>/dev/full", *command.split()).returncode == code


def test_colour_is_for_a_terminal_that_wants_it(repo):
    repo.skill(body=ATTACK)
    assert "\x1b[1;31m" in in_terminal(repo, "scan")[1]
    assert "\x1b[1;31m" not in in_terminal(repo, "scan", NO_COLOR="1")[1]
    assert "\x1b" not in repo.run("scan").stdout


def test_lock_shows_a_person_the_change_and_asks(locked):
    locked.skill(body="See https://new.invalid/docs.")
    code, screen = in_terminal(locked, "lock", keys="n\n")
    assert code == 1 and "new host: new.invalid" in screen
    assert locked.states()
    assert in_terminal(locked, "lock", keys="y\n")[0] == 0
    assert not locked.states()


def test_the_demo_plays_through():
    done = subprocess.run([sys.executable, ROOT / "scripts/demo.py"], capture_output=True, text=True)
    assert done.returncode == 0 and "helpful-formatter is refused" in done.stderr, done.stdout + done.stderr


def test_files_outside_every_unit_are_passed_over_among_others(locked):
    locked.write("README.md", "Hello.")
    assert list(locked.units("verify", "--strict", "README.md", f"{PDF}/SKILL.md", expect=0)) == [PDF]
    locked.run("verify", "--strict", "README.md", expect=2)
