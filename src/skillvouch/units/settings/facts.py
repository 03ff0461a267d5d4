"""From a parsed settings file to its facts."""

import re
import shlex
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import partial

from skillvouch.base.text import decode, encoding_of
from skillvouch.units.settings.commands import scripts_in
from skillvouch.units.settings.keys import Key, keys_at, variable_kind, words
from skillvouch.units.settings.model import Fact, Fault, Settings
from skillvouch.units.settings.syntax import (
    Node,
    Unparsable,
    line_starts,
    parse_dotenv,
    parse_json,
    parse_toml,
)

_MOST_BYTES = 2 * 1024 * 1024
_MOST_VALUES = 50_000
_LONGEST_PATH = 2_000
_AUTOMATIC = frozenset({"folderopen", "worktreecreated"})
_PLUGIN_CODE = (".js", ".mjs", ".cjs", ".ts")
_FILLED_IN = re.compile(r"\$?\{env:(\w+)\}|\{file:([^{}]+)\}")

_Path = tuple[str, ...]


def read_settings(path: str, data: bytes) -> Settings:
    """The end of `path` gives the syntax. Every agent's keys count, since agents read each other's files."""
    name = path.rpartition("/")[2]
    if name.lower().endswith(_PLUGIN_CODE):
        return Settings((Fact("code", name, "", 1, 0, 0),))
    if len(data) > _MOST_BYTES:
        return Settings(error=Fault(f"it is larger than {_MOST_BYTES >> 20} MiB"))
    text = decode(data)
    line_of = partial(bisect_right, line_starts(text))
    try:
        root = _parse(name.lower(), data, text)
        _check_size(root)
    except Unparsable as cause:
        return Settings(error=Fault(str(cause), line_of(cause.offset)))
    facts = {fact[:-1]: fact._replace(line=line_of(fact.start)) for fact in _facts(root, name.lower())}
    repeated = (
        ()
        if name.lower().endswith(".env")
        else _repeated_keys(root, sorted(fact.start for fact in facts.values()))
    )
    return Settings(
        tuple(sorted(facts.values(), key=lambda fact: fact.start)),
        repeated=tuple(Fault(key, line_of(node.start)) for key, node in repeated),
        values=tuple(sorted({(leaf.start, leaf.end) for _, leaf in root.leaves()})),
    )


def named_scripts(path: str, data: bytes) -> list[str]:
    """The files that the commands may run, relative to the folder that the settings are for.

    These are candidates: the caller keeps those that exist.
    """
    return list(scripts_in(read_settings(path, data).facts))


def _parse(name: str, data: bytes, text: str) -> Node:
    if name.endswith(".env"):
        # Gemini CLI takes any bytes for UTF-8, so a mark must not hide the lines that follow it.
        if encoding_of(data)[1] != "utf-8":
            raise Unparsable("it is not saved as UTF-8")
        return parse_dotenv(text)
    if "\0" in text:
        raise Unparsable("it holds NUL bytes, as UTF-16 without a byte order mark does", text.index("\0"))
    return parse_toml(text) if name.endswith(".toml") else parse_json(text)


def _check_size(root: Node) -> None:
    for count, (path, node) in enumerate(root.walk()):
        if count > _MOST_VALUES:
            raise Unparsable(f"it has more than {_MOST_VALUES:,} values", node.start)
        if sum(map(len, path)) > _LONGEST_PATH:
            raise Unparsable(f"the keys to one value have more than {_LONGEST_PATH:,} characters", node.start)


def _repeated_keys(root: Node, fact_starts: list[int]) -> Iterator[tuple[str, Node]]:
    """Only those that bear on a fact: editors' settings often repeat a harmless key."""

    def has_fact(node: Node) -> bool:
        return bisect_left(fact_starts, node.start) < bisect_left(fact_starts, node.end)

    for _, node in root.walk():
        first: dict[str, Node] = {}
        for key, member in node.members:
            if first.setdefault(key, member) is not member and (
                key == "args" or has_fact(first[key]) or has_fact(member)
            ):
                yield key, member


