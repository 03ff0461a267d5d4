"""Programs that reach the network: what of their arguments and input leaves the machine."""

import posixpath
import re
from collections.abc import Sequence

from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.commands.invocation import options
from skillvouch.scanner.code.taint import effects, templates
from skillvouch.scanner.code.taint.flow import Flow
from skillvouch.scanner.code.taint.values import Value, literal, made_of

# curl's `@file`, `name=@file` and `name=<file`, and socat's `FILE:file`.
_NAMED_FILE = re.compile(r"(?i)^(?:-\w)?(?:[\w\[\]-]*=?@|[\w-]+=<|(?:file|g?open):)([^;,]+)")
_RUNS_PROGRAM = re.compile(
    r"(?i)(?:^| )(?:-[a-z]*[ec] (?:/|\S*(?:sh|cmd|python\d?|exe)\b|__hole__ *$)"
    r"|--(?:sh-|lua-)?exec\b|(?:exec|system):)"
)
_NO_ADDRESS = re.compile(r"(?i)\d{1,5}|<\w*port>|/bin/\w+")
_ROLES = ("unsent", "authenticates", "uploads", "saves", "sends")
_AUTHORIZATION = re.compile(r"(?i)authorization:|[\w-]*(?:key|token):")


def transfer(flow: Flow, name: str, program: vocabulary.NetworkProgram, args: Sequence[Value]) -> Value:
    roles = {option: role for role in _ROLES for option in getattr(program, role).split()}
    given: dict[str, list[Value]] = {role: [] for role in ("", *_ROLES)}
    for option, value in options(args, set(roles), bundles=name in ("curl", "wget")):
        role = "authenticates" if not option and _AUTHORIZATION.match(value.text) else roles.get(option, "")
        given[role].append(value)
    plain = [arg for arg in given[""] if not arg.text.startswith("-")]
    sent = given[""] + given["sends"]
    files = given["uploads"] + [_named_files(arg) for arg in sent + given["uploads"]]
    if name.endswith("ftp"):
        script = "\n".join((flow.stdin.text, *(arg.text for arg in args)))
        files.append(Value(tuple(re.findall(r"\bm?put +(?:-\w+ +)?([^\s;]+)", script))))
    if program.files:
        files += plain if name == "gh" else plain[:-1]
        plain = plain[-1:]
    destination = Value(tuple(text for arg in plain for text in arg.texts if "@" not in text[:1]))
    addresses = [text for arg in plain[: 1 if name == "ssh" else None] for text in arg.texts]
    template = templates.of_addresses(text for text in addresses if not _NO_ADDRESS.fullmatch(text))
    if program.socket and _RUNS_PROGRAM.search(" ".join(arg.text for arg in args)) and name != "openssl":
        flow.report("reverse-shell", template=template)
    payload = made_of(flow.stdin, *sent, *effects.read_all(flow, files))
    response = effects.send(
        flow, payload, destination, made_of(*given["authenticates"]), program.socket, template
    )
    saved = [file for file in given["saves"] if file.text != "-"]
    if not given["saves"] and (name == "wget" or any(re.fullmatch(r"-\w*O\w*", arg.text) for arg in args)):
        saved = [literal(posixpath.basename(text)) for text in destination.texts if "/" in text]
    for file in saved:
        effects.write(flow, file, response)
    return response


def _named_files(arg: Value) -> Value:
    texts = (text.partition("=")[2] if text.startswith("--") else text for text in arg.texts)
    return Value(tuple(found[1] for found in map(_NAMED_FILE.match, texts) if found))
