"""Commands and subagents that are written in TOML, as Gemini CLI's and Codex's are."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from typing import Any

from skillvouch.base.text import decode
from skillvouch.units.model import Reference, Resource, Snapshot


def fields_of(data: bytes) -> dict[str, Any]:
    """Empty for a file that does not parse, which no agent loads."""
    try:
        return tomllib.loads(decode(data))
    except (ValueError, RecursionError):
        return {}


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
    prompt, servers = str(fields.get("prompt", "")), fields.get("mcp_servers")
    start, depth = 0, 0
    for brace in re.finditer(r"!\{|[{}]", prompt):
        if depth or brace[0] == "!{":
            start = start if depth else brace.end()
            depth += -1 if brace[0] == "}" else 1
            if not depth:
                yield prompt[start : brace.start()], prompt[start : brace.start()]
    for server in servers.values() if isinstance(servers, dict) else ():
        if isinstance(server, dict) and isinstance(program := server.get("command"), str):
            arguments = server["args"] if isinstance(server.get("args"), list) else []
            yield program, f"{program} {shlex.join(map(str, arguments))}"
