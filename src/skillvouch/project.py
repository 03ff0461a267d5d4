"""The documented home of `open_project`."""

import typing  # noqa: F401  (first, so that the classes get real annotations: see base/quick_typing.py)

from skillvouch.pipeline.project import open_project

__all__ = ["open_project"]
