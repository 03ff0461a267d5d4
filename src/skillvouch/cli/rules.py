"""`rules` and `explain`."""

import shutil
import textwrap
from typing import Annotated

import typer

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.printable import plural, visible
from skillvouch.cli.common import Format, FormatOption, answer
from skillvouch.cli.session import current_project
from skillvouch.report.style import paint
from skillvouch.scanner.manual import owasp_label
from skillvouch.scanner.rules import Rule, RuleSet, did_you_mean, load_rules

app = typer.Typer()

_WIDEST = 100


@app.command()
def rules(format: FormatOption = Format.text) -> None:
    """List the rules, with the project's own patterns and severities."""
    in_force = _rules_in_force()
    listed = sorted(in_force.rules.values(), key=lambda rule: (rule.severity, rule.category, rule.id))
    width = max(len(rule.id) for rule in listed)
    lines = [
        f"{_painted(in_force.level(rule.id), 5)}  {rule.id:<{width}}  {visible(rule.message)}"
        + paint(_setting(rule, in_force), "dim")
        for rule in listed
    ]
    lines += ["", f"{plural(len(listed), 'rule')}. `skillvouch explain RULE` gives one in full."]
    answer(True, format, "\n".join(lines), {"rules": [_fields(rule, in_force) for rule in listed]})


@app.command()
def explain(
    rule: Annotated[str, typer.Argument(metavar="RULE", help="A rule's id, as a finding names it.")],
    format: FormatOption = Format.text,
) -> None:
    """Say why a rule exists, with examples and the remedy."""
    in_force = _rules_in_force()
    found = in_force.rules.get(rule) or in_force.rules.get(rule.lower())
    if not found:
        members = sorted(other.id for other in in_force.rules.values() if other.category == rule.lower())
        hint = (
            f"That is the category of {', '.join(members)}. "
            if members
            else did_you_mean(rule, in_force.rules)
        )
        raise SkillvouchError(f"There is no rule `{rule}`.", f"{hint}`skillvouch rules` lists them.")
    answer(True, format, _explanation(found, in_force), {"rule": _fields(found, in_force)})


def _rules_in_force() -> RuleSet:
    config = current_project().config
    return load_rules(config.patterns, config.rules)


def _painted(level: str, width: int = 0) -> str:
    return paint(f"{level:<{width}}", "dim" if level == "off" else level)


def _setting(rule: Rule, in_force: RuleSet) -> str:
    notes = [f"from {visible(rule.origin)}"] if rule.origin else []
    if in_force.level(rule.id) != rule.severity:
        notes.append(f"{rule.severity} by default")
    return f" ({', '.join(notes)})" if notes else ""


def _fields(rule: Rule, in_force: RuleSet) -> dict[str, object]:
    # A shipped pattern is in a notation of its own, and means little without its word lists.
    fields = rule._replace(pattern=rule.pattern if rule.origin else ())._asdict()
    return fields | {"severity": in_force.level(rule.id), "default_severity": rule.severity}


def _explanation(rule: Rule, in_force: RuleSet) -> str:
    width = min(_WIDEST, shutil.get_terminal_size().columns)
    title = f"{paint(rule.id, 'bold')}  {_painted(in_force.level(rule.id))}{_setting(rule, in_force)}"
    facts = ", ".join(filter(None, (rule.category, f"{rule.applies} rule", owasp_label(rule))))
    sections = [f"{title}\n{visible(facts)}", textwrap.fill(visible(rule.message), width)]
    escalation = "With concealment from the user it blocks, as `concealed-action`." if rule.escalates else ""
    for heading, texts in (
        ("Why", (rule.why, escalation)),
        ("Pattern", rule.pattern if rule.origin else ()),
        ("Matches", rule.match),
        ("Does not match", rule.no_match),
        ("Remedy", (rule.remedy,)),
    ):
        wrapped = [
            textwrap.fill(
                visible(text), width, initial_indent="  ", subsequent_indent="  ", break_long_words=False
            )
            for text in texts
            if text
        ]
        if wrapped:
            sections.append("\n".join([paint(heading, "bold"), *wrapped]))
    return "\n\n".join(sections)
