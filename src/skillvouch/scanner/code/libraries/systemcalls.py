"""Library calls with effects: on the network, other programs and files."""

import re

from skillvouch.scanner.code.commands import running
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.libraries.operations import LibraryCall
from skillvouch.scanner.code.sources import Template
from skillvouch.scanner.code.taint import effects, members, templates, values
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, either, joined, literal, made_of
from skillvouch.scanner.code.vocabulary import is_a, pattern, words

_FILE = "open()"
_PROCESS = "process()"
_WRITING_MODE = re.compile(r"[bt]?[wax][bt+]*(?:[:|]\w*)?")


def perform(call: LibraryCall) -> Value | None:
    """The call's result, or None if it has no such effect."""
    if call.name in words("connects"):
        return _connect(call)
    return _secret_store(call) or _run(call) or _network(call) or _file(call)


def load(call: LibraryCall) -> None:
    """`require` and `import()` run a file, or a `data:` URL."""
    if re.match(r"data:[^,]*base64,", call.first.text):
        call.flow.report("decode-and-run")
    for content in effects.written(call.flow, call.first):
        effects.run(call.flow, content)


def _secret_store(call: LibraryCall) -> Value | None:
    """Libraries that open the keychain or a browser's cookies."""
    if is_a("keychain", call.ref):
        return made_of(*map(effects.login, call.first.texts))
    if is_a("whole_keychain", call.ref):
        return effects.read(call.flow, literal("~/.local/share/keyrings"))
    if is_a("browser_cookies", call.ref) and "domain_name" not in call.kwargs and not call.args:
        return effects.read(call.flow, literal("cookies.sqlite"))
    return None


def _run(call: LibraryCall) -> Value | None:
    flow = call.flow
    if is_a("evaluates", call.ref or f".{call.name}"):
        code = call.args[-1] if call.name == "function" and call.args else call.first
        output = either(effects.run(flow, code), running.run_code(flow, flow.language, code))
        # `eval("require")` is `require`.
        is_name = code.text.isidentifier() and code.text != HOLE
        return members.library(code.text) if is_name else made_of(output)
    through_shell = is_a("runs_shell", call.ref)
    if not through_shell and not is_a("runs_program", call.ref):
        return None
    through_shell |= call.option("shell").text.lower() not in ("", "false", "0")
    streams = made_of(*map(call.option, ("stdin", "stdout", "stdio")), flow.stdin)
    stdin = either(call.option("input"), streams if streams.taints else EMPTY)
    argv = [word for arg in call.args if not arg.fields and not arg.target for word in arg.items or (arg,)]
    argv = [word for word in argv if word.texts]
    argv = argv or list(call.option("args").items) or [call.option("args")]
    if re.match(r"os\.(?:exec|spawn)", call.ref):
        argv = [argv[0], *argv[2:]] if "exec" in call.ref else [*argv[1:2], *argv[3:]]
    if through_shell:
        line = joined(*argv, between=" ")
        output = flow.with_stdin(stdin, lambda: running.run_code(flow, "shell", line))
    else:
        output = flow.with_stdin(stdin, lambda: flow.execute(argv))
    if call.option("stdout").ref == _FILE:
        effects.write(flow, call.option("stdout"), output)
    return Value(output.texts or (HOLE,), output.taints, _PROCESS)


def _connect(call: LibraryCall) -> Value | None:
    """Calls that copy one stream to another."""
    flow = call.flow
    if call.name == "dup2":
        flow.stdin = either(flow.stdin, made_of(call.first))
        return UNKNOWN
    ends = [call.receiver, *call.args] if call.name in ("pipe", "pipeto", "copyto") else call.args
    if len(ends) < 2:
        return None
    target = ends[1] if call.name == "dump" else [end for end in ends if not end.target or end is ends[0]][-1]
    data = made_of(*(end for end in ends if end is not target))
    if target.ref.startswith(_PROCESS):
        _feed(call, target, data)
    elif target.has("socket", "downloaded") and target.ref != _FILE:
        effects.send(flow, data, target, raw=target.has("socket"))
    elif target.ref.endswith(".stdout"):
        flow.printed.append(data)
    else:
        effects.write(flow, target, data._replace(texts=call.first.texts) if "plist" in call.ref else data)
    return target.with_taints(data.taints)


