"""When a file that an agent loads unasked stops its prompts. No hook can drop the file alone.

Invariants:

- An instruction file stops them whenever it is refused, except for a finding in an import that this agent
  does not follow.
- What is waived in a skill or plugin stays waived when an agent loads that file as instructions.
- Settings stop them only for a block finding in text that they hand to the model. Their code has run by then.
"""

from collections.abc import Callable, Iterable

from skillvouch.base.results import Finding
from skillvouch.trust.verdict import Verdict


def stops_prompt(verdict: Verdict, reaches_model: Callable[[Finding], bool]) -> bool:
    if not verdict.unit.traits.configures_agent and set(verdict.reasons) - {"blocked"}:
        return True
    return any(found.severity == "block" and reaches_model(found) for found in verdict.findings)


def is_waived_in(verdict: Verdict, owners: Iterable[Verdict]) -> bool:
    """Whether all that refuses a file is findings that are waived in the units which hold it."""
    if verdict.reasons != ("blocked",):
        return False

    def places(of: Verdict, findings: Iterable[Finding]) -> set[tuple[str, str, int]]:
        return {(found.rule, of.unit.path_of(found.file), found.line) for found in findings}

    blocks = places(verdict, (found for found in verdict.findings if found.severity == "block"))
    return not blocks.difference(*(places(at, (each.finding for each in at.waived)) for at in owners))
