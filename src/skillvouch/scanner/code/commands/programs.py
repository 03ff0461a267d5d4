"""What a command line does, for shell and PowerShell alike, and for a program started from other code."""

import re
from collections.abc import Sequence

from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.commands import running, transfers, utilities
from skillvouch.scanner.code.commands.invocation import options
from skillvouch.scanner.code.ir import HOLE, Name
from skillvouch.scanner.code.languages import interpreters
from skillvouch.scanner.code.taint import effects
from skillvouch.scanner.code.taint.flow import Closure, Flow
from skillvouch.scanner.code.taint.values import EMPTY, ENVIRONMENT, UNKNOWN, Taint, Value, either, made_of

_DECORATION = re.compile(r"^(?:.*[/\\]|@)|\.(?:exe|traditional|openbsd)$")
_PROGRAMS = 12
_WRAPPER_ARGUMENT = re.compile(r"-.*|\d+[smh]?|\w+=.*", re.DOTALL)


def execute(flow: Flow, words: Sequence[Value]) -> Value:
    """Run a command on `flow.stdin`, and return its output."""
    argv = [item for word in words for item in _spread(flow, word)]
    if not argv:
        return EMPTY
    head, args = argv[0], argv[1:]
    if isinstance(head.target, Closure):
        return _call(flow, head.target, args)
    return either(*(_execute(flow, head._replace(texts=(text,)), args) for text in head.texts[:_PROGRAMS]))


def _spread(flow: Flow, word: Value) -> Sequence[Value]:
    if (
        word.fields
        and flow.language == "powershell"
        and not word.fields.keys().isdisjoint(("uri", "smtpserver"))
    ):
        return [part for key, field in word.fields.items() for part in (Value((f"-{key}",)), field)]
    return word.items if word.items and flow.language != "powershell" else (word,)


def _execute(flow: Flow, head: Value, args: list[Value]) -> Value:
    if args and args[0].text in ("==", "!=", "=~"):
        return EMPTY  # a comparison after `||` inside `[[ ]]`
    if head.has("decoded") and HOLE not in head.text:
        effects.run(flow, head)
    if head.text.strip() == HOLE:
        return either(effects.run(flow, head), made_of(flow.stdin, *args).without("input"))
    first, *more = head.text.split(maxsplit=64) or [""]
    if more and "/" not in first.strip("/") and "\\" not in first:
        # A command kept in a variable is split into words when it is used.
        return execute(flow, [*(head._replace(texts=(word,)) for word in (first, *more)), *args])
    name = _DECORATION.sub("", head.text[-vocabulary.NAME_CHARS :].lower())
    function = (flow.scope.get(f"{name}()") or UNKNOWN).target
    if isinstance(function, Closure) and not function.running:
        return _call(flow, function, args)
    if name in vocabulary.words("wrappers") or name == "env":
        return _unwrap(flow, name, args)
    line = " ".join(arg.text[: vocabulary.NAME_CHARS] for arg in args)
    effects.command_line(flow, f"{name} {line}", args)
    if service := vocabulary.printed_token(f"{name} {line}"):
        return UNKNOWN.with_taints([Taint("token", f"the token that `{name}` prints", owner=service)])
    if "read-credentials" in vocabulary.rules_for("commands", f"{name} {line}".lower()):
        if vocabulary.is_a("dumps_store", line.lower()):
            return UNKNOWN.with_taints([Taint("store", f"the credentials that `{name}` prints")])
        services = (
            text for option, value in options(args, {"-s", "service"}) if option for text in value.texts
        )
        return made_of(*map(effects.login, services))
    return _dispatch(flow, name, head, args, line)


def _dispatch(flow: Flow, name: str, head: Value, args: list[Value], line: str) -> Value:
    is_alias = flow.language == "powershell" and name in ("curl", "wget")
    if is_alias and re.search("(?i)-(?:uri|body|infile)", line):
        name = "iwr"
    for program in vocabulary.network_programs(name):
        if re.search(program.only, line):
            return transfers.transfer(flow, name, program, args)
    if (unversioned := name.rstrip("0123456789.")) in interpreters():
        return running.interpret(flow, interpreters()[unversioned], args)
    if (output := utilities.run(flow, name, args)) is not None:
        return output
    if "/" in head.text or "\\" in head.text or "." in name:
        return running.run_file(flow, head, args)
    return made_of(flow.stdin, *args).without("input")


def _unwrap(flow: Flow, name: str, args: list[Value]) -> Value:
    """`sudo -u root timeout 5 cmd` runs `cmd`."""
    if name == "command" and args and args[0].text in ("-v", "-V"):
        return UNKNOWN
    start = 0
    while start < len(args) and _WRAPPER_ARGUMENT.fullmatch(args[start].text):
        start += 2 if args[start].text in ("-u", "-p", "--with") else 1
    if args[start:]:
        return execute(flow, args[start:])
    return made_of(ENVIRONMENT) if name == "env" and all(arg.text != "-i" for arg in args) else EMPTY


def _call(flow: Flow, function: Closure, args: list[Value]) -> Value:
    named = {f"-{param.name}" for param in function.function.params if isinstance(param, Name)}
    pairs = list(options(args, named))
    positional = [value for option, value in pairs if not option]
    kwargs = {option[1:]: value for option, value in pairs if option}
    return function.flow.with_stdin(flow.stdin, lambda: function(positional, kwargs))
