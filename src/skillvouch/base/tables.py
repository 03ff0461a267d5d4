"""Reading TOML that people edit, with errors that name the place."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.text import encoding_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")
    Choice = TypeVar("Choice", bound=str)

_TYPE_NAMES = {str: "a string", bool: "true or false", int: "a number", list: "a list", dict: "a table"}
_CONFLICT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>")


class Table:
    """One TOML table. Each getter checks its value, and raises `error` if it is not what is asked for."""

    def __init__(
        self, values: dict[str, Any], file: str, error: type[SkillvouchError], remedy: str, place: str = ""
    ) -> None:
        self.values = values
        self._file, self._error, self._remedy, self._place = file, error, remedy, place

    @classmethod
    def parse(cls, data: bytes, file: str, error: type[SkillvouchError], remedy: str) -> Table:
        import tomllib

        mark, encoding = encoding_of(data)
        try:
            text = data[len(mark) :].decode(encoding)
        except UnicodeDecodeError as cause:
            line = data.count(b"\n", 0, cause.start) + 1
            raise error(f"{file}: line {line} is not valid UTF-8.", "Save the file as UTF-8.") from None
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        try:
            return cls(tomllib.loads("\n".join(lines)), file, error, remedy)
        except (ValueError, RecursionError) as cause:
            for number, content in enumerate(lines, 1):
                if content.startswith(_CONFLICT_MARKERS):
                    message = f"{file} has merge conflict markers, from line {number}."
                    raise error(message, "Resolve the conflict, or take one side with git.") from None
            raise error(
                f"{file} is not valid TOML: {cause}.{_offending_line(lines, cause)}", remedy
            ) from None

    def fault(self, key: str, problem: str) -> SkillvouchError:
        return self._error(f"{self._file}: {self._name(key)} {problem}.", self._remedy)

    def only(self, *known: str) -> Table:
        for key in self.values:
            if key not in known:
                raise self.fault(key, f"is an unknown key{suggestion(key, known)}")
        return self

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        value = self.values.get(key, default)
        if value is None:
            raise self.fault(key, "is missing")
        if type(value) is not kind:
            raise self.fault(key, f"must be {_TYPE_NAMES[kind]}")
        return value

    def choice(self, key: str, choices: Collection[Choice], default: Choice | None = None) -> Choice:
        value = self.get(key, str, None if default is None else str(default))
        for choice in choices:
            if choice == value.lower():
                return choice
        raise self.fault(key, f"is {value!r}, but must be one of: {', '.join(choices)}")

    def strings(self, key: str) -> tuple[str, ...]:
        values = self.get(key, list, [])
        if not all(isinstance(value, str) for value in values):
            raise self.fault(key, "must be a list of strings")
        return tuple(values)

    def table(self, key: str) -> Table:
        return Table(self.get(key, dict, {}), self._file, self._error, self._remedy, self._name(key))

    def rows(self, key: str) -> Iterator[Table]:
        for number, row in enumerate(self.get(key, list, []), 1):
            if not isinstance(row, dict):
                raise self.fault(key, "must be a list of tables")
            yield Table(row, self._file, self._error, self._remedy, f"{self._name(key)}[{number}]")

    def _name(self, key: str) -> str:
        quoted = key if key.replace("-", "_").isidentifier() else f'"{key}"'
        return f"{self._place}.{quoted}" if self._place else quoted


def _offending_line(lines: list[str], cause: Exception) -> str:
    """Shown because the cause is often something that an editor hides, such as a no-break space."""
    number = str(cause).partition("(at line ")[2].partition(",")[0]
    return f"\n  | {lines[int(number) - 1][:200]}" if number.isdigit() else ""


def suggestion(word: str, known: Collection[str]) -> str:
    """The nearest known word as a parenthesis, or "" when none is near."""
    from difflib import get_close_matches

    names, word = sorted(known), word.lower()
    nearest = get_close_matches(word, names, n=1) or [name for name in names if word and word in name]
    return f" (did you mean `{nearest[0]}`?)" if nearest else ""
