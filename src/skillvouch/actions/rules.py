"""`rules` and `explain`: the rules in force in a project."""

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.tables import suggestion
from skillvouch.pipeline.project import Project
from skillvouch.scanner.rules import Rule, RuleSet, load_rules


def rules_in_force(project: Project) -> RuleSet:
    return load_rules(project.config.patterns, project.config.rules)


def find_rule(in_force: RuleSet, name: str) -> Rule:
    if found := in_force.rules.get(name) or in_force.rules.get(name.lower()):
        return found
    members = ", ".join(sorted(rule.id for rule in in_force.rules.values() if rule.category == name.lower()))
    hint = f"That is the category of {members}. " if members else ""
    near = "" if members else suggestion(name, in_force.rules)
    raise SkillvouchError(f"There is no rule `{name}`{near}.", f"{hint}`skillvouch rules` lists them.")
