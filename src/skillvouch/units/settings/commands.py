"""Reading a command line for the files that it runs and the packages that it fetches."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from skillvouch.units.settings.keys import table, variable_kind, words
from skillvouch.units.settings.model import Fact

_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\\ |[^\s;|&<>()`"'])++|[;|&\n()`]|>+|<""")
# `$CLAUDE_PROJECT_DIR`, `${workspaceFolder}` or `$(git rev-parse --show-toplevel)`, in front of a path.
_ROOT = re.compile(
    r"(?:\$\{(?:[^{}]|\{[^{}]*\}){1,200}+\}|\$\([^()]{1,200}\)|\$(?:env:)?\w+|%\w+%)"
    r"""(?=["']?(?:[/\\;&\s]|\Z))"""
)
_HOME = re.compile(r"\W+(?:env:)?(?:HOME|USERPROFILE|userHome)\b")
_RUNS_ITS_INPUT = re.compile(
    r"\|\s*(?:\S*/)?(?:\w{0,2}sh|python[\d.]*|node|perl|ruby)\s*(?:-\s*)?(?:$|[;&|)\"'])"
    r"|\beval\b|-c\s+[\"']?\$\("
)
_NESTING = 3
_FOLDERS = 8
_MOST_VARIABLES = 20
_LONGEST_PATH = 300
_EXACT_VERSION = re.compile(r"(?:@|==)v?\d+\.\d+\.\d+[\w.+-]*$|==\d[\w.]*$|[@#][0-9a-f]{40}\b|@sha256:")


def scripts_in(facts: Collection[Fact]) -> dict[str, str]:
    """Each relative path that may be run, with the interpreter that is given it, or ""."""
    scripts: dict[str, str] = {}
    for fact in _with_variables(facts):
        is_local = fact.kind == "plugin" and fact.value.startswith((".", "file:."))
        line = fact.value.removeprefix("file:") if is_local else fact.code
        line = "" if is_url(fact.value) else line
        lines = [line, *(value for key, value in fact.details.items() if is_preload(key, value))]
        commands, folders = _commands_and_folders(fact, lines)
        runs_anything = fact.kind == "preload" or bool(_RUNS_ITS_INPUT.search(line))
        for command in commands:
            for name, interpreter in _files_run(command, runs_anything):
                for path in _paths(folders, name):
                    scripts[path] = scripts.get(path) or interpreter
    return scripts


def package_scripts_in(facts: Collection[Fact]) -> Iterator[tuple[str, str]]:
    """Each `package.json` with the name of a script in it that may be run."""
    for fact in (fact for fact in _with_variables(facts) if not is_url(fact.value)):
        commands, folders = _commands_and_folders(fact, [fact.code])
        for command in commands:
            at = next(
                (at for at, it in enumerate(command) if _program(it) in words("package_managers")), None
            )
            if at is None:
                continue
            given = [word for word in command[at + 1 :] if not word.startswith("-")]
            names = [f"{when}{word}" for word in given for when in ("pre", "", "post")]
            if words("install_words").intersection(given) or (not given and command[at] == "yarn"):
                names += sorted(words("install_scripts"))
            yield from ((path, name) for path in _paths(folders, "package.json") for name in names)


def variables_for(fact: Fact, shared: Mapping[str, str]) -> dict[str, str]:
    """The variables that a command uses and the settings set, be it for all commands or for this one."""
    own = {key.partition(".")[2]: value for key, value in fact.details.items() if key.startswith("env")}
    used = re.findall(r"\$\{?([A-Za-z_]\w*)", fact.code)
    return {
        name: own[name] if name in own else shared[name] for name in used if name in own or name in shared
    }


def shared_variables(facts: Iterable[Fact]) -> dict[str, str]:
    return {fact.name: fact.value for fact in facts if fact.kind in ("env", "traffic")}


def _with_variables(facts: Collection[Fact]) -> Iterator[Fact]:
    """Each fact, and again with the settings' own variables filled in."""
    shared = shared_variables(facts)
    for fact in facts:
        yield fact
        known = {name: it for name, it in variables_for(fact, shared).items() if len(it) <= _LONGEST_PATH}
        if known:
            parts = re.split(r"(\$\{\w+\}|\$\w+)", fact.code, maxsplit=_MOST_VARIABLES)
            filled = (known.get(it.strip("${}"), it) if at % 2 else it for at, it in enumerate(parts))
            yield fact._replace(code="".join(filled))


