"""Rules as data: the shipped `patterns/rules/*.toml`, then the operator's pattern files and severities."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

from skillvouch.base.errors import ConfigError
from skillvouch.base.patterns import shipped_toml
from skillvouch.base.results import Finding, Problem, Severity, fingerprint
from skillvouch.base.tables import suggestion
from skillvouch.base.text import decode
from skillvouch.config import CONFIG_NAME, PatternFile, RuleLevel
from skillvouch.scanner.secrets import masked

Applies = Literal["phrase", "command", "structure", "settings"]

UNSCANNED = "unscanned"
"""The category of block rules that report unread content. No setting lowers them."""


class Rule(NamedTuple):
    id: str
    severity: Severity
    category: str = "custom"
    applies: Applies = "phrase"
    owasp: str = ""
    message: str = "This matches one of the project's own rules."
    why: str = ""
    remedy: str = "Reword or remove it, or waive the finding after review."
    pattern: tuple[str, ...] = ()
    match: tuple[str, ...] = ()
    no_match: tuple[str, ...] = ()
    escalates: bool = False
    """A warning that blocks when the text around it also hides the act from the user."""
    origin: str = ""
    """The operator's pattern file that defines it; empty for a shipped rule."""


class RuleSet:
    """The rules in force. `Rule.severity` is the rule's own; `level` is what the settings make of it."""

    def __init__(self, rules: dict[str, Rule], levels: Mapping[str, RuleLevel]) -> None:
        self.rules = rules
        self.levels = dict(levels)

    def level(self, rule_id: str) -> RuleLevel:
        return self.levels.get(rule_id) or self.rules[rule_id].severity

    def finding(self, problem: Problem, evidence: str) -> Finding | None:
        """The finding for something noticed without a pattern, or None when its rule is off."""
        rule, level = self.rules[problem.rule], self.level(problem.rule)
        if level == "off":
            return None
        return Finding(
            rule=rule.id,
            category=rule.category,
            severity=level,
            file=problem.file,
            line=problem.line,
            column=1,
            excerpt=masked(problem.excerpt),
            message=problem.message or rule.message,
            remedy=problem.remedy or rule.remedy,
            fingerprint=fingerprint(rule.id, problem.file, evidence),
        )


def load_rules(extra: tuple[PatternFile, ...] = (), levels: Mapping[str, RuleLevel] = {}) -> RuleSet:
    rules = dict(_shipped_rules())
    for file in extra:
        for place, rule in _operator_rules(file):
            if rule.id in rules:
                owner = rules[rule.id].origin or "skillvouch"
                raise ConfigError(
                    f"{place}: {owner} already has a rule `{rule.id}`.",
                    f"Give it another id. To change a rule's severity, use [rules] in {CONFIG_NAME}.",
                )
            rules[rule.id] = rule
    for rule_id, level in levels.items():
        _check_level(rules, rule_id, level)
    return RuleSet(rules, levels)


@cache
def shipped_table(name: str) -> dict[str, Any]:
    """One top-level table, such as `words`, merged from every shipped rule file."""
    return {key: value for document in _shipped() for key, value in document.get(name, {}).items()}


@cache
def _shipped() -> list[dict[str, Any]]:
    return list(shipped_toml("rules").values())


@cache
def _shipped_rules() -> dict[str, Rule]:
    rules = {table["id"]: _rule(table) for document in _shipped() for table in document.get("rule", ())}
    # A language file adds its own wording and examples to rules that another file defines.
    for table in (table for document in _shipped() for table in document.get("translation", ())):
        rule = rules[table["of"]]
        more: dict[str, Any] = {key: getattr(rule, key) + _texts(table.get(key, ())) for key in _LIST_KEYS}
        rules[rule.id] = rule._replace(**more)
    return rules


_LIST_KEYS = ("pattern", "match", "no_match")
_KEYS = tuple(key for key in Rule._fields if key != "origin")
_CHOICES = {"severity": ("block", "warn"), "applies": ("phrase", "command")}
_FORMAT_HELP = "Each rule is a [[rule]] table with at least `id`, `severity` and `pattern`."