def _feed(call: LibraryCall, process: Value, data: Value) -> Value:
    """Write to the input of a program that was started earlier."""
    if process.has("shell"):
        return either(UNKNOWN, effects.run(call.flow, data))
    if process.has("downloaded", "socket"):
        return effects.send(call.flow, data, process)
    return made_of(process, data)


def _network(call: LibraryCall) -> Value | None:
    ref = call.ref
    if ref.startswith(_PROCESS) and call.name in ("write", "end", "communicate"):
        return _feed(call, call.receiver, call.first)
    is_http = is_a("http", ref) and not is_a("not_network", ref)
    writes_to_socket = call.receiver.has("socket") and call.name in words("sends")
    raw = not is_http and (is_a("socket", ref) or writes_to_socket)
    if not is_http and not raw and call.name not in words("sends_on_any_object"):
        return None
    sends = call.name in words("sends") or call.name in words("sends_on_any_object")
    payload, proof = _request(call)
    named = [call.option(key) for key in sorted(words("address_options"))]
    addresses = either(made_of(call.receiver), *call.args[:2], *named)
    kind: values.TaintKind = "socket" if raw else "downloaded"
    template = _template(call, kind, named)
    if sends:
        result = effects.send(call.flow, payload, addresses, proof, raw, template)
    else:
        # A client, a session or a request that is still being put together.
        hosts = (values.Taint("host", host) for host in effects.hosts(addresses))
        result = payload.with_taints([values.Taint(kind, template=template), *hosts])
    if (not sends or is_a("unsent_request", ref)) and (route := effects.covert_route(addresses)):
        result = result.with_taints([values.Taint("route", route)])
    if call.name in ("connect", "access") or (not sends and payload.has(*values.SECRETS)):
        call.change_receiver(call.receiver.without(kind).with_taints(result.taints))
    if call.name in ("urlretrieve", "downloadfile") and len(call.args) > 1:
        effects.write(call.flow, call.args[1], result)
    return result._replace(ref=f"{ref[:60]}()")


def _template(call: LibraryCall, kind: values.TaintKind, named: list[Value]) -> Template:
    """A request is a template if its own address is one, or else that of the client that makes it."""
    first = next((arg for arg in call.args if arg.text.lower() not in words("sends")), EMPTY)
    first = first.items[0] if first.items and call.flow.language == "python" and kind == "socket" else first
    given = either(*named).texts or first.texts
    if given and (own := templates.of_addresses(given)):
        return own
    is_relative = kind == "socket" or all(text.startswith("/") and "//" not in text for text in given)
    return templates.of_taints(call.receiver, kind) if is_relative and call.name != "connect" else Template.NO


def _request(call: LibraryCall) -> tuple[Value, Value]:
    """What a network call sends, and apart from that, what it proves its identity with."""
    proof = [field for key, field in call.receiver.fields.items() if key in words("authenticates")]
    sent = [Value(taints=call.receiver.taints - made_of(*proof).taints)]
    parts = list(call.kwargs.items())
    for arg in call.args:
        is_options = any(key in arg.fields for key in words("request_options"))
        parts += arg.fields.items() if is_options else [("", arg)]
    for key, value in parts:
        if key.lower() in words("authenticates") or "header" in call.ref.rpartition("()")[2]:
            proof.append(value)
        elif key.lower() not in words("unsent") and key != "key":
            is_file = call.name in words("uploads") and not is_a("uploads_contents", call.ref)
            buffers = tuple(text for text in value.texts if is_file or text.startswith(effects.TEMPORARY))
            sent += (value, effects.read(call.flow, Value(buffers)))
    return made_of(*sent), made_of(*proof)


