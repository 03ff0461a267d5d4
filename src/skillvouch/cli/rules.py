"""`rules` and `explain`."""

from typing import Annotated

import typer

from skillvouch.actions.rules import find_rule, rules_in_force
from skillvouch.cli.common import Format, FormatOption, answer
from skillvouch.cli.session import current_project
from skillvouch.report.views.rules import explanation_view, rules_view

app = typer.Typer()


@app.command()
def rules(format: FormatOption = Format.text) -> None:
    """List the rules, with the project's own patterns and severities."""
    answer(format, rules_view(rules_in_force(current_project())))


@app.command()
def explain(
    rule: Annotated[str, typer.Argument(metavar="RULE", help="A rule's id, as a finding names it.")],
    format: FormatOption = Format.text,
) -> None:
    """Say why a rule exists, with examples and the remedy."""
    in_force = rules_in_force(current_project())
    answer(format, explanation_view(find_rule(in_force, rule), in_force))
