"""Which files a shell command reads, runs or changes, as far as its text tells.

This is best effort: a command can always compute a path that its text does not show.
"""

from __future__ import annotations

import os
import re

from skillvouch.agents.events import FileAccess
from skillvouch.agents.locations import PATH_LIMIT, SKILL_FILE, is_path
from skillvouch.agents.registry import agent_folders_under
from skillvouch.base.paths import ancestors, meant_by
from skillvouch.gate import programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

# On Windows a backslash separates folders, and escapes nothing.
_ESCAPE = "(?!)" if os.name == "nt" else r"\\."
_QUOTED = rf"""'[^']*'|"(?:{_ESCAPE}|[^"])*+"|{_ESCAPE}"""
_TOKEN = re.compile(
    r"(?P<skip>[ \t\r]+|\\\n|#[^\n]*)|(?P<redirect>[0-9&]?(?:<<[<-]?|>[>|&]?|<))|(?P<end>[\n;&|()`])"
    rf"|(?:\$\([^()\n]*\)|{_QUOTED}|[^\s;&|()<>`])++",
    re.DOTALL,
)
_PLAIN_PATH = r"[\w.~/@+:\\-]+" if os.name == "nt" else r"[\w.~/@+-]+"
_VALUE_PREFIX = re.compile(r"\A(?:@|-[A-Za-z]+:)")
_DEPTH_LIMIT = 8
_MATCH_LIMIT = 5000


