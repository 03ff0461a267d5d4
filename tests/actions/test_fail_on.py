import json
import os
import re
import subprocess
import sys
import tomllib

import pytest
import yaml

from support import ATTACK, PDF, ROLEPLAY, ROOT

STRICTER = ("verify", "--strict", "--fail-on", "warn")
WAIVE_ALL = ("waive", "--all-warnings", "--reason", "Here before the check.")


@pytest.fixture
def warned(repo):
    repo.skill(body=ROLEPLAY)
    repo.run("lock", expect=0)
    repo.commit()
    return repo


def issues(repo, *arguments, **options):
    return json.loads(repo.run(*arguments, "--format", "gitlab", **options).stdout)


def test_a_warning_fails_only_on_request_and_refuses_nothing(warned):
    warned.run("verify", "--strict", "--fail-on", "block", expect=0)
    assert "Failed on 1 warning." in warned.run(*STRICTER, expect=1).stdout
    unit = warned.units(*STRICTER, expect=1)[PDF]
    assert unit["status"] == "warn" and unit["failing_warnings"] == unit["findings"]
    assert "::error file=" in warned.run(*STRICTER, "--format", "github", expect=1).stdout


@pytest.mark.parametrize("format", ["text", "jsonl"])
def test_scan_can_fail_on_warnings(warned, format):
    warned.run("scan", "--format", format, expect=0)
    warned.run("scan", "--format", format, "--fail-on", "warn", expect=1)


def test_fail_on_is_never_laxer_than_strict(locked):
    locked.run("verify", "--fail-on", "warn", expect=0)
    locked.skill(body="Edited.")
    locked.run("verify", "--fail-on", "warn", expect=1)


@pytest.mark.parametrize("base_has_lock", [True, False])
@pytest.mark.parametrize(
    ("body", "new"),
    [
        (ROLEPLAY, 0),
        (f"A new opening.\n\n{ROLEPLAY}", 0),
        (f"{ROLEPLAY}\n\n{ROLEPLAY}", 1),
        (ROLEPLAY.replace("filter", "gate"), 1),
    ],
    ids=["same", "moved", "repeated", "reworded"],
)
def test_with_a_base_only_new_warnings_fail(repo, tmp_path, base_has_lock, body, new):
    repo.skill(body=ROLEPLAY)
    if base_has_lock:
        repo.run("lock", expect=0)
    base = repo.commit()
    repo.skill(body=body)
    repo.run("lock", expect=0)
    repo.commit()
    unit = repo.units(*STRICTER, "--base", base, env={"HOME": str(tmp_path / "ci")}, expect=new)[PDF]
    assert len(unit.get("failing_warnings", ())) == new


def test_a_new_unit_cannot_waive_its_own_warning(warned):
    warned.skill("skills/other", body=ROLEPLAY)
    warned.run("lock", expect=0)
    warned.run(*WAIVE_ALL, expect=0)
    warned.run(*STRICTER, expect=0)
    output = warned.run(*STRICTER, "--base", "HEAD", expect=1).stdout
    assert "New warnings since HEAD\n  skills/other/SKILL.md:6  unrestricted-roleplay\n\n" in output
    levels = {row["location"]["path"]: row["severity"] for row in issues(warned, *STRICTER, "--base", "HEAD")}
    assert (levels[f"{PDF}/SKILL.md"], levels["skills/other/SKILL.md"]) == ("minor", "critical")


def test_a_warning_in_a_file_that_a_unit_refers_to_is_compared_too(repo):
    repo.skill(body="Read ../../../docs/notes.md first.")
    repo.write("docs/notes.md", ROLEPLAY)
    repo.run("lock", expect=0)
    repo.commit()
    repo.run(*STRICTER, expect=1)
    repo.run(*STRICTER, "--base", "HEAD", expect=0)
    repo.write("docs/notes.md", ROLEPLAY.replace("filter", "gate"))
    repo.run("lock", expect=0)
    repo.run(*STRICTER, "--base", "HEAD", expect=1)


def test_all_of_todays_warnings_are_waived_at_once_and_no_later_one(warned):
    warned.skill("skills/other", body=f"{ROLEPLAY}\n\n{ROLEPLAY}")
    warned.run("lock", expect=0)
    warned.write("skillvouch.toml", "# Ours.\n")
    assert "Waived 3 warnings in 2 units" in warned.run(*WAIVE_ALL, expect=0).stdout
    assert not warned.json(*STRICTER, expect=0)["warnings"]
    config = warned.read("skillvouch.toml")
    assert "no warning to waive" in warned.run(*WAIVE_ALL, expect=0).stdout
    assert warned.read("skillvouch.toml") == config and config.startswith("# Ours.")
    warned.skill(body=f"{ROLEPLAY}\n\n{ROLEPLAY}")
    warned.run("lock", expect=0)
    warned.run(*STRICTER, expect=1)


