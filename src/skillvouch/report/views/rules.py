"""What `rules` and `explain` print."""

import shutil
import textwrap

from skillvouch.base.printable import plural, visible
from skillvouch.report.style import paint
from skillvouch.report.views import View
from skillvouch.scanner.manual import owasp_label
from skillvouch.scanner.rules import Rule, RuleSet

_WIDEST = 100


def rules_view(in_force: RuleSet) -> View:
    listed = sorted(in_force.rules.values(), key=lambda rule: (rule.severity, rule.category, rule.id))
    width = max(len(rule.id) for rule in listed)
    lines = [
        f"{_painted(in_force.level(rule.id), 5)}  {rule.id:<{width}}  {visible(rule.message)}"
        + paint(_setting(rule, in_force), "dim")
        for rule in listed
    ]
    lines += ["", f"{plural(len(listed), 'rule')}. `skillvouch explain RULE` gives one in full."]
    return "\n".join(lines), {"rules": [_fields(rule, in_force) for rule in listed]}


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


def explanation_view(rule: Rule, in_force: RuleSet) -> View:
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
    return "\n\n".join(sections), {"rule": _fields(rule, in_force)}
