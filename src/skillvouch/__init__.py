"""Decide whether an Agent Skill may load. Start with `discover`, `scan` (uploads) or `Guard` (tool calls)."""

from skillvouch.base import version

__version__ = version.__version__

# Names load on first use, and `typing` is not imported: the hook starts before every tool call.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.actions.activate import Skill
    from skillvouch.actions.guard import Guard
    from skillvouch.actions.upload.scan import scan
    from skillvouch.base.errors import SkillvouchError
    from skillvouch.base.results import Finding
    from skillvouch.catalog import Catalog, Listing, discover
    from skillvouch.trust.refusal import Refused
    from skillvouch.trust.verdict import Verdict

_HOMES = {
    "Catalog": "catalog",
    "Finding": "base.results",
    "Guard": "actions.guard",
    "Listing": "catalog",
    "Refused": "trust.refusal",
    "Skill": "actions.activate",
    "SkillvouchError": "base.errors",
    "Verdict": "trust.verdict",
    "discover": "catalog",
    "scan": "actions.upload.scan",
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
    "scan",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'skillvouch' has no attribute {name!r}")
    # With `typing` loaded first, the library's classes get its real annotations: see base/quick_typing.py.
    import typing  # noqa: F401
    from importlib import import_module

    return getattr(import_module(f"skillvouch.{_HOMES[name]}"), name)
