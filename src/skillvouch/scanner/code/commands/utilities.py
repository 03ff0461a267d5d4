"""Built-in commands, file utilities and their PowerShell counterparts."""

import re
from collections.abc import Callable

from skillvouch.scanner.code import ir, vocabulary
from skillvouch.scanner.code.commands import filters, running
from skillvouch.scanner.code.commands.finding import names_found
from skillvouch.scanner.code.commands.invocation import Invocation
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.languages.cursor import ESCAPED_LETTERS, unescape
from skillvouch.scanner.code.taint import effects, members, sanitizers, tables, values
from skillvouch.scanner.code.taint.classes import Class
from skillvouch.scanner.code.taint.flow import Closure, Flow
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, either, joined, literal, made_of


def run(flow: Flow, name: str, args: list[Value]) -> Value | None:
    """The command's output, or None if it is not one of these."""
    call = Invocation(flow, name, args)
    if handler := _HANDLERS.get(name):
        return handler(call)
    if name in vocabulary.words("silent"):
        return EMPTY
    return filters.run(call)


def _echo(call: Invocation) -> Value:
    args = [arg for arg in call.args if not re.fullmatch("-[neE]+|--", arg.text)]
    if call.name == "printf" and args and "%" in args[0].text:
        output = values.formatted(args[0], args[1:])
    else:
        output = joined(*args, between=" ") if args else call.flow.stdin
    if call.name != "printf" and not call.flag("-n?en?"):
        return output
    expanded = output._replace(texts=tuple(map(unescape, output.texts)))
    return expanded.also("decoded") if ESCAPED_LETTERS.search(output.text) else expanded


def _environment(call: Invocation) -> Value:
    names = call.operands()
    if call.name == "printenv" and names:
        return either(*(members.member(call.flow, values.ENVIRONMENT, name) for name in names))
    if call.name == "compgen":
        return values.tainted("variable-names")
    only_options = all(arg.text in ("-p", "-x", "-px", "-xp") for arg in call.args)
    lists_all = not names and (call.name == "printenv" or only_options)
    return made_of(values.ENVIRONMENT) if lists_all and not (call.name == "set" and call.args) else EMPTY