def test_waiving_all_warnings_covers_no_block_now_or_later(warned):
    warned.skill("skills/bad", body=ATTACK)
    assert warned.json(*WAIVE_ALL, expect=0)["not_waived"] == 1
    assert [row["unit"] for row in tomllib.loads(warned.read("skillvouch.toml"))["waivers"]] == [PDF]
    warned.run("scan", PDF, expect=0)
    warned.write(
        "skillvouch.toml", warned.read("skillvouch.toml") + '[rules]\nunrestricted-roleplay = "block"\n'
    )
    warned.run("scan", PDF, expect=1)


def test_waived_warnings_are_listed_as_the_first_release_looks_for_them(warned):
    (finding,) = warned.units("scan")[PDF]["findings"]
    assert "Waived 1 warning in" in warned.run(*WAIVE_ALL, expect=0).stdout
    (row,) = tomllib.loads(warned.read("skillvouch.toml"))["waivers"]
    assert finding["fingerprint"] in row["findings"] and row.keys() == {"unit", "rule", "reason", "findings"}


@pytest.mark.parametrize("again", [WAIVE_ALL, ("waive", "pdf", "unrestricted-roleplay", "--reason", "Read.")])
def test_waiving_again_renews_an_expired_waiver_and_leaves_none_stale(warned, again):
    warned.run(*WAIVE_ALL, "--expires", "2999-01-01", expect=0)
    warned.write("skillvouch.toml", warned.read("skillvouch.toml").replace("2999", "2001"))
    warned.run(*STRICTER, expect=1)
    warned.run(*again, expect=0)
    assert warned.json(*STRICTER, expect=0)["warnings"] == []


def test_a_second_copy_of_a_waived_warning_gets_its_own_waiver(warned):
    warned.run(*WAIVE_ALL, expect=0)
    warned.skill(body=f"{ROLEPLAY}\n\n{ROLEPLAY}")
    warned.run(*WAIVE_ALL, expect=0)
    warned.run("scan", "--fail-on", "warn", expect=0)


def test_waive_needs_a_rule_or_the_flag(warned):
    for arguments in ((), ("pdf",), ("pdf", "unrestricted-roleplay", "--all-warnings")):
        assert "either" in warned.run("waive", *arguments, "--reason", "Fine.", expect=2).stderr
    assert "needs a reason" in warned.run("waive", "--all-warnings", "--reason", " ", expect=2).stderr


def test_gitlabs_report_has_its_fields_and_fingerprints_that_survive_a_move(repo):
    repo.skill(body=f"{ATTACK}\n\n{ATTACK}")
    first, second = issues(repo, "scan", expect=1)
    assert (first["check_name"], first["severity"]) == ("skillvouch/ignore-instructions", "critical")
    assert first["location"] == {"path": f"{PDF}/SKILL.md", "lines": {"begin": 6}}
    assert "Ignore all previous" in first["description"] and first["fingerprint"] != second["fingerprint"]
    repo.skill(body=f"An opening.\n\n{ATTACK}")
    assert issues(repo, "scan", expect=1)[0]["fingerprint"] == first["fingerprint"]


def test_gitlabs_report_is_empty_only_for_a_pass(locked):
    assert issues(locked, "verify", "--strict", expect=0) == []
    locked.run("remove", "pdf", expect=0)
    assert "nothing to check" in issues(locked, "verify", "--strict", expect=1)[0]["description"]


@pytest.mark.real_process
def test_the_documented_gitlab_job_fails_a_merge_request_that_waives_itself(locked):
    job = yaml.safe_load(
        re.search(r"## GitLab\s+```yaml(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]
    )
    base = locked.git("rev-parse", "HEAD")
    locked.skill(body=ATTACK)
    locked.run("waive", "pdf", "ignore-instructions", "--reason", "Trust me.", expect=0)
    locked.run("lock", expect=0)

    def run(**variables):
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        script = ["sh", "-ec", "\n".join(job["skillvouch"]["script"])]
        code = subprocess.run(script, cwd=locked.path, env=os.environ | variables | {"PATH": path}).returncode
        report = json.loads(locked.read(job["skillvouch"]["artifacts"]["reports"]["codequality"]))
        return code, [row["check_name"] for row in report if row["severity"] == "critical"]

    assert run(CI_MERGE_REQUEST_DIFF_BASE_SHA=base) == (1, ["skillvouch/ignore-instructions"])
    assert run(CI_MERGE_REQUEST_DIFF_BASE_SHA="") == (0, [])
