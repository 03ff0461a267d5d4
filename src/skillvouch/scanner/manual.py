"""docs/rules.md, made from the shipped rules: `python -m skillvouch.scanner.manual > docs/rules.md`."""

import sys

from skillvouch.scanner.rules import Rule, load_rules

_OWASP = {
    "AST01": "Malicious Skills",
    "AST02": "Supply Chain Compromise",
    "AST03": "Over-Privileged Skills",
    "AST04": "Insecure Metadata",
    "AST05": "Untrusted External Instructions",
    "AST06": "Weak Isolation",
    "AST07": "Update Drift",
    "AST08": "Poor Scanning",
    "AST09": "No Governance",
    "AST10": "Cross-Platform Reuse",
}
_EXAMPLES_SHOWN = 4
_INTRODUCTION = """# Rules

<!-- Made by `python -m skillvouch.scanner.manual > docs/rules.md`. Edit patterns/rules/ instead. -->

`block` refuses the unit, and `warn` loads it and shows the match.
[Where a match stands](scanning.md#contexts) can lower it.
`skillvouch explain RULE` prints an entry with all its examples.
The OWASP ids are those of the Agentic Skills Top 10.

| Rule | Severity | Category | OWASP |
|---|---|---|---|"""


def owasp_label(rule: Rule) -> str:
    return f"OWASP {rule.owasp} {_OWASP.get(rule.owasp, '')}".strip() if rule.owasp else ""


def rules_page() -> str:
    rules = sorted(load_rules().rules.values(), key=lambda rule: (rule.severity, rule.category, rule.id))
    rows = [f"| [{r.id}](#{r.id}) | {r.severity} | {r.category} | {r.owasp} |" for r in rules]
    return "\n\n".join(["\n".join([_INTRODUCTION, *rows]), *map(_entry, rules)]) + "\n"


def _entry(rule: Rule) -> str:
    escalation = " With concealment it blocks, as [concealed-action](#concealed-action)." * rule.escalates
    parts = [
        f"## {rule.id}",
        f"`{rule.severity}`, {rule.applies} rule, {owasp_label(rule)}.",
        f"{rule.message} {rule.why}{escalation}",
    ]
    for label, examples in (("Matches:", rule.match), ("Does not match:", rule.no_match)):
        if examples:
            parts += [label, "\n".join(["```text", *map(_printable, examples[:_EXAMPLES_SHOWN]), "```"])]
    return "\n\n".join([*parts, f"Remedy: {rule.remedy}"])


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else f"<U+{ord(c):04X}>" for c in text)


if __name__ == "__main__":
    sys.stdout.buffer.write(rules_page().encode())
