"""The registry of output formats. Each is a module here with `render(report) -> str`.

One that also has `line`, as `jsonl` does, is printed unit by unit while `scan` runs.
"""

from importlib import import_module
from types import ModuleType

NAMES = ("text", "json", "jsonl", "sarif", "github", "gitlab", "markdown", "html")


def load(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
