"""`chain`: whether a list of tools holds all three legs of the trifecta."""

from skillvouch.actions.guard import Guard
from skillvouch.base.errors import SkillvouchError
from skillvouch.config import Mode
from skillvouch.pipeline.project import Project
from skillvouch.trifecta.chain import ChainResult
from skillvouch.trifecta.declared import names_in
from skillvouch.trifecta.registry import Registry, load_registry


def check_chain(
    project: Project, tools: list[str], mode: Mode | None = None, hold_out_unknown: bool = False
) -> tuple[ChainResult, Registry]:
    guard = Guard.from_config(project.config, mode=mode or project.config.guard_mode)
    names = [name for argument in tools for name in names_in(argument)]
    if not names:
        raise SkillvouchError("No tool was named.", "Give the tools that the agent will have.")
    return guard.check_chain(names, hold_out_unknown=hold_out_unknown), load_registry(project.config.tools)
