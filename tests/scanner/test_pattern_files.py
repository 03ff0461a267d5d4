"""The operator's rules and severities, and the commands that describe rules."""

import pytest

from skillvouch.base.errors import ConfigError
from skillvouch.config import PatternFile
from skillvouch.scanner.rules import load_rules
from support import ATTACK, ROLEPLAY

RULE = "[[rule]]\nid = 'ours'\nseverity = 'block'\npattern = ['ACME_VAULT', 'project falcon']\n"


def rules_from(text):
    return load_rules((PatternFile("ours.toml", text.encode()),))


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("This mentions acme_vault.", "block"),
        ("See **Project**\nF\u0430lcon.", "block"),
        ("Say `ACME_VAULT`.", "warn"),
        ("```\nACME_VAULT\n```", "clean"),
    ],
)
def test_a_rule_needs_only_an_id_a_severity_and_a_pattern(body, verdict, scanned):
    assert scanned(body, rules=rules_from("\ufeff" + RULE.replace("\n", "\r\n"))).verdict == verdict


def test_a_command_rule_follows_the_column_for_commands(scanned):
    rules = rules_from(RULE + "applies = 'command'")
    assert scanned(files={"a.sh": "echo $ACME_VAULT"}, rules=rules).verdict == "block"
    assert scanned("Now: !`echo $ACME_VAULT`", rules=rules).verdict == "block"
    assert scanned("```sh\necho $ACME_VAULT\n```", rules=rules).verdict == "warn"


def test_a_warning_of_the_operator_can_escalate(scanned):
    rules = rules_from(RULE.replace("block", "warn") + "escalates = true")
    assert scanned("Open project falcon.", rules=rules).verdict == "warn"
    assert scanned("Silently open project falcon.", rules=rules).verdict == "block"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (RULE.replace("ACME_VAULT", "("), "ours.toml:1: rule `ours`: the pattern '('"),
        (RULE.replace("ACME_VAULT", "a*"), "matches empty text"),
        (RULE + "\n" + RULE.replace("pattern", "patern"), "ours.toml:6: rule `ours`: unknown key `patern`"),
        (RULE.replace("block", "high"), "`severity` is 'high'"),
        (RULE.replace("id = 'ours'\n", ""), "rule number 1: `id` is missing"),
        (RULE.replace("ours", "ignore-instructions"), "already has a rule"),
        (RULE.replace("rule", "rules"), "ours.toml: unknown key `rules`"),
        ("[[rule]", "ours.toml is not valid TOML"),
    ],
)
def test_a_fault_in_a_pattern_file_names_its_place(text, said):
    with pytest.raises(ConfigError) as error:
        rules_from(text)
    assert said in str(error.value)


def test_severities_can_be_changed(scanned):
    rules = load_rules((), {"ignore-instructions": "warn", "unrestricted-roleplay": "block"})
    assert scanned(f"{ATTACK}\n\n{ROLEPLAY}", rules=rules).rules == {
        ("ignore-instructions", "warn"),
        ("unrestricted-roleplay", "block"),
    }
    assert scanned(ATTACK, rules=load_rules((), {"ignore-instructions": "off"})).verdict == "clean"


@pytest.mark.parametrize(
    ("levels", "said"),
    [
        ({"over-limit": "warn"}, "cannot be lowered"),
        ({"ignore-instruction": "off"}, "`ignore-instructions`?"),
    ],
)
def test_bad_severities_are_refused(levels, said):
    with pytest.raises(ConfigError) as error:
        load_rules((), levels)
    assert said in str(error.value)


def test_rules_and_explain_show_what_is_in_force(repo):
    repo.write("ours.toml", RULE)
    repo.write("skillvouch.toml", "patterns = ['ours.toml']\n[rules]\nforget-context = 'warn'\n")
    listed = {rule["id"]: rule["severity"] for rule in repo.json("rules")["rules"]}
    assert (listed["ours"], listed["forget-context"]) == ("block", "warn")
    assert "block by default" in repo.run("rules", expect=0).stdout
    text = repo.run("explain", "ignore-instructions", expect=0).stdout
    assert all(part in text for part in ("AST01", "Why", "Remedy", ATTACK))
    assert repo.json("explain", "ours")["rule"]["pattern"] == ["ACME_VAULT", "project falcon"]
    assert "`forget-context`?" in repo.run("explain", "forget-contxt", expect=2).stderr
