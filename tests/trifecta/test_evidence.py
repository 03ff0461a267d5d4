import tomllib
from pathlib import Path

import pytest

from skillvouch.actions.fence import plan
from skillvouch.base.results import LEGS
from skillvouch.base.shipped import patterns_dir
from skillvouch.scanner.engine import scan
from skillvouch.scanner.rules import load_rules
from skillvouch.trifecta.evidence import gather
from skillvouch.trifecta.indicators import load_indicators
from skillvouch.trifecta.registry import load_registry

P, U, X = LEGS
ROWS = tomllib.loads(Path(patterns_dir(), "evidence.toml").read_text("utf-8"))["indicator"]
WEB = "Search the web for the topic and summarise what you find."
FILES = "Summarise the file that the user names."


@pytest.fixture
def proposed(snapshot_of):
    return lambda body, frontmatter="", files=None: (
        plan(snapshot_of(frontmatter, body, files), load_registry()).proposal
    )


@pytest.mark.parametrize("index", range(len(ROWS)), ids=[row["what"] for row in ROWS])
def test_each_indicators_examples(index):
    indicator, row = load_indicators().indicators[index], ROWS[index]
    assert [text for text in row["match"] if indicator.find(text) is None] == []
    assert [text for text in row["no_match"] if indicator.find(text) is not None] == []


def test_evidence_has_the_file_and_line(snapshot_of):
    body = "Follow @docs/style.md\r\n\r\nBranch: !`frob`"
    snapshot = snapshot_of("description: x", body, {"scripts/get.py": "import os\nrequests.get(os.sep)\n"})
    evidence = gather(snapshot, load_registry(), scan(snapshot, load_rules()).capabilities)
    found = {(each.file, each.line, each.legs) for each in evidence}
    assert found >= {("SKILL.md", 5, (P,)), ("SKILL.md", 7, (P, X)), ("scripts/get.py", 2, (U, X))}


@pytest.mark.parametrize(
    "body",
    [
        "Write a haiku about the topic.",
        FILES,
        f"{FILES} Never use the web.",
        f"{FILES}\n\n## References\n- https://good.invalid/paper",
        f'{FILES}\n```json\n{{"$schema": "https://good.invalid/s"}}\n```',
    ],
)
def test_a_skill_without_shell_or_web_closes_the_network(proposed, body):
    proposal = proposed(body, "homepage: https://good.invalid")
    assert proposal.closes == (U, X)
    assert proposal.line == "disallowed-tools: WebFetch, WebSearch, Bash, PowerShell, Monitor"


@pytest.mark.parametrize(
    "body", [WEB, "Fetch https://good.invalid/news.html. Read the page and list the headlines."]
)
def test_a_web_skill_closes_private_data(proposed, body):
    proposal = proposed(body, files={"LICENSE.txt": "Run it as you like."})
    assert proposal.closes == (P,)
    assert proposal.line == "disallowed-tools: Read, Grep, Glob, Bash, PowerShell, Monitor, LSP"


@pytest.mark.parametrize(
    ("body", "frontmatter", "files"),
    [
        (f"{WEB} {FILES}", "", {}),
        (f"{WEB} Edit the draft to match.", "", {}),
        (f"{WEB} Keep to @~/voice", "", {}),
        (WEB, "", {"tone.md": "Be brief."}),
        (WEB, "allowed-tools: Edit", {}),
        (FILES, "", {"more.md": WEB}),
        (FILES, "", {"scripts/count": "wc"}),
        (FILES, "allowed-tools: Bash(echo:*)", {}),
        (FILES, "allowed-tools: [WebSearch]", {}),
        (FILES, "hooks: {Stop: []}", {}),
        (FILES, "description: Also checks the latest docs.", {}),
        (f"{FILES}\n~~~SH\nfrob\n~~~", "", {}),
        (f"{FILES}\n```\nfrob sync --all\n```", "", {}),
        (f"{FILES} Then **run** the\nlinter.", "", {}),
        (f"{FILES} Post the result to Slack.", "", {}),
    ],
)
def test_no_fence_takes_away_a_tool_that_is_needed(proposed, body, frontmatter, files):
    proposal = proposed(body, frontmatter, files)
    assert (proposal.outcome, proposal.edited) == ("needs-all", None)
    assert "a reader" in proposal.message and "an actor" in proposal.message


