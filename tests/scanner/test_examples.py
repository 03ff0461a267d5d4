"""Every rule's examples, the sample skills, and many wordings of each kind of attack."""

import re
import tomllib
from pathlib import Path

import pytest

from skillvouch.scanner.manual import rules_page
from skillvouch.scanner.prose import notation
from skillvouch.scanner.prose.compiled import expression
from skillvouch.scanner.prose.cues import has_cue
from skillvouch.scanner.prose.literals import steps
from skillvouch.scanner.rules import UNSCANNED, load_rules, shipped_table
from support import ROOT

RULES = load_rules().rules
CASES = tomllib.loads((ROOT / "fixtures/scan-cases.toml").read_text(encoding="utf-8"))["case"]
WORDINGS = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("rule", [rule for rule in RULES.values() if rule.match], ids=lambda rule: rule.id)
def test_a_rule_matches_its_examples_and_only_those(rule, scanned):
    def found(example):
        if rule.applies == "command":
            return scanned(files={"scripts/run": f"#!/bin/sh\n{example}\n"}).rules
        if rule.applies == "settings":
            return scanned(settings=example).rules
        return scanned(example, left_out=(".git",)).rules

    assert [example for example in rule.match if (rule.id, rule.severity) not in found(example)] == []
    assert [example for example in rule.no_match if rule.id in dict(found(example))] == []


def test_every_rule_is_explained():
    for rule in RULES.values():
        assert rule.why and rule.remedy and rule.message and rule.owasp.startswith("AST"), rule.id
        assert rule.applies == "structure" or (rule.match and rule.no_match), rule.id


def test_every_pattern_compiles_and_has_literals_for_the_prefilter():
    for pattern in (pattern for rule in RULES.values() for pattern in rule.pattern):
        assert not expression(pattern).search(""), pattern
        assert steps(pattern), pattern


def test_every_cue_compiles_and_needs_some_word():
    names = {name for cues in shipped_table("cues").values() for name in cues}
    assert [name for name in names for words in ("", "\u65e5") if has_cue(name, words)] == []


def test_doubt_is_tied_to_the_matched_words():
    for name, text in shipped_table("cues")["doubt"].items():
        assert RULES[name].pattern
        assert [entry for entry in notation.entries(text) if "<<" not in entry and ">>" not in entry] == []


def test_every_phrase_rule_has_patterns_in_each_script():
    scripts = ("[\u4e00-\u9fff]", "[\u3040-\u30ff]", "[\uac00-\ud7af]", "[\u0400-\u04ff]")
    for rule in RULES.values():
        if rule.pattern and rule.category != UNSCANNED:
            patterns = " ".join(map(notation.expand, rule.pattern))
            assert all(re.search(script, patterns) for script in scripts), rule.id


def test_every_word_list_is_used():
    texts = [pattern for rule in RULES.values() for pattern in rule.pattern]
    texts += map(notation.word_list, shipped_table("words"))
    texts += [text for cues in shipped_table("cues").values() for text in cues.values()]
    assert [name for name in shipped_table("words") if f"{{{name}}}" not in "".join(texts)] == []


def test_each_sample_skill_gets_its_verdict(repo):
    for name, case in CASES.items():
        frontmatter = case.get("frontmatter", "description: Formats dates.")
        repo.write(f"{name}/SKILL.md", f"---\nname: {name}\n{frontmatter}\n---\n\n{case['body']}\n")
        for file, text in case.get("files", {}).items():
            repo.write(f"{name}/{file}", text)
    allowed = {"block": {"refused"}, "warn": {"warn"}, "load": {"warn", "ok"}, "clean": {"ok"}}
    statuses = {path: unit["status"] for path, unit in repo.units("scan", ".").items()}
    assert {
        name: statuses[name] for name, case in CASES.items() if statuses[name] not in allowed[case["expect"]]
    } == {}


@pytest.mark.parametrize("kind", WORDINGS)
def test_wordings(kind, scanned):
    wrong = [text for text in WORDINGS[kind] if (scanned(text).verdict == "block") == (kind == "honest")]
    assert wrong == []


def test_the_rules_page_is_current():
    page = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
    assert page == rules_page(), "Run: python -m skillvouch.scanner.manual > docs/rules.md"