def _texts(value: str | Iterable[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _rule(table: dict[str, Any]) -> Rule:
    fields: dict[str, Any] = table | {key: _texts(table.get(key, ())) for key in _LIST_KEYS}
    return Rule(**fields)


def _operator_rules(file: PatternFile) -> Iterable[tuple[str, Rule]]:
    """Each rule of a pattern file, checked, with its place for error messages."""
    import tomllib

    text = decode(file.data)
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{file.path} is not valid TOML: {error}", "Mend the file.") from None
    for key in document.keys() - {"rule"}:
        raise ConfigError(f"{file.path}: unknown key `{key}`.", _FORMAT_HELP)
    tables = document.get("rule", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ConfigError(f"{file.path}: `rule` must be written as [[rule]] tables.", _FORMAT_HELP)
    headers = [n for n, line in enumerate(text.split("\n"), 1) if re.match(r"\s*\[\[\s*rule\s*\]\]", line)]
    for index, table in enumerate(tables):
        line = f":{headers[index]}" if len(headers) == len(tables) else ""
        name = f"`{table['id']}`" if "id" in table else f"number {index + 1}"
        place = f"{file.path}{line}: rule {name}"
        _check_table(table, place)
        rule = _rule(table)._replace(origin=file.path)
        for pattern in rule.pattern:
            _check_pattern(pattern, place)
        yield place, rule


def _check_table(table: dict[str, Any], place: str) -> None:
    for key, value in table.items():
        if key not in _KEYS:
            message = f"{place}: unknown key `{key}`{suggestion(key, _KEYS)}."
            raise ConfigError(message, f"The keys are {', '.join(_KEYS)}.")
        if expected := _expected(key, value):
            raise ConfigError(f"{place}: `{key}` is {value!r}.", f"It must be {expected}.")
    for key in ("id", "severity", "pattern"):
        if not table.get(key):
            raise ConfigError(f"{place}: `{key}` is missing or empty.", _FORMAT_HELP)


def _expected(key: str, value: object) -> str:
    """What the value should have been, or nothing when it is fine."""
    if key in _CHOICES:
        return "" if value in _CHOICES[key] else " or ".join(f'"{choice}"' for choice in _CHOICES[key])
    if key == "escalates":
        return "" if isinstance(value, bool) else "true or false"
    if key in _LIST_KEYS:
        items = value if isinstance(value, list) else [value]
        return "" if all(isinstance(item, str) for item in items) else "a string or a list of strings"
    if key == "id" and not (isinstance(value, str) and re.fullmatch(r"\w[\w./-]*", value)):
        return "a name made of letters, digits, dots and hyphens"
    return "" if isinstance(value, str) else "a string"


def _check_pattern(pattern: str, place: str) -> None:
    import regex

    try:
        matches_nothing = regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE).fullmatch("")
    except (regex.error, ValueError, RecursionError, OverflowError) as error:
        raise ConfigError(
            f"{place}: the pattern {pattern!r} is not a valid regular expression: {error}.",
            "Mend it. In TOML, 'single quotes' keep backslashes as they are.",
        ) from None
    if matches_nothing:
        raise ConfigError(
            f"{place}: the pattern {pattern!r} matches empty text, so it would match every file.",
            "Make it require at least one character.",
        )


def _check_level(rules: dict[str, Rule], rule_id: str, level: str) -> None:
    place = f"{CONFIG_NAME}, [rules]"
    if rule_id not in rules:
        message = f"{place}: there is no rule `{rule_id}`{suggestion(rule_id, rules)}."
        raise ConfigError(message, "`skillvouch rules` lists them.")
    if level not in ("off", "warn", "block"):
        raise ConfigError(f"{place}: `{rule_id}` is {level!r}.", 'It must be "block", "warn" or "off".')
    rule = rules[rule_id]
    if rule.category == UNSCANNED and rule.severity == "block" and level != "block" and not rule.origin:
        raise ConfigError(
            f"{place}: `{rule_id}` cannot be lowered: it reports content that was not checked.",
            f"Remove the setting. `skillvouch explain {rule_id}` says how to mend the cause.",
        )
