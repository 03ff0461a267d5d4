"""The registry of kinds of unit. A new kind is one file in this folder and one line below."""

from skillvouch.units.kinds import command, instructions, plugin, settings, skill, subagent
from skillvouch.units.kinds.base import UnitKind

# When two kinds recognise the same folder or file, the earlier one has it.
KINDS: dict[str, UnitKind] = {
    kind.name: kind
    for kind in (
        skill.Skill(),
        command.Command(),
        subagent.Subagent(),
        plugin.Plugin(),
        instructions.Instructions(),
        settings.Settings(),
    )
}
