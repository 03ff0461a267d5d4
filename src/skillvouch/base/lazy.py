"""Modules that are imported when first used, for those that a usual run of the hook does without."""

import sys

__all__ = ["LazyModule", "re"]


class LazyModule:
    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> object:
        __import__(self.__name)
        return getattr(sys.modules[self.__name], attribute)


TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
else:
    re = LazyModule("re")
