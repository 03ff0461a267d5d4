"""The names of `typing` that the hook and `verify` need, without the tenth of their time that it costs.

Type checkers get the real ones, and so does a program that has imported `typing` already.
"""

import sys

__all__ = ["Any", "Literal", "NamedTuple", "NoReturn", "Protocol", "get_args"]

TYPE_CHECKING = False
if TYPE_CHECKING or "typing" in sys.modules:
    from typing import Any, Literal, NamedTuple, NoReturn, Protocol, get_args
elif not TYPE_CHECKING:
    from collections import namedtuple
    from types import GenericAlias

    Any = NoReturn = Protocol = object

    class Literal:
        __class_getitem__ = classmethod(GenericAlias)

    def get_args(alias):
        return alias.__args__

    class _MakesNamedTuples(type):
        def __new__(cls, name, bases, body):
            # How a class body holds its annotations differs between versions of Python.
            written = super().__new__(cls, name, (), body)
            if not bases:
                return written
            fields = written.__annotations__
            defaults = [body[field] for field in fields if field in body]
            made = namedtuple(name, fields, defaults=defaults, module=written.__module__)
            made.__annotations__ = fields
            for attribute in body.keys() & vars(written).keys() - fields.keys():
                setattr(made, attribute, body[attribute])
            return made

    class NamedTuple(metaclass=_MakesNamedTuples):
        pass