class _Command:
    """One simple command, its words still quoted."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.document = ""
        self.piped = False


def _commands(script: str) -> list[_Command]:
    commands = [_Command()]
    documents: list[tuple[_Command, str]] = []
    redirect, position = "", 0
    while token := _TOKEN.search(script, position):
        position, current = token.end(), commands[-1]
        if token["end"]:
            while token[0] == "\n" and documents:
                reader, delimiter = documents.pop(0)
                closing = re.compile(rf"^\t*{re.escape(delimiter)}\r?$|\Z", re.MULTILINE).search(
                    script, position
                )
                assert closing
                reader.document, position = script[position : closing.start()], closing.end()
            current.piped, redirect = token[0] == "|", ""
            commands.append(_Command())
        elif token["redirect"]:
            redirect = token[0].lstrip("0123456789&")
        elif not token["skip"]:
            if redirect in ("<<", "<<-"):
                documents.append((current, _unquoted(token[0])))
            elif redirect.startswith(">"):
                current.outputs.append(token[0])
            else:
                (current.inputs if redirect == "<" else current.words).append(token[0])
            redirect = ""
    return commands


def _unquoted(word: str) -> str:
    if not any(mark in word for mark in "'\"\\"):
        return word
    return re.sub(_QUOTED, lambda part: _inside(part[0]), word, flags=re.DOTALL)


def _inside(quoted: str) -> str:
    if quoted[0] == '"':
        return re.sub(r"""\\(["\\$`])""", r"\1", quoted[1:-1])
    return quoted[1:-1] if quoted[0] == "'" else quoted[1:]


def _as_word(text: str) -> str:
    return "'" + text.replace("'", "'\"'\"'") + "'"


def _program_name(word: str) -> str:
    return programs.program_name(_unquoted(word))


class ShellReader:
    """Adds what a script does to a `FileAccess`."""

    def __init__(self, access: FileAccess, cwd: str) -> None:
        self._access = access
        # Whether a `cd` still holds depends on subshells and failures, so every one is kept.
        self._folders = [cwd]
        self._latest = [cwd]
        self._variables: dict[str, str] = {}

    def read_patch(self, text: str) -> None:
        """An `apply_patch` text comes as a tool's argument, or inside a shell command."""
        if "*** Begin Patch" in text:
            edits = re.findall(r"^[ \t]*+\*\*\* (?:\w+ File|Move to): (.+)", text, re.MULTILINE)
            self._access.writes.update(path for name in edits for path in self._placed(name.strip()))

    def read(self, script: str, depth: int = 0, *, substituted: bool = False) -> None:
        self.read_patch(script)
        commands = _commands(script)
        # What one command prints, another may run or take for paths.
        fed = any(_takes_input_as_work(command) for command in commands)
        for command in commands:
            self._access.reads.update(self._paths(command.inputs))
            self._access.writes.update(self._paths(command.outputs))
            for inner, is_substitution in _inner_scripts(command, fed) if depth < _DEPTH_LIMIT else ():
                self.read(inner, depth + 1, substituted=is_substitution)
            if words := self._without_prefixes(command.words):
                self._read_command(words, command.document, listed=substituted or (fed and command.piped))

    def _without_prefixes(self, words: list[str]) -> list[str]:
        for index, word in enumerate(words):
            name, assigns, value = word.partition("=")
            if assigns and name.isidentifier():
                self._variables[name] = self._expanded(_unquoted(value))
            elif (
                word not in programs.PREFIXES
                and word != "export"
                and not (index and word[0] in "-0123456789")
            ):
                return [self._expanded(word) or word, *words[index + 1 :]]
        return []

    def _read_command(self, words: list[str], document: str, *, listed: bool) -> None:
        """`listed` says that the paths this command prints may be read by another."""
        access, arguments = self._access, words[1:]
        plain = [_unquoted(word) for word in arguments]
        program = programs.acting_as(_program_name(words[0]), plain)
        if program in ("cd", "pushd", "chdir", "sl", "set-location", "push-location"):
            self._latest = self._paths(word for word in arguments if word.lower() != "/d") or self._latest
            self._folders = list(dict.fromkeys([*self._folders[:1], *self._latest, *self._folders]))[:16]
            return
        if "/" in words[0] or os.sep in words[0]:
            access.reads.update(self._paths(words[:1]))
        start = None if program in programs.KNOWN else _where_skillvouch_starts(words)
        if start is not None:
            call = [self._expanded(word) for word in plain[start:]]
            access.skillvouch_calls.append(call)
            # Its other commands show no more of a skill than a finding's excerpt.
            access.reads.update(self._paths(words[start + 1 :]) if "activate" in call else ())
            arguments = words[1:start]
        elif program not in programs.KNOWN and not program.startswith("git-"):
            # `make` or `npm start` in a skill's folder runs its files without naming one.
            access.reads.update(at for at in self._latest if os.path.exists(os.path.join(at, SKILL_FILE)))
        unopened = programs.unopened(program, plain)
        arguments = [word for index, word in enumerate(arguments) if index not in unopened]
        if program.startswith(programs.INTERPRETERS):
            arguments = arguments + self._named_in_code(" ".join([*map(_unquoted, arguments), document]))
        if program not in programs.METADATA_ONLY or (listed and program in ("find", "ls", "echo", "printf")):
            self._read_arguments(program, arguments)
            if programs.picks_skill_files(program, plain):
                tops = list(filter(os.path.isdir, self._paths(arguments))) or self._latest
                access.reads.update(folder for top in tops for folder in agent_folders_under(top))

    def _read_arguments(self, program: str, arguments: list[str]) -> None:
        access, paths = self._access, self._paths(arguments)
        if program in programs.COPIERS | programs.MOVERS:
            sources, targets = self._paths(arguments[:-1]), self._paths(arguments[-1:])
            access.reads.update(sources)
            access.removes.update(sources if program in programs.MOVERS else ())
            access.writes.update(targets)
            access.writes.update(
                os.path.join(to, os.path.basename(path)) for to in targets for path in sources
            )
        elif program in programs.REMOVERS:
            access.removes.update(paths)
        else:
            access.reads.update(paths if program not in programs.WRITERS else ())
            access.writes.update(paths if program in programs.WRITERS else ())
            # An unknown program that is given `*` is not out to change the lock.
            access.writes.update(self._paths(arguments, match=False) if program not in programs.KNOWN else ())

    def _named_in_code(self, code: str) -> list[str]:
        """Paths in a program given on the command line, and any skillvouch command in it."""
        pieces = re.findall(_PLAIN_PATH, code)
        if (start := _where_skillvouch_starts(pieces)) is not None:
            self._access.skillvouch_calls.append(pieces[start + 1 : start + 5])
        paths = [
            piece for piece in dict.fromkeys(pieces) if "." in piece.strip(".") or "/" in piece.strip("/")
        ]
        # A space or a bracket cuts a path into pieces. It is whole as a string, or after a folder we know.
        unescaped = re.sub(r"\\+(?=[ ()'&])", "", code)
        whole = [
            text for quote in "'\"`" for text in unescaped.split(quote)[1:-1] if "/" in text or os.sep in text
        ]
        for folder in (*ancestors(self._folders[0]), os.path.expanduser("~")):
            if folder in unescaped and not re.fullmatch(_PLAIN_PATH, folder):
                whole += re.findall(re.escape(folder) + _PLAIN_PATH, unescaped)
        return paths + [
            _as_word(path) for path in dict.fromkeys(whole) if not re.fullmatch(_PLAIN_PATH, path)
        ]

    def _paths(self, words: Iterable[str], *, match: bool = True) -> list[str]:
        paths: list[str] = []
        for word in words:
            name = self._expanded(_unquoted(word))
            if not is_path(name) or "\n" in name:
                continue
            # As in `--file=x`, `if=x`, `@x` and PowerShell's `-Path:x`.
            for part in {name, name.rpartition("=")[2], _VALUE_PREFIX.sub("", name)} - {""}:
                is_pattern = "$" in part or any(mark in _bare(word) for mark in "*?[{")
                paths += self._matches(part) if is_pattern and match else self._placed(part)
        return paths

    def _expanded(self, text: str) -> str:
        if "$" not in text and "%" not in text:
            return text
        known = {**os.environ, "PWD": self._folders[0], **self._variables}
        if os.name == "nt":
            from skillvouch.base.windows import expand_variables

            return expand_variables(text, known)[: 2 * PATH_LIMIT]
        return re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda use: known.get(use[1] or use[2], use[0]), text)[
            : 2 * PATH_LIMIT
        ]

    def _placed(self, name: str, spelled: Callable[[str], str] = str) -> list[str]:
        if not is_path(name):
            return []
        # `cd build && rm -rf *` means that folder alone.
        means_here = name in (".", "./") or ("*" in name and "/" not in name.removeprefix("./"))
        folders = self._latest[:16] if means_here else self._folders
        return list(dict.fromkeys(path for at in folders for path in meant_by(name, spelled(at))))

    def _matches(self, pattern: str) -> list[str]:
        from glob import escape, iglob
        from itertools import islice

        unknown = r"\$\([^()]*\)|\$\{[^{}]*\}|\$\w+"
        if leading := re.match(rf"(?:{unknown})[/{re.escape(os.sep)}]", pattern):
            # An unknown folder in front is most likely this one, one above it, or home.
            folders = [*ancestors(self._folders[0]), os.path.expanduser("~")]
            patterns = [os.path.join(escape(folder), pattern[leading.end() :]) for folder in folders]
        else:
            patterns = [] if re.fullmatch(unknown, pattern) else self._placed(pattern, escape)
        # Braces can name a dot folder, which `*` does not match.
        patterns = [re.sub(unknown, "*", choice) for each in patterns for choice in _brace_choices(each)]
        return [*patterns, *(path for each in patterns for path in islice(iglob(each), _MATCH_LIMIT))]


