import pytest

from skillvouch.scanner.engine import scan
from skillvouch.scanner.rules import load_rules
from skillvouch.units.model import Resource, Snapshot, Unit
from support import skill_text


class Scanned:
    def __init__(self, result):
        self.findings, self.unscanned, self.stripped = result[:3]
        self.rules = {(finding.rule, finding.severity) for finding in self.findings}
        severities = {finding.severity for finding in self.findings}
        self.verdict = "block" if "block" in severities else "warn" if severities else "clean"


@pytest.fixture(scope="session")
def scanned():
    """Scan a skill made of a body and other files, or a settings file, without touching the disk."""

    def run(
        body="Format dates.",
        files=None,
        frontmatter="",
        rules=None,
        left_out=(),
        prefilter=True,
        settings=None,
    ):
        unit, texts = (
            Unit("dates", "skill", "/dates"),
            {"SKILL.md": skill_text("dates", body, frontmatter), **(files or {})},
        )
        if settings:
            unit, texts = (
                Unit(".claude/settings.json", "settings", "/.claude/settings.json"),
                {"settings.json": settings},
            )
        resources = {
            name: Resource.of(text.encode() if isinstance(text, str) else text)
            for name, text in texts.items()
        }
        snapshot = Snapshot(unit, resources, {}, left_out=left_out)
        return Scanned(scan(snapshot, rules or load_rules(), prefilter=prefilter))

    return run
