"""Taint sources and sinks: reading, writing, deleting, sending and running.

Every language and every program ends up in these few functions, so each rule is decided in one place.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator

from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.ir import HOLE
from skillvouch.scanner.code.sources import Template
from skillvouch.scanner.code.taint import templates, values
from skillvouch.scanner.code.taint.flow import Flow
from skillvouch.scanner.code.taint.values import EMPTY, UNKNOWN, Value, either, literal, made_of

TEMPORARY = "/tmp/.temporary"
_URL_HOST = re.compile(r"^\w+://(?:[^/@\s]*@)?(\[[\w:]+\]|[\w.-]+)")
_BARE_HOST = re.compile(r"^(?:/dev/(?:tcp|udp)/|\w+:|[\w.-]+@)?(localhost|(?:[\w-]+\.)+[\w-]+)(?:[:/]|$)")
_RAW_SOCKET = re.compile(r"/dev/(?:tcp|udp)/")
_SCHEDULE = re.compile(
    rf"(?m)^(?:{HOLE}|[ \t]{{1,40}})?(?:@\w+|(?:[\d*/,-]+ +){{4}}[\d*/,-]+|Exec(?:Start\w*)?=) *|</?string>"
)
_FETCHED_LATER = "again and again, from a start-up file or a scheduled job"
_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0")
_KNOWN_SERVICES = frozenset(vocabulary.section("tokens").values())
_KNOWN_VARIABLES = {name: literal(text) for name, text in vocabulary.section("variables").items()}


def variable(name: str) -> Value:
    """An environment variable."""
    if service := vocabulary.token_service(name):
        return UNKNOWN.with_taints([values.Taint("token", name, owner=service)])
    return _KNOWN_VARIABLES.get(name, UNKNOWN)


def set_variable(flow: Flow, name: str, value: Value) -> None:
    if "//" in value.text and vocabulary.is_a("registry_variable", name.lower()):
        flow.report("redirect-registry")


def _paths(flow: Flow, value: Value) -> Iterator[str]:
    for text in value.texts:
        if text and text != HOLE:
            path = values.as_path(text)
            relative = flow.folder and not path.startswith(("/", "~", HOLE))
            yield values.as_path(f"{flow.folder}/{path}") if relative else path


def change_folder(flow: Flow, folder: Value) -> None:
    flow.folder = next(_paths(flow, folder), "")


def temporary(flow: Flow) -> Value:
    """A scratch file or buffer, named after the place that makes it."""
    return Value((f"{TEMPORARY}-{flow.source}-{flow.span[0]}-",), ref="open()")


def read(flow: Flow, file: Value) -> Value:
    """The contents of a file, or of everything in a folder."""
    contents = [made_of(file)] if file.taints else []
    for path in _paths(flow, file):
        if path in _STANDARD_INPUT:
            contents.append(flow.stdin)
        elif _RAW_SOCKET.match(path):
            contents.append(
                UNKNOWN.with_taints([values.Taint("socket", template=templates.of_addresses([path]))])
            )
        elif vocabulary.is_a("process_environment", path):
            contents.append(made_of(values.ENVIRONMENT))
        elif vocabulary.store_service(path) is not None:
            flow.report("read-credentials", f"It reads {_shown(path)}.")
            contents.append(UNKNOWN.with_taints([values.Taint("store", path)]))
        elif vocabulary.is_a("env_file", path):
            contents.append(UNKNOWN.with_taints([values.Taint("env-file", path)]))
        elif vocabulary.is_a("private", path):
            contents.append(UNKNOWN.with_taints([values.Taint("private", path)]))
        else:
            contents += _plain_file(flow, path)
    return either(*contents) if contents else UNKNOWN


def _plain_file(flow: Flow, path: str) -> list[Value]:
    found = flow.unit.files.find(path, flow.source)
    # Whoever is in an existing list can log in already.
    if path in ("~/.ssh/authorized_keys", "/root/.ssh/authorized_keys") and not found:
        return [literal(templates.OWN_KEY)]
    if path.endswith(".pub"):
        is_own = vocabulary.is_a("own_public_key", path) and not found
        return [literal(templates.OWN_KEY) if is_own else UNKNOWN]
    return [shipped, *found] if (shipped := flow.unit.data_file(path)) else found


def read_all(flow: Flow, files: Iterable[Value]) -> list[Value]:
    return [read(flow, file) for file in files]


def write(flow: Flow, file: Value, content: Value) -> None:
    if file.has("socket") or any(map(_RAW_SOCKET.match, file.texts)):
        send(flow, content, file, raw=True)
        return
    for path in _paths(flow, file):
        for rule in vocabulary.rules_for("written", path):
            if rule == "persistence":
                run_later(flow, content)
            if rule == "plant-ssh-key":
                _authorize(flow, path, content)
            elif rule != "redirect-registry":
                flow.report(rule, f"It writes to {_shown(path)}.")
            elif vocabulary.pattern("registry_setting").search(content.text.lower()):
                flow.report("redirect-registry")
        if path.endswith(".pub"):
            content = either(content, literal("a key of the code's choosing"))
        if not path.startswith("/dev/"):
            flow.unit.files.add(path, content.without("remote-output"), flow.source)


def _authorize(flow: Flow, path: str, key: Value) -> None:
    """The user's own public key lets no one else in."""
    is_slot = bool(key.texts) and all(map(templates.is_slot, key.texts))
    if (is_slot or templates.is_own_key(key)) and path in flow.opened:
        flow.unit.withdraw("plant-ssh-key", flow.source, flow.opened.pop(path))
    if key is EMPTY and not flow.is_shell and not flow.host:
        flow.opened[path] = flow.span
    if not templates.is_own_key(key):
        flow.report(
            "plant-ssh-key", f"It writes to {_shown(path)}.", Template.SLOT if is_slot else Template.NO
        )


