"""The check of a whole tool list, before an agent starts."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from skillvouch.base.results import LEGS, Leg
from skillvouch.config import Mode
from skillvouch.trifecta.legs import union
from skillvouch.trifecta.registry import Registry, Tool


class ChainResult(NamedTuple):
    """Tools are named without their arguments, so a result can be logged as it is."""

    chain: tuple[str, ...]
    evaluated: tuple[str, ...]
    held_out: dict[str, str]
    """Tools that were not counted, each with the reason."""
    unknown: tuple[str, ...]
    legs: tuple[Leg, ...]
    offending: dict[Leg, tuple[str, ...]]
    """The suppliers of each leg. Empty unless all three are held."""
    mode: Mode
    decision: Literal["allowed", "warned", "refused"]

    @property
    def allowed(self) -> bool:
        return self.decision != "refused"

    def __bool__(self) -> bool:
        return self.allowed


def check_chain(
    names: Iterable[str], registry: Registry, mode: Mode = "enforce", *, hold_out_unknown: bool = False
) -> ChainResult:
    tools = list(dict.fromkeys(map(registry.lookup, names)))
    held_out = {}
    for tool in tools:
        if tool.name.startswith("adapter."):
            held_out[tool.name] = "the outer envelope: the agent that the other tools are given to"
        elif hold_out_unknown and tool.kind == "unknown":
            held_out[tool.name] = registry.why_unknown(tool.name)
    evaluated = [tool for tool in tools if tool.name not in held_out]
    legs = union(*(tool.legs for tool in evaluated))
    lethal = legs == LEGS
    return ChainResult(
        chain=tuple(tool.name for tool in tools),
        evaluated=tuple(tool.name for tool in evaluated),
        held_out=held_out,
        unknown=tuple(tool.name for tool in tools if tool.kind == "unknown"),
        legs=legs,
        offending=suppliers_among(evaluated) if lethal else {},
        mode=mode,
        decision="allowed" if not lethal or mode == "off" else "warned" if mode == "warn" else "refused",
    )


def suppliers_among(tools: Sequence[Tool]) -> dict[Leg, tuple[str, ...]]:
    suppliers = {leg: tuple(dict.fromkeys(tool.name for tool in tools if leg in tool.legs)) for leg in LEGS}
    return {leg: names for leg, names in suppliers.items() if names}
