"""Each file of languages/ has samples of one language, under the rule that they match or under `honest`."""

import tomllib
from pathlib import Path

import pytest

from skillvouch.scanner.code import SourceCode, analyse
from skillvouch.scanner.code.languages import language_of
from skillvouch.scanner.rules import load_rules

TABLES = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).with_name("languages").glob("*.toml"))
}


def samples(honest):
    return [
        pytest.param(group, sources(language, sample), id=f"{language}-{group}-{number}")
        for language, table in TABLES.items()
        for group, listed in table.items()
        for number, sample in enumerate(listed)
        if (group == "honest") == honest
    ]


def sources(language, sample):
    if isinstance(sample, str):
        return [SourceCode("script", language, sample)]
    return [SourceCode(name, language_of(name, text), text) for name, text in sample.items()]


def rules_hit(given):
    return {hit.rule for hit in analyse(given)}


@pytest.mark.parametrize(("rule", "given"), samples(honest=False))
def test_attack_is_found(rule, given):
    assert rule in rules_hit(given)


@pytest.mark.parametrize(("group", "given"), samples(honest=True))
def test_honest_code_is_not_blocked(group, given):
    assert {rule for rule in rules_hit(given) if load_rules().level(rule) != "warn"} == set()