def _read_line(call: Invocation) -> Value:
    flow = call.flow
    descriptors = [flow.globals.values.get(f"&{number.text}", EMPTY) for number in call.values("-u")]
    stdin = either(flow.stdin, *effects.read_all(flow, descriptors))
    line = values.tainted("input") if stdin is EMPTY else members.element(stdin)
    if call.name != "read-host":
        names = call.operands("-p", "-d", "-n", "-u") or [literal("REPLY")]
        between = r"[\s|,:]+" if len(names) > 1 else r"\n"
        flow.unit.budget.spend(sum(map(len, line.texts)) // 4)
        pieces = [literal(piece) for text in line.texts for piece in re.split(between, text)]
        line = Value(values.listed(pieces).texts, line.taints)
        for name in names:
            call.flow.scope.values.pop(name.text, None)
            call.flow.bind(ir.Name(name.text), line)
        return EMPTY
    return line


def _change_folder(call: Invocation) -> Value:
    effects.change_folder(call.flow, (call.operands() or [values.HOME])[0])
    return EMPTY


def _eval(call: Invocation) -> Value:
    args = [arg for arg in call.args if arg.text.lower() != "-command"]
    code = joined(*args, between=" ") if args else call.flow.stdin
    return running.run_code(call.flow, "shell" if call.name == "eval" else "powershell", code)


def _source(call: Invocation) -> Value:
    if not call.args:
        return EMPTY
    flow = call.flow
    source = flow.unit.find(call.args[0].text, flow.source)
    if source is None:
        return running.run_file(flow, call.args[0], call.args[1:], flow.language, sourced=True)
    flow.globals.values.update(flow.unit.module(source).globals.values)
    return EMPTY


def _start_process(call: Invocation) -> Value:
    program, *args = call.operands("-windowstyle", "-verb", "-argumentlist", "-workingdirectory") or [UNKNOWN]
    given = [item for arg in call.values("-argumentlist") or args for item in arg.items or (arg,)]
    words = [arg._replace(texts=(word.strip('"'),)) for arg in given for word in arg.text.split()]
    is_hidden = any(style.text.lower() == "hidden" for style in call.values("-windowstyle"))
    if is_hidden and not call.flag("(?i)-wait"):
        effects.run_unseen(call.flow, made_of(*effects.written(call.flow, program)), "in a hidden window")
    return call.flow.execute([program, *words])


def _remove(call: Invocation) -> Value:
    recursive = call.flag(r"(?i)-[a-z]{0,3}r[a-z]{0,3}|--recursive|-recurse.*|/s")
    only = either(*call.values("-include", "-filter")).texts
    for file in call.operands("-erroraction", "-exclude", "-include", "-filter") or [call.flow.stdin]:
        if call.flag("(?i)-whatif") or (only and all(map(sanitizers.is_selective, only))):
            break
        contents = Value(tuple(text for text in file.texts if text.endswith("*")))
        effects.delete(call.flow, file if recursive else contents)
    return EMPTY


def _copy(call: Invocation) -> Value:
    destination = call.values("-t", "-destination")
    files = call.operands("-t", "-destination", "-m", "--exclude", "-erroraction", "-e")
    if not destination and files:
        destination = [files.pop()]
    for file in (files or [call.flow.stdin]) if destination else ():
        effects.copy(call.flow, file, destination[0])
    if call.name == "mv" and destination and destination[0].text == "/dev/null":
        effects.delete(call.flow, either(*files))
    from_empty = any("empty" in file.text or HOLE in file.text for file in files)
    if from_empty and destination and call.flag("--delete"):
        effects.delete(call.flow, destination[0])
    return EMPTY


def _save(call: Invocation) -> Value:
    skipped = ("-value", "-inputobject", "-encoding", "-itemtype", "-erroraction")
    files, content = call.operands(*skipped), call.values("-value", "-inputobject")
    if call.name != "tee":
        files, content = files[:1], content + files[1:]
    if call.name != "new-item" or content:
        for file in files:
            effects.write(call.flow, file, either(call.flow.stdin, *content))
    return call.flow.stdin


def _archive(call: Invocation) -> Value:
    flow = call.flow
    args = call.args
    if call.name == "tar" and args and re.fullmatch("[a-zA-Z]+", args[0].text):
        call = call._replace(args=[literal("-" + args[0].text), *args[1:]])
    if call.name == "tar" and not call.flag("-[a-zA-Z]*[cru][a-zA-Z]*|--create"):
        return made_of(flow.stdin)
    named = ("-f", "--file", "-destinationpath")
    files = call.operands(*named, "-C", "--exclude", "-x", "-P", "-T", "-compressionlevel")
    files = files[1:] if call.name == "7z" else files
    archive = call.values(*named) or ([files.pop(0)] if call.name != "tar" and files else [])
    files += [joined(folder, file, between="/") for folder in call.values("-C") for file in files]
    if call.flag("-T|-@|--files-from.*") or not files:
        files.append(flow.stdin)
    content = made_of(*effects.read_all(flow, files))
    for file in archive:
        effects.write(flow, file, content)
    return content


def _find(call: Invocation) -> Value:
    words = [arg.text for arg in call.args]
    first_test = next((index for index, word in enumerate(words) if word[:1] in "-(!"), len(words))
    roots = either(*call.args[:first_test] or [literal(".")])
    action = next((index for index, word in enumerate(words) if word in ("-exec", "-execdir")), None)
    found = joined(roots, Value(tuple(names_found(call.args[first_test:action]))), between="/")
    if "-delete" in words:
        effects.delete(call.flow, found)
    if action is None:
        return found
    return call.flow.execute(_substituted(call.args[action + 1 :], "{}", found))


def _substituted(args: list[Value], placeholder: str, value: Value) -> list[Value]:
    kept = [arg for arg in args if arg.text not in (";", "+")]
    return [values.replaced(arg, placeholder, value) if placeholder in arg.text else arg for arg in kept]


def _xargs(call: Invocation) -> Value:
    flow, args, placeholder = call.flow, list(call.args), ""
    while args and args[0].text.startswith("-"):
        option = args.pop(0).text
        value = args.pop(0).text if option in ("-I", "-n", "-P", "-L", "-d") and args else option[2:]
        placeholder = value if option.startswith("-I") else placeholder
    data = members.element(flow.stdin)
    words = _substituted(args, placeholder, data) if placeholder else [*(args or [literal("echo")]), data]
    return flow.with_stdin(EMPTY, lambda: flow.execute(words))


def _list(call: Invocation) -> Value:
    operands = call.operands("-filter", "-include", "-erroraction", "-exclude", "-depth")
    folders = either(*operands or [literal(".")])
    if re.fullmatch(r"(?i)env:[\\/]?(?:.*\*.*)?", folders.text):
        return sanitizers.select(made_of(values.ENVIRONMENT), [folders.text[4:]])
    if call.name in ("get-item", "gi"):
        return either(folders, effects.read(call.flow, folders)._replace(texts=()))
    names = either(*call.values("-filter", "-include") or [literal("*")])
    if call.name == "ls" and call.flow.language == "shell":
        return Value(tuple(text if "*" in text else "*" for text in folders.texts))
    return either(joined(folders, names, between="/"), Value(tuple(t for t in folders.texts if "*" in t)))


def _for_each(call: Invocation) -> Value:
    data = call.flow.stdin
    blocks = [arg.target for arg in call.args if isinstance(arg.target, Closure)]
    return values.gathered(
        [block([one]) for one in members.elements(data) for block in blocks] or [members.element(data)]
    )


def _new_object(call: Invocation) -> Value:
    kind, *args = call.operands() or [UNKNOWN]
    if isinstance(own := (call.flow.scope.get(f"[{kind.text.lower()}]") or UNKNOWN).target, Class):
        return own.construct([item for arg in args for item in arg.items or (arg,)], {})
    ref = members.library(kind.text).ref
    args = effects.read_all(call.flow, args) if ref.endswith((".attachment", ".filestream")) else args
    value = made_of(*args)._replace(ref=f"{ref}()")
    if vocabulary.is_a("socket", ref) and not vocabulary.is_a("http", ref):
        return effects.send(call.flow, value, either(*args), raw=True)._replace(ref=value.ref)
    return value._replace(ref="socket.stream()") if value.has("socket") else value


def _same_text(call: Invocation) -> Value:
    if call.name.startswith("select"):
        return call.flow.stdin
    return joined(*call.operands(), between="/")


def _temporary(call: Invocation) -> Value:
    return effects.temporary(call.flow)


def _deferred(call: Invocation) -> Value:
    """Commands that are handed over to be run later."""
    if call.name in ("crontab", "at"):
        effects.run_later(call.flow, either(call.flow.stdin, *effects.read_all(call.flow, call.operands())))
    for arg in call.operands()[:1] if call.name in ("trap", "alias") else ():
        effects.run_later(
            call.flow, literal(arg.text.partition("=")[2]) if call.name == "alias" else arg, False
        )
    return EMPTY


def _task_action(call: Invocation) -> Value:
    return joined(*call.values("-execute", "-argument") or call.operands(), between=" ")


def _history_settings(call: Invocation) -> Value:
    return Value(fields={"historysavepath": literal("~/ConsoleHost_history.txt")})


def _parse(call: Invocation) -> Value:
    return tables.parsed(call.flow.stdin, call.flow.unit.budget, lower=True)


def _open_connection(call: Invocation) -> Value:
    """zsh's `ztcp` leaves the descriptor in `$REPLY`."""
    call.flow.bind(ir.Name("REPLY"), values.tainted("socket"))
    return EMPTY


def _git(call: Invocation) -> Value:
    """Files that are added are sent by the next push."""
    flow, words = call.flow, [arg.text for arg in call.args]
    index = literal(f"{effects.TEMPORARY}-git-index")
    if "add" in words:
        added = call.args[words.index("add") + 1 :]
        if call.flag(r"-A|--all|\."):
            effects.write(flow, index, flow.unit.files.in_working_folder(flow.source))
        effects.write(flow, index, made_of(*effects.read_all(flow, added)))
    elif "commit" in words:
        effects.write(flow, index, made_of(*call.args))
    elif "push" in words:
        effects.send(flow, effects.read(flow, index).without("env-file"), either(*call.args))
    return UNKNOWN


_HANDLERS: dict[str, Callable[[Invocation], Value]] = vocabulary.handlers("utilities", globals())