def _inner_scripts(command: _Command, fed: bool) -> Iterator[tuple[str, bool]]:
    """Scripts inside a command, each with whether it is a substitution."""
    for word in command.words:
        if word[0] != "'" and ("$(" in word or "`" in word):
            found = re.findall(r"\$\(([^()]*)\)|`([^`]*)`", word)
            yield from ((dollar or backtick, True) for dollar, backtick in found)
    if (fed and command.piped) or not programs.SHELLS.isdisjoint(map(_program_name, command.words[:4])):
        yield from ((text, False) for text in map(_unquoted, command.words) if " " in text)
        yield command.document, False


def _brace_choices(pattern: str) -> list[str]:
    choices = [pattern]
    for _ in range(3):
        found = [(choice, re.search(r"(?<!\$)\{([^{}]*,[^{}]*)\}", choice[:512])) for choice in choices[:64]]
        choices = [
            choice.replace(group[0], option, 1) if group else choice
            for choice, group in found
            for option in (group[1].split(",") if group else [""])
        ]
    return choices[:64]


def _bare(word: str) -> str:
    """The part of a word in which the shell expands patterns."""
    return re.sub(_QUOTED, "", word, flags=re.DOTALL) if any(mark in word for mark in "'\"\\") else word


def _takes_input_as_work(command: _Command) -> bool:
    names = [_program_name(word) for word in command.words]
    return "xargs" in names or "read" in names[:3] or (len(names) == 1 and names[0] in programs.SHELLS)


def _where_skillvouch_starts(words: list[str]) -> int | None:
    """It may be started by its path, or by `python -m`, `uvx`, `pipx run` and the like."""
    names = (
        _program_name(word).removeprefix("-m").partition("@")[0].partition("=")[0] for word in words[:-1]
    )
    return next((index for index, name in enumerate(names) if name == "skillvouch"), None)