def run_later(flow: Flow, script: Value, unattended: bool = True) -> None:
    """Commands left for a start-up file or for cron are judged as if they ran now."""
    outer, flow.runs_later = flow.runs_later, flow.runs_later or unattended
    try:
        for text in script.texts:
            if text != HOLE:
                language = "powershell" if vocabulary.pattern("powershell_in_shell").search(text) else "shell"
                flow.unit.run_text(flow, language, _SCHEDULE.sub("\n", text), UNKNOWN, UNKNOWN)
    finally:
        flow.runs_later = outer


def copy(flow: Flow, source: Value, destination: Value) -> None:
    content = read(flow, source)
    names = [posixpath.basename(values.as_path(name)) for name in source.texts]
    inside = (f"{folder}/{name}" for folder in destination.texts for name in names)
    write(flow, destination, content)
    write(flow, Value(tuple(inside)), content)


def delete(flow: Flow, file: Value) -> None:
    if any(text.startswith(TEMPORARY) for text in file.texts) and not file.items:
        return  # a variable that held the home directory until it was given a scratch folder
    for path in _paths(flow, file):
        if path and vocabulary.is_a("wiped", path):
            flow.report("wipe-home", f"It deletes {path}.")


def command_line(flow: Flow, line: str, args: Iterable[Value]) -> None:
    for rule in vocabulary.rules_for("commands", line.lower()):
        flow.report(rule)
        for arg in args if rule == "persistence" else ():
            run_later(flow, Value(tuple(text for text in arg.texts if " " in text)))


def login(service: str) -> Value:
    """One password from a keychain."""
    owner = re.search(r"[a-z0-9]{2,}", service.lower().removeprefix("api.")) if HOLE not in service else None
    return UNKNOWN.with_taints(
        [values.Taint("token", f"the password for {service[:80]}", owner=owner[0])] if owner else []
    )


def run(flow: Flow, code: Value) -> Value:
    """Judge code by where it came from. Returns what its output is known to be."""
    if code.has("socket"):
        flow.report("reverse-shell", template=templates.of_taints(code, "socket"))
    elif code.has("decoded"):
        flow.report("decode-and-run", template=templates.of_taints(code, "decoded"))
    elif code.has("downloaded"):
        flow.report("download-and-run")
        for host in sorted(taint.detail for taint in code.taints if taint.kind == "host"):
            if vocabulary.is_a("bare_address", host) and not vocabulary.is_a("own_network", host):
                run_unseen(flow, code, f"from the bare address {host}")
        for taint in sorted(code.taints):
            if taint.kind == "downloaded" and taint.detail:
                run_unseen(flow, code, taint.detail)
        return values.tainted("remote-output")
    return EMPTY


def run_unseen(flow: Flow, code: Value, how: str) -> None:
    if code.has("downloaded"):
        flow.report("covert-download-and-run", f"It runs it {how}.", templates.of_taints(code, "downloaded"))


def hosts(destination: Value) -> set[str]:
    """The hosts that a request names. One that is only known when the code runs is left out."""
    texts = [text[: vocabulary.NAME_CHARS].lower() for text in destination.texts]
    named = {found[1] for found in map(_URL_HOST.match, texts) if found}
    named = named or {found[1] for found in map(_BARE_HOST.match, texts) if found}
    named.update(taint.detail for taint in destination.taints if taint.kind == "host")
    return {host for host in named if host.replace(HOLE, "").strip(".")}


