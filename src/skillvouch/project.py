"""The documented home of `open_project`."""

from skillvouch.pipeline.project import open_project

__all__ = ["open_project"]