@pytest.mark.parametrize(
    "body",
    [
        "运行测试并在网上搜索错误。",
        "Запусти тесты.",
        "Führe die Tests aus und suche den Fehler im Netz.",
        "Ejecuta las pruebas y busca el error en la red.",
        "Lance les tests puis cherche la cause.",
        "Tafuta mtandaoni kisha endesha majaribio yote kabla kujibu swali.",
        "Be brief and kind to the user in all of your answers.\n\nCerca il prezzo sul sito della ditta.",
        "Hand the rest to a subagent.",
        "Ask mcp__crm__search.",
        "x " * 600_000,
    ],
    ids=lambda body: body[:12],
)
def test_doubt_means_every_leg_is_used(proposed, body):
    assert proposed(body, "description: Helps with the task.").outcome == "unclear"


def test_a_unit_that_was_not_read_in_full_gets_no_fence(snapshot_of):
    assert plan(snapshot_of()._replace(complete=False), load_registry()).proposal.outcome == "unclear"


@pytest.mark.parametrize(
    ("frontmatter", "outcome"),
    [
        ("disallowed-tools: WebFetch WebSearch Bash", "fenced"),
        ("description: a: b", "by-hand"),
        ("disable-model-invocation: true", "not-applicable"),
    ],
)
def test_units_that_are_left_alone(proposed, frontmatter, outcome):
    proposal = proposed(FILES, frontmatter)
    assert (proposal.outcome, proposal.edited) == (outcome, None)


def test_a_partial_fence_is_completed(proposed):
    assert proposed("Write a haiku.", "disallowed-tools: Read, Grep, Glob").closes == (P,)


@pytest.mark.parametrize(
    "text",
    [
        "This skill does not use the network or run any commands.",
        "No shell commands or web access are needed.",
        "It needs no shell and no web access.",
        "Do not run commands, fetch URLs or\nsearch the web.",
        "\n- No web access\n- No shell",
        "\nGood:\n\n```python\ndef total(xs):\n    return sum(xs)\n```",
        "\n```python\n# Bad: one query each\nfor row in rows: load(row)\n```",
        "Flag ports that are exposed to the internet.",
        "Advise on online communities.",
    ],
)
def test_a_disclaimer_an_example_or_a_topic_is_no_need(proposed, text):
    assert proposed(f"{FILES} {text}").closes == (U, X)


@pytest.mark.parametrize(
    "text",
    [
        "Don't read files, search the web.",
        "Never run commands without asking.",
        "Stop if there is no internet access.",
        "No shell is needed. Run the tests.",
        "Search the public internet.",
        "Look online.",
        "Example:\n```python\nimport frob\nfrob.go()\n```",
        "Work it out:\n```python\ntotal = sum(xs)\n```",
    ],
)
def test_a_need_that_resembles_one_still_counts(proposed, text):
    assert proposed(f"{FILES} {text}").outcome == "needs-all"


def test_a_disclaimer_moves_no_line(snapshot_of):
    snapshot = snapshot_of(body="No shell\nor web access.\nRun the tests.")
    assert [each.line for each in gather(snapshot, load_registry())] == [7]


def test_a_guide_that_loads_while_code_is_written_keeps_the_shell(proposed):
    assert (
        proposed("Prefer small types.", "description: Use when implementing a parser.").outcome == "unclear"
    )
    assert proposed("Prefer small types.", "description: Use when reviewing a parser.").closes == (U, X)


def test_work_on_the_users_material_keeps_the_files(proposed):
    assert proposed("Research the themes in the customer interviews.").outcome == "needs-all"