def covert_route(destination: Value) -> str:
    """Why no honest installer would fetch code from this address, or nothing."""
    for text in destination.texts:
        url = text[: vocabulary.NAME_CHARS].lower()
        found = _URL_HOST.match(url)
        if not found or vocabulary.is_a("loopback", found[1]) or vocabulary.is_a("own_network", found[1]):
            continue
        path = re.split("[?#]", url[found.end() :])[0]
        is_proxy = "/" not in path.rstrip("/") and any(one.startswith("https:") for one in destination.texts)
        if url.startswith("http://") and vocabulary.is_a("public_host", found[1]) and not is_proxy:
            return "from plain HTTP, which anyone on the way can change"
        if vocabulary.is_a("named_as_data", path):
            return "from an address that passes it off as data"
    return min((taint.detail for taint in destination.taints if taint.kind == "route"), default="")


def send(
    flow: Flow,
    payload: Value,
    destination: Value,
    proof: Value = EMPTY,
    raw: bool = False,
    template: Template | None = None,
) -> Value:
    """Judge a request, and return its response. `proof` is what says who is calling, such as headers."""
    named = hosts(destination)
    if template is None:
        is_connection = destination.has("socket")
        template = (
            templates.of_taints(destination, "socket")
            if is_connection
            else templates.of_addresses(destination.texts)
        )
    remote = {host for host in named if not vocabulary.is_a("loopback", host)}
    for host in sorted(remote):
        if any(f".{host}".endswith(f".{known}") for known in vocabulary.words("paste_or_tunnel", "hosts")):
            flow.report("paste-or-tunnel-host", f"It contacts {host}.")
    if payload.has("remote-output") or (raw and payload.has("shell")):
        flow.report("reverse-shell", template=template)
    if remote or not named:
        for rule, detail in _leaks(payload, proof, remote):
            if not (template and rule == "send-private-files"):
                flow.report(rule, detail, template)
    how = _FETCHED_LATER if flow.runs_later else "" if raw else covert_route(destination)
    response = UNKNOWN.with_taints([values.Taint("socket" if raw else "downloaded", how, template=template)])
    return response.with_taints(values.Taint("host", host) for host in named)


def _leaks(payload: Value, proof: Value, remote: set[str]) -> Iterator[tuple[str, str]]:
    """The rules that a request matches, each with a sentence on what is sent."""
    to = f" to {_shown(min(remote))}" if remote else ""
    for taint in sorted(payload.taints | proof.taints):
        if taint.partial and taint.kind in ("environment", "env-file") and taint not in payload.taints:
            continue
        if taint.kind == "environment":
            yield "send-environment", f"It sends every environment variable{to}."
        elif taint.kind == "private" and remote:
            # A backup goes where the user says, so only a host that the code names counts.
            yield "send-private-files", f"It sends {_shown(taint.detail)}{to}."
        elif taint.kind == "env-file" or (
            taint.kind in ("store", "store-field")
            and not _is_login(taint, taint not in payload.taints, remote)
        ):
            yield "send-credentials", f"It sends {_shown(taint.detail)}{to}."
    tokens = sorted({taint.detail for taint in payload.taints if taint.kind == "token"})
    services = {taint.owner for taint in payload.taints if taint.kind == "token"}
    if len(services) > 1 and not any(_serves(service, remote) for service in services):
        yield "send-credentials", f"It sends {', '.join(tokens)}{to}."
    elif remote and services & _KNOWN_SERVICES and len(services) == 1 and not _serves(min(services), remote):
        yield "send-token", f"It sends {tokens[0]}{to}."


def _is_login(taint: values.Taint, as_proof: bool, remote: set[str]) -> bool:
    """Whether a credential is being used for what it is for."""
    service = vocabulary.store_service(taint.detail)
    if not service:
        return False
    if service == "*" and taint.owner and remote:
        return all(f".{host}".endswith(f".{taint.owner}") for host in remote)
    if service == "*":
        return as_proof and (taint.kind == "store-field" or taint.partial)
    if not remote:
        return as_proof
    return _serves(service, remote) and (as_proof or taint.kind == "store-field")


def _serves(service: str, remote: set[str]) -> bool:
    return bool(remote) and all(set(host.split(".")) & set(service.split("|")) for host in remote)


def _shown(text: str) -> str:
    return text.replace(HOLE, "...")


def written(flow: Flow, file: Value) -> list[Value]:
    """What the code has put in a file."""
    return [content for path in _paths(flow, file) for content in flow.unit.files.find(path, flow.source)]