def _file(call: LibraryCall) -> Value | None:
    flow, name, subject = call.flow, call.name, call.subject
    if is_a("temporary", call.ref):
        file = effects.temporary(flow)
        effects.write(flow, file, made_of(*call.args))
        return file.with_taints(made_of(*call.args).taints)
    if name in words("opens"):
        return _open(call)
    if name in words("archives") and call.args and call.receiver.ref != _FILE:
        content = made_of(effects.read(flow, call.first))
        call.change_receiver(call.receiver.with_taints(content.taints))
        return content
    if name in words("reads") or is_a("database", call.ref):
        return _read(call)
    if name in words("lists"):
        return _list(call)
    if name == "make_archive" and call.args:
        folders = [*call.args[2:], call.option("root_dir"), call.option("base_dir")]
        content = made_of(*effects.read_all(flow, folders))
        effects.write(flow, call.first, content)
        return call.first
    if name == "chdir":
        effects.change_folder(flow, call.first)
    elif is_a("removes_all", call.ref):
        effects.delete(flow, either(*call.args))
    elif name in words("deletes") and (pattern("file_modules").match(call.ref) or not call.args):
        effects.delete(flow, subject)
    elif name in words("copies") and len(call.args) > 1:
        effects.copy(flow, call.args[0], call.args[1])
    else:
        return _write(call)
    return UNKNOWN


def _open(call: LibraryCall) -> Value:
    file = call.kwargs.get("fileobj") or call.subject
    if call.ref == "urlfile.open" and re.match(r"(?:ht|f)tps?://", file.text):
        return effects.send(call.flow, made_of(file), file)._replace(ref=_FILE)
    modes = [*call.args, call.option("mode")]
    has_write_flag = call.ref == "os.open" and len(call.args) > 1 and call.args[1].ref != "os.o_rdonly"
    if "write" in call.name or has_write_flag or any(_WRITING_MODE.fullmatch(mode.text) for mode in modes):
        effects.write(call.flow, file, EMPTY)
        fields = {"archive": UNKNOWN} if call.name == "zipfile" else {}
        return Value(file.texts, file.without("input").taints, _FILE, fields=fields)
    content = effects.read(call.flow, file.without("input"))
    texts = file.texts if file.text.startswith(effects.TEMPORARY) else content.texts
    return Value(texts, content.taints, _FILE)


def _read(call: LibraryCall) -> Value | None:
    subject, flow = call.subject, call.flow
    if call.name in ("input", "connect") and not call.ref.startswith(("fileinput", "sqlite3")):
        return None
    if subject is EMPTY and call.name in ("dotenv_values", "netrc"):
        subject = literal(".env" if call.name == "dotenv_values" else "~/.netrc")
    if call.name == "connect":
        subject = subject._replace(texts=tuple(re.sub(r"^file:|\?.*", "", text) for text in subject.texts))
    if call.first.text == "0" or call.receiver.ref.endswith(".stdin"):
        return made_of(flow.stdin) if flow.host else values.tainted("input")
    if call.name == "read" and "configparser" in call.ref:
        call.change_receiver(call.receiver.with_taints(effects.read(flow, call.first).taints))
    if subject.ref in (_FILE, _PROCESS) and not subject.text.startswith(effects.TEMPORARY):
        return Value(subject.texts, subject.taints)
    return effects.read(flow, subject.without("input"))


def _list(call: LibraryCall) -> Value:
    """The paths in a folder, as a pattern."""
    subject = call.subject
    if "glob" in call.name:
        glob = joined(subject, call.first, between="/") if subject is call.receiver else subject
        return Value(tuple(text.replace("**/", "") for text in glob.texts))
    if call.name == "walk":
        return values.listed((subject, literal("*"), literal("*")))._replace(ref="os.walk()")
    if call.name in ("listdir", "readdir", "readdirsync"):
        return literal("*")
    return joined(subject, literal("*"), between="/")


def _write(call: LibraryCall) -> Value | None:
    flow, name, receiver = call.flow, call.name, call.receiver
    if name in words("writes") or call.ref in ("bun.write", "os.write"):
        effects.write(flow, call.first, either(*call.args[1:2]))
    elif name in ("write_text", "write_bytes"):
        effects.write(flow, receiver, call.first)
    elif call.ref == "print" and call.option("file").ref == _FILE:
        effects.write(flow, call.option("file"), either(*call.args))
    elif receiver.ref == _FILE and name in words("writes_to_handle"):
        # An archive is handed the name of a file; a plain file is handed its contents.
        names = Value(tuple(text for text in call.first.texts if not re.search(r"\s", text)))
        is_archive = name == "add" or "archive" in receiver.fields
        member = made_of(effects.read(flow, names)) if is_archive else EMPTY
        effects.write(flow, receiver, either(*call.args, member))
    else:
        return None
    return UNKNOWN
