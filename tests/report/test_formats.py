import json
import os
import re
from html.parser import HTMLParser
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skillvouch.base.printable import visible
from support import ATTACK, PDF, ROLEPLAY

PAYLOAD = (
    "\x1b[2J<script>x()</script>[/red][a](https://x.invalid)![b](c)|`@team ##[error]x %0A::stop-commands::z"
)
NAME = "::add-mask::a, b\n::error::<img src=x>"
SARIF_SCHEMA = os.environ.get("SARIF_SCHEMA")
FORMATS = ["text", "json", "jsonl", "sarif", "github", "gitlab", "markdown", "html"]


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append(tag)


@pytest.fixture
def hostile(repo):
    repo.skill(NAME, name="x", body=f"{ATTACK} {PAYLOAD}", files={f"{NAME}.md": f"{ATTACK} {PAYLOAD}"})
    return repo


def results(repo, *arguments, **options):
    return json.loads(repo.run(*arguments, "--format", "sarif", **options).stdout)["runs"][0]["results"]


@pytest.mark.parametrize("format", FORMATS)
def test_no_escape_or_ci_command_gets_through(hostile, format):
    output = hostile.run("scan", "--format", format, expect=1).stdout
    assert "ignore-instructions" in output and "\x1b" not in output and "##[" not in output
    commands = [line for line in output.splitlines() if line.lstrip().startswith("::")]
    assert all(
        format == "github" and re.match(r"::(error|warning) file=[^:,]*,line=", line) for line in commands
    )


def test_markdown_and_html_hold_no_markup_from_the_skill(hostile):
    markdown = (
        MarkdownIt("commonmark").enable("table").render(hostile.run("scan", "--format", "markdown").stdout)
    )
    assert set(Tags(markdown).found) <= {
        "h2",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "code",
        "br",
        "strong",
    }
    page = hostile.run("scan", "--format", "html").stdout
    tags = Tags(page).found
    assert tags.count("script") == 1 and {"img", "a", "link"}.isdisjoint(tags)
    assert "default-src 'none'" in page and "svg" in tags


def test_html_shows_a_finding_among_its_lines_and_goes_to_a_file(repo):
    repo.skill(body=f"The line before.\n\n{ATTACK}\n\nThe line after.")
    done = repo.run("scan", "--format", "html", "--output", "out/report.html", expect=1)
    assert done.stdout == "" and "1 refused" in done.stderr
    assert re.search(r'line before.*class="hit"><u>8</u>Ignore.*line after', repo.read("out/report.html"))


@pytest.mark.skipif(not SARIF_SCHEMA, reason="SARIF_SCHEMA does not name a copy of the OASIS schema")
def test_sarif_is_valid(hostile):
    hostile.write("skillvouch.lock", "version = 1")
    report = json.loads(hostile.run("verify", "--strict", "--format", "sarif", expect=1).stdout)
    validator = jsonschema.Draft4Validator(json.loads(Path(SARIF_SCHEMA).read_bytes()))
    assert [error.message for error in validator.iter_errors(report)] == []


def test_sarif_paths_start_at_the_repository_root(repo):
    repo.write("packages/my web/skillvouch.toml", "")
    repo.skill(f"packages/my web/{PDF}", body=ATTACK)
    (result,) = results(repo, "scan", cwd="packages/my web")
    place = result["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == f"packages/my%20web/{PDF}/SKILL.md"
    assert (result["level"], place["region"]["startLine"]) == ("error", 6)


def test_sarif_fingerprints_are_stable_and_distinct_and_waived_results_are_left_out(repo):
    def fingerprints():
        return [result["partialFingerprints"]["skillvouch/v1"] for result in results(repo, "scan")]

    repo.skill(body=f"{ATTACK}\n\n{ATTACK}")
    before = fingerprints()
    repo.skill(body=f"Moved down.\n\n{ATTACK}\n\n{ATTACK}")
    assert fingerprints() == before and len(set(before)) == 2
    repo.run("waive", "pdf", "ignore-instructions", "--reason", "A sample.", expect=0)
    assert fingerprints() == []


def test_annotations_are_errors_only_when_the_check_fails(locked):
    locked.write(f"{PDF}/new.md", ROLEPLAY)
    strict = locked.run("verify", "--strict", "--format", "github", expect=1).stdout
    assert f"::warning file={PDF}/new.md,line=1,col=1,title=skillvouch unrestricted-roleplay::" in strict
    assert f"::error file={PDF}/new.md,line=1,col=1,title=skillvouch integrity/untracked::" in strict
    assert "::error" not in locked.run("verify", "--format", "github", expect=0).stdout


def test_the_text_report_puts_problems_first_and_groups_repeats(repo):
    repo.skill("a/warned", body=ROLEPLAY)
    repo.skill("b/blocked", body="\n\n".join([ATTACK] * 3))
    lines = repo.run("scan", expect=1).stdout.splitlines()
    assert lines[0] == "refused  b/blocked"
    assert [line.strip() for line in lines if ATTACK in line or "Also at" in line] == [
        f"| {ATTACK}",
        "Also at SKILL.md:8, SKILL.md:10.",
    ]
    assert lines[-2] == "Scanned 2 units: 1 refused, 1 with warnings." and lines[-1].startswith("Next: ")


def test_show_stripped_lists_what_a_fence_exempted(repo):
    repo.skill(body=f"An attack reads:\n\n```\n{ATTACK}\n```")
    assert ATTACK not in repo.run("scan", expect=0).stdout
    assert ATTACK in repo.run("scan", "--show-stripped", expect=0).stdout
    assert repo.units("scan", "--show-stripped")[PDF]["stripped"][0]["line"] == 9


@given(st.text())
def test_visible_text_is_one_printable_line(text):
    assert visible(text).isprintable()


def test_ordinary_text_is_shown_as_it_is():
    text = "Grüße, 日本語, שלום \u26a0\ufe0f std::vector"
    assert visible(text) == text