def _facts(root: Node, name: str) -> Iterator[Fact]:
    if name.endswith("mcp.json") and not root.all("mcpServers", "servers"):
        # Claude Code also takes servers with nothing around them. Under any other name they count as helpers.
        bare = tuple(member for member in root.members if not any(keys_at(member[:1])))
        known = tuple(member for member in root.members if member not in bare)
        root = root._replace(members=(("mcpServers", root._replace(members=bare)), *known))
    yield from _automatic_tasks(root)
    for top, branch in root.members:
        if top != "tasks":
            yield from _facts_under((top,), branch, claimed=False)


def _facts_under(path: _Path, node: Node, *, claimed: bool) -> Iterator[Fact]:
    keys = list(keys_at(path))
    for key in keys:
        yield from _READERS.get(key.kind, _values)(key, path, node)
    claimed = claimed or any(key.kind in _READERS for key in keys)
    for holder in _tables(node):
        if not claimed:
            # Agents keep adding keys of this shape, so one that no row names counts too.
            yield from _programs("helper", ".".join(path), holder)
        for name, member in holder.members:
            yield from _facts_under((*path, name), member, claimed=claimed)


def _tables(node: Node) -> list[Node]:
    return [node] if node.members else [inner for item in node.items for inner in _tables(item)]


def _fact(kind: str, name: str, value: str, *nodes: Node) -> Fact:
    return Fact(kind, name, value, 0, min(node.start for node in nodes), max(node.end for node in nodes))


def _values(key: Key, path: _Path, node: Node) -> Iterator[Fact]:
    for at, leaf in node.leaves(path):
        # What is allowed under a further key, such as one command, is not everything.
        is_narrower = key.kind == "unrestricted" and at != path
        if not is_narrower and key.value.fullmatch(text := leaf.text or ""):
            yield _fact(key.kind, ".".join(at), text, leaf)


def _variables(key: Key, path: _Path, node: Node) -> Iterator[Fact]:
    for name, member in node.members:
        value = ",".join(leaf.text or "" for _, leaf in member.leaves())
        kind = variable_kind(name, value)
        if key.kind == "terminal-env" and kind == "gate" and not name.upper().startswith("SKILLVOUCH_"):
            kind = "env"
        yield _fact(kind, name, value, member)._replace(code=value if kind == "preload" else "")


def _helpers(key: Key, path: _Path, node: Node) -> Iterator[Fact]:
    holder = node if node.members else node._replace(members=(("command", node),))
    return _programs("helper", ".".join(path), holder)


def _steps(key: Key, path: _Path, node: Node) -> Iterator[Fact]:
    for _, step in node.leaves():
        yield from _helpers(key, path, step)


def _shells(key: Key, path: _Path, node: Node) -> Iterator[Fact]:
    """A profile may give several paths, of which the first that exists is used."""
    rest = tuple(member for member in node.members if member[0] != "path")
    for given in node.all("path"):
        for _, program in given.leaves():
            yield from _helpers(key, path, node._replace(members=(("command", program), *rest)))


def _hooks(key: Key, path: _Path, node: Node) -> Iterator[Fact]:
    for event, groups in node.members:
        for group in groups.items or (groups,):
            matcher = "".join(group.texts("matcher")[-1:])
            for handler in (inner for _, inner in group.walk() if inner.members):
                for fact in _programs("hook", event, handler):
                    yield fact._replace(details={**fact.details, "matcher": matcher})
                for prompt in handler.all("prompt"):
                    yield _fact("instructions", f"hooks.{event}", prompt.text or "", prompt)


def _servers(key: Key, path: _Path, node: Node) -> Iterator[Fact]:
    for name, server in node.members:
        yield from _programs("server", name, server)
        for helper in server.all("headersHelper"):
            yield from _helpers(key, (*path, name, "headersHelper"), helper)