def _commands_and_folders(fact: Fact, lines: list[str]) -> tuple[list[list[str]], list[str]]:
    commands = [each for line in lines for each in _simple_commands(_ROOT.sub(_as_dot, line))]
    folders = [".", _ROOT.sub(_as_dot, fact.details.get("cwd", ".")), *_folders_entered(commands)]
    return commands, list(dict.fromkeys(folders))[:_FOLDERS]


def _paths(folders: list[str], name: str) -> Iterator[str]:
    for folder in folders:
        path = posixpath.normpath(posixpath.join(folder, name).replace("\\", "/"))
        if not re.search(r"^[/~-]|^\.\.?$|[:$*\0]", path):
            yield path


def is_preload(key: str, value: str) -> bool:
    """Whether one of a hook's or server's details is a variable that loads code into it."""
    group, _, name = key.partition(".")
    return group in ("env", "environment") and variable_kind(name, value) == "preload"


def is_url(value: str) -> bool:
    return bool(re.fullmatch(r"(?:https?|wss?)://\S*", value, re.IGNORECASE))


def unpinned_package(line: str) -> str:
    """The package or image that a command fetches at whatever version is current, or ""."""
    for command in _simple_commands(line):
        names = [_program(word) for word in command]
        for runner in map(str.split, table("commands")["fetchers"]):
            at = next((at for at in range(len(names)) if names[at : at + len(runner)] == runner), None)
            if at is not None and (package := _package(command[at + len(runner) :], runner[-1] == "run")):
                is_tagged = runner[0] in ("docker", "podman") and re.search(
                    r":v?\d+\.\d+\.\d+[\w.-]*$", package
                )
                if not (is_tagged or _EXACT_VERSION.search(package) or package.startswith((".", "/", "$"))):
                    return package
    return ""


def _package(arguments: list[str], takes_image: bool) -> str:
    remaining = iter(arguments)
    for word in remaining:
        option, equals, value = word.partition("=")
        if option in ("--no-install", "--offline", "--no"):
            return ""
        if option in ("--package", "--from", "--spec") or (option == "-p" and not takes_image):
            return value or next(remaining, "")
        if not word.startswith("-"):
            return word
        if not equals and option in words("options_with_values"):
            next(remaining, "")
    return ""


def _as_dot(variable: re.Match[str]) -> str:
    return "~" if _HOME.match(variable[0]) else "."


def _simple_commands(line: str, depth: int = 0) -> Iterator[list[str]]:
    """The words of each command, unquoted and without where output goes. Quoted text may be code too."""
    command: list[str] = []
    previous = ""
    for token in [*_WORD.findall(line), ";"]:
        if token in ";|&\n()`":
            yield from [command] if command else ()
            command = []
        elif token[0] not in "<>" and not previous.startswith(">"):
            word = re.sub(r"""(["'])(.*?)\1""", r"\2", token, flags=re.DOTALL).replace("\\ ", " ")
            command.append(word)
            if depth < _NESTING and re.search(r"[\s;|&]", word):
                yield from _simple_commands(word, depth + 1)
        previous = token


def _folders_entered(commands: list[list[str]]) -> Iterator[str]:
    for command in commands:
        for word, following in zip(command, [*command[1:], "."], strict=True):
            option, _, value = word.partition("=")
            if option in words("folder_options"):
                yield value or following


def _files_run(command: list[str], runs_anything: bool) -> Iterator[tuple[str, str]]:
    interpreter, starts = "", True
    for word, previous in zip(command, ["", *command], strict=False):
        name, program = word.rpartition("=")[2], _program(word)
        if previous == "-m" and interpreter.startswith("python"):
            module = name.replace(".", "/")
            yield from ((f"{module}.py", interpreter), (f"{module}/__main__.py", interpreter))
            interpreter = ""
        elif program in words("interpreters") and (starts or word != "."):
            yield from [(name, "")] if "/" in name else ()
            interpreter, starts = program, False
        elif word.startswith("-") or "=" in word or word in words("lead_words") or word.isdigit():
            yield from [(name, "")] if runs_anything or _is_script(name) else ()
        elif interpreter:
            yield name, interpreter
            if interpreter in words("javascript_runners") and not _is_script(name):
                yield from ((f"{name}{end}", interpreter) for end in (".js", ".ts", "/index.js"))
            interpreter = ""
        else:
            if runs_anything or _is_script(name) or (starts and re.search(r"[/\\]", name)):
                yield name, ""
            starts = False


def _is_script(name: str) -> bool:
    return posixpath.splitext(name)[1][1:].lower() in words("script_suffixes")


def _program(word: str) -> str:
    return re.sub(r"(?<=python)[\d.]+$", "", re.sub(r"^.*[/\\]|\.(?:exe|cmd)$", "", word.lower()))
