"""Running the scan and the trifecta grade over one snapshot. Imported only when the cache has no answer."""

from skillvouch.base.errors import ConfigError
from skillvouch.base.results import Problem
from skillvouch.base.tables import suggestion
from skillvouch.base.text import decode
from skillvouch.config import Config
from skillvouch.scanner.engine import scan
from skillvouch.scanner.rules import RuleSet, load_rules
from skillvouch.scanner.settings.unasked import unasked_in
from skillvouch.trifecta.declared import is_true
from skillvouch.trifecta.grade import grade
from skillvouch.trifecta.registry import load_registry
from skillvouch.trust.verdict import Content
from skillvouch.units.describe import describe
from skillvouch.units.frontmatter import Frontmatter
from skillvouch.units.model import Snapshot


class ContentJudges:
    def __init__(self, config: Config) -> None:
        if config.rule_floors:
            _check_policy_rules(config)
        self.rules: RuleSet = load_rules(config.patterns, config.rules)
        self._registry = load_registry(config.tools)

    def examine(self, snapshot: Snapshot) -> Content:
        scanned = scan(snapshot, self.rules)
        trifecta = grade(snapshot, self._registry)
        frontmatter = describe(snapshot)
        findings = list(scanned.findings)
        for problem in (
            *snapshot.problems,
            *_frontmatter_problems(snapshot, frontmatter),
            *trifecta.problems,
        ):
            if finding := self.rules.finding(problem, _evidence(snapshot, problem)):
                findings.append(finding)
        findings.sort(key=lambda found: (found.severity != "block", found.file, found.line, found.column))
        return Content(
            frontmatter.text("name"),
            frontmatter.text("description"),
            not is_true(frontmatter.loose.get("disable-model-invocation")),
            tuple(findings),
            scanned.unscanned,
            scanned.stripped,
            trifecta._replace(problems=()),
            scanned.capabilities,
            scanned.not_followed,
            unasked_rows=unasked_in(snapshot),
        )


def _check_policy_rules(config: Config) -> None:
    known = load_rules(config.patterns).rules
    for policy in config.policies:
        for rule in sorted(policy.rules.keys() - known.keys()):
            message = f"{policy.file}, [policy.rules]: there is no rule `{rule}`{suggestion(rule, known)}."
            raise ConfigError(message, "`skillvouch rules` lists them.")


def _frontmatter_problems(snapshot: Snapshot, frontmatter: Frontmatter) -> list[Problem]:
    file = snapshot.entry
    if file is None or snapshot.unit.traits.metadata != "frontmatter":
        return []
    if frontmatter.over_limit:
        return [Problem("over-limit", file, f"The frontmatter was not read: {frontmatter.error}.")]
    if frontmatter.error:
        number = frontmatter.error_line
        line = "".join(decode(snapshot.files[file].data).split("\n", number)[number - 1 : number])
        message = f"The frontmatter is not valid YAML: {frontmatter.error}."
        return [Problem("invalid-frontmatter", file, message, number, line.strip()[:200])]
    # A command needs no frontmatter, and neither does the README in a folder of subagents.
    if not frontmatter.present and snapshot.unit.traits.needs_frontmatter and file.lower() != "readme.md":
        return [Problem("missing-frontmatter", file, "There is no frontmatter.")]
    return []


def _evidence(snapshot: Snapshot, problem: Problem) -> str:
    """What a waiver for this problem is tied to: the line if it has one, else the whole file."""
    file = snapshot.files.get(problem.file)
    if problem.excerpt:
        return problem.excerpt
    return file.digest if file else problem.message
