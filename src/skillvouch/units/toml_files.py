"""Commands and subagents that are written in TOML, as Gemini CLI's and Codex's are."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from typing import Any

from skillvouch.base.text import decode
from skillvouch.units.model import Reference, Resource, Snapshot

_ARGUMENTS = "{{args}}"


def fields_of(data: bytes) -> dict[str, Any]:
    """Empty for a file that does not parse, which no agent loads."""
    try:
        return tomllib.loads(decode(data))
    except (ValueError, RecursionError):
        return {}


def expands_to(data: bytes, prompt: str) -> bool:
    """Whether a prompt may be what Gemini CLI made of this command. Its hook is given no name."""
    pieces = list(_pieces(str(fields_of(data).get("prompt", ""))))
    rest = prompt.replace("\r\n", "\n").lstrip()
    for index, (opening, inside) in enumerate(pieces):
        literal = "" if opening else inside.replace("\r\n", "\n").strip()
        start = rest.find(literal)
        if start < 0 or (start and not index):
            return False
        rest = rest[start + len(literal) :]
    return any(inside.strip() for _, inside in pieces)


def _pieces(template: str) -> Iterator[tuple[str, str]]:
    """Plain text, and what is filled in between: each as its opening mark or "", and what it holds."""
    opening, start, depth = "", 0, 0
    for mark in re.finditer(r"\{\{args\}\}|[!@]?\{|\}", template):
        if depth:
            depth += {"}": -1, _ARGUMENTS: 0}.get(mark[0], 1)
            if not depth:
                yield opening, template[start : mark.start()]
                start = mark.end()
        elif len(mark[0]) > 1:
            yield "", template[start : mark.start()]
            opening, start, depth = mark[0], mark.end(), int(mark[0] != _ARGUMENTS)
    yield "", template[start:]


def with_commands(snapshot: Snapshot) -> Snapshot:
    """Add what the file runs as it loads, in Markdown's spelling and on its own lines, for the scanner."""
    name, file = next(iter(snapshot.files.items()))
    text, lines = decode(file.data), dict[int, str]()
    for written, command in _commands(fields_of(file.data)):
        line = text.count("\n", 0, max(0, text.find(written.strip().partition("\n")[0])))
        one_line = re.sub(r"`([^`]*)`", r"$(\1)", command).replace("\\\n", " ").replace("`", "")
        lines[line] = f"{lines.get(line, '')} !`{'; '.join(one_line.strip().splitlines())}`".lstrip()
    if not lines:
        return snapshot
    markdown = "\n".join(lines.get(line, "") for line in range(max(lines) + 1))
    commands = Reference(name, f"{name}.md", False, True, Resource.of(markdown.encode()))
    return snapshot._replace(references=(*snapshot.references, commands))


def _commands(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each as a part to find it by, and whole."""
    servers = fields.get("mcp_servers")
    for opening, inside in _pieces(str(fields.get("prompt", ""))):
        if opening == "!{":
            yield inside, inside
    for server in servers.values() if isinstance(servers, dict) else ():
        if isinstance(server, dict) and isinstance(program := server.get("command"), str):
            arguments = server["args"] if isinstance(server.get("args"), list) else []
            yield program, f"{program} {shlex.join(map(str, arguments))}"
