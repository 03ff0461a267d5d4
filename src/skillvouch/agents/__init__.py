"""The agents that skillvouch can gate. To add one, add a module here whose `AGENT` is a `base.Agent`.

`gate/` is what runs as the hook, and `setup/` installs and checks it.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.agents.base import Agent


def names() -> list[str]:
    files = os.listdir(os.path.dirname(__file__))
    return sorted({file[:-3] for file in files if file.endswith(".py")} - {"__init__", "base"})


def load(name: str) -> Agent:
    if name not in names():
        from skillvouch.errors import SkillvouchError

        raise SkillvouchError(f"There is no agent called {name!r}.", f"Choose from {', '.join(names())}.")
    module = f"{__name__}.{name}"
    __import__(module)
    agent: Agent = sys.modules[module].AGENT
    return agent


def load_all() -> list[Agent]:
    return [load(name) for name in names()]