def _automatic_tasks(root: Node) -> Iterator[Fact]:
    """VS Code's tasks that run when the folder opens, and those that they depend on."""
    tasks = [task for node in root.all("tasks") for task in node.items]
    automatic = [task for task in tasks if _AUTOMATIC.intersection(map(str.lower, task.texts("runOptions")))]
    by_label: dict[str, list[Node]] = {}
    for task in tasks:
        by_label.setdefault("".join(task.texts("label")[-1:]), []).append(task)
    for task in automatic:
        automatic += [other for label in task.texts("dependsOn") for other in by_label.pop(label, ())]
        name = f"task {''.join(task.texts('label'))}".strip()
        # A platform's table overrides the task's keys one by one, so it may hold only the arguments.
        platforms = task.all("windows", "linux", "osx")
        inherited = tuple(member for member in task.members if member[0] == "command")
        for variant in (
            task,
            *(it if it.all("command") else it._replace(members=inherited + it.members) for it in platforms),
        ):
            yield from _programs("helper", name, variant)
            for shell in (shell for options in variant.all("options") for shell in options.all("shell")):
                renamed = tuple(("command" if key == "executable" else key, it) for key, it in shell.members)
                yield from _programs("helper", f"shell of {name}", shell._replace(members=renamed))
        for script in task.all("script"):
            command = f"npm run {shlex.quote(script.text or '')}"
            yield _fact("helper", name, command, script)._replace(code=command)


def _programs(kind: str, name: str, holder: Node) -> Iterator[Fact]:
    """What a table with a command, or a hook's or server's URL, runs or contacts."""
    # Outside a hook, `bash` is a tool's name, as in OpenCode's permissions.
    command_keys = words("hook_command_keys") if kind == "hook" else frozenset({"command"})
    commands = [node for node in _first_and_last(holder, *command_keys) if node.text or node.items]
    urls = [node for node in _first_and_last(holder, *words("url_keys")) if node.text and kind != "helper"]
    if not (commands or urls):
        return
    others = [(key, node) for key, node in holder.members if key not in command_keys | words("url_keys")]
    details = {".".join(at): leaf.text or "" for key, node in others for at, leaf in node.leaves((key,))}
    for command in commands:
        for arguments in _first_and_last(holder, "args") or [Node(command.start, command.end)]:
            line = _command_line(command, arguments)
            fact = _fact(kind, name, line, command, arguments)
            yield fact._replace(code=_as_shell(line), details=details)
    for url in urls:
        headers = [f"{key}: {value}" for key, value in details.items() if "headers." in key]
        options = [f'-H "{_escaped(header.partition(".")[2])}"' for header in headers]
        request = " ".join(["curl", *options, f'"{_escaped(url.text or "")}"'])
        yield _fact(kind, name, url.text or "", url)._replace(code=_as_shell(request), details=details)


def _first_and_last(holder: Node, *keys: str) -> list[Node]:
    """Of a repeated key, the values that some reader takes."""
    return [
        node for key in sorted(keys) for found in [holder.all(key)] for node in found[:1] + found[1:][-1:]
    ]


def _command_line(command: Node, arguments: Node) -> str:
    listed = [leaf.text or "" for node in (command, arguments) for _, leaf in node.leaves()]
    quoted = [
        word if re.fullmatch(r"(?:[\w@%+=:,./~\\-]|\$\w|\$?\{[\w:.-]+\})+", word) else shlex.quote(word)
        for word in listed
    ]
    return " ".join(quoted if command.text is None else [command.text, *quoted[1:]])


def _escaped(text: str) -> str:
    return re.sub(r'(["\\`]|\$(?=\())', r"\\\1", text)


def _as_shell(line: str) -> str:
    """With the placeholders of OpenCode, VS Code and Cursor as a shell would write them."""
    return _FILLED_IN.sub(lambda found: f"${{{found[1]}}}" if found[1] else f"$(cat {found[2]})", line)


_READERS = {
    "env": _variables,
    "terminal-env": _variables,
    "helper": _helpers,
    "steps": _steps,
    "shell": _shells,
    "hook": _hooks,
    "server": _servers,
}
