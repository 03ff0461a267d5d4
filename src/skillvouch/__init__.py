"""Decide whether an Agent Skill may load. See `discover` for skills and `Guard` for tool calls."""

__version__ = "0.1.0"

# Names load on first use, and `typing` is not imported: the hook starts before every tool call.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.catalog import Catalog, Listing, Skill, discover
    from skillvouch.errors import Refused, SkillvouchError
    from skillvouch.results import Finding
    from skillvouch.trifecta.guard import Guard
    from skillvouch.trust import Verdict

_HOMES = {
    "Catalog": "catalog",
    "Finding": "results",
    "Guard": "trifecta.guard",
    "Listing": "catalog",
    "Refused": "errors",
    "Skill": "catalog",
    "SkillvouchError": "errors",
    "Verdict": "trust",
    "discover": "catalog",
}

__all__ = [
    "Catalog",
    "Finding",
    "Guard",
    "Listing",
    "Refused",
    "Skill",
    "SkillvouchError",
    "Verdict",
    "discover",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'skillvouch' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"skillvouch.{_HOMES[name]}"), name)
