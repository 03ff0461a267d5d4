"""Settings in words: what a version does, for `review`, and what a change means, for `diff`."""

from collections.abc import Callable, Iterator

from skillvouch.base.text import decode
from skillvouch.scanner.secrets import masked, starred
from skillvouch.scanner.settings.checks import is_gate
from skillvouch.units.model import Snapshot
from skillvouch.units.settings import Fact, Settings, read_settings
from skillvouch.units.settings.commands import is_url, unpinned_package

_TEXT_CHARS = 200
# For each kind of fact: the title in a review, the kind of meaning, and what is said of a new one.
_WORDS = {
    "hooks-off": ("Hooks switched off", "hooks-off", "hooks switched off"),
    "gate": ("The gate redirected", "gate", "the gate is redirected"),
    "traffic": ("The model's traffic goes to", "traffic", "the model's traffic is sent elsewhere"),
    "hook": ("Hooks, which run unasked", "hook", "new hook, which runs unasked"),
    "helper": ("Commands that run unasked", "command", "new command that runs unasked"),
    "preload": ("Code loaded into other programs", "command", "new code that runs unasked"),
    "code": ("Plugin code, which runs unasked", "command", "new plugin code, which runs unasked"),
    "server": ("MCP servers", "server", "new MCP server"),
    "plugin": ("Plugins", "plugin", "new plugin, whose code runs unasked"),
    "marketplace": ("Marketplaces", "marketplace", "new marketplace"),
    "unrestricted": ("Everything allowed", "permission", "wider permission, for everything"),
    "permission": ("Permissions", "permission", "wider permission"),
    "restriction": ("Restrictions", "", ""),
    "env": ("Variables", "env", "new variable"),
    "instructions": ("Instructions", "instructions", "new instructions for the model"),
    "instruction-file": ("Instructions read from", "instructions", "new source of instructions"),
}
_REPLACED = {"server": "changed MCP server", "env": "changed variable"}
_COSMETIC = ("type", "name", "description", "statusMessage", "comment")


def settings_of(snapshot: Snapshot) -> Settings:
    entry = snapshot.entry if snapshot.unit.traits.configures_agent else None
    return read_settings(snapshot.unit.loaded_as, snapshot.files[entry].data) if entry else Settings()


def subject(fact: Fact) -> str:
    """A hook's event with its matcher, or the fact's name."""
    matcher = _shortened(fact.details.get("matcher", "")) if fact.kind == "hook" else ""
    return (
        f"{fact.name}({matcher})" if matcher not in ("", "*") else fact.name.removeprefix("enabledPlugins.")
    )


def shown_value(fact: Fact) -> str:
    """On one line and without secrets. A command is never cut short, since its end may be what matters."""
    if fact.kind == "env" or (fact.kind == "plugin" and fact.value == "true"):
        return ""
    if fact.code:
        return " ".join(starred(fact.value).split())
    return _shortened(" ".join(starred(f"{fact.name}={fact.value}")[len(fact.name) + 1 :].split()))


def _shortened(text: str) -> str:
    return text if len(text) <= _TEXT_CHARS else f"{text[:_TEXT_CHARS]}..."


def unpinned(fact: Fact) -> str:
    """The package that is fetched at whatever version is current, or ""."""
    if fact.kind == "plugin" and (
        fact.name in ("plugin", "plugins") or fact.name.endswith((".npm", ".package"))
    ):
        return "" if fact.value.startswith("file:") else starred(unpinned_package(f"npx {fact.value}"))
    return "" if is_url(fact.value) else starred(unpinned_package(fact.code))


def described(fact: Fact) -> str:
    text = ": ".join(filter(None, (subject(fact), shown_value(fact))))
    return f"{text} (unpinned)" if unpinned(fact) else text


def review_facts(snapshot: Snapshot) -> dict[str, list[str]]:
    """By title, the gravest first."""
    facts = settings_of(snapshot).facts
    listed = {
        title: [described(it) for it in facts if it.kind == kind] for kind, (title, *_) in _WORDS.items()
    }
    return {title: list(dict.fromkeys(texts)) for title, texts in listed.items() if texts}


def settings_changes(old: Snapshot, new: Snapshot) -> Iterator[tuple[str, str]]:
    """The kind and text of each consequence, the gravest first. Nothing for a unit of another kind."""
    now = settings_of(new)
    before, after = settings_of(old).facts, now.facts
    was = {fact[:3]: fact for fact in before}
    known = {_identity(fact) for fact in before}
    names = {fact[:2] for fact in before}
    changes = []
    for fact in sorted(after, key=lambda fact: list(_WORDS).index(fact.kind)):
        _, kind, label = _WORDS[fact.kind]
        if not kind or _identity(fact) in known:
            continue
        if earlier := was.get(fact[:3]):
            keys = sorted({key for key, _ in _options(fact) ^ _options(earlier)})
            label = f"changed {', '.join(keys)} of a {'server' if fact.kind == 'server' else 'command'}"
        elif fact[:2] in names:
            label = _REPLACED.get(fact.kind, label)
        changes.append((kind, f"{label}: {described(fact)}"))
    if not now.error:
        changes += _removals(before, after)
    yield from dict.fromkeys(changes)


def _removals(before: tuple[Fact, ...], after: tuple[Fact, ...]) -> Iterator[tuple[str, str]]:
    """A hook may have been a guard, so its going is said too."""
    kept = {fact[:3] for fact in after}
    for fact in (fact for fact in before if fact[:3] not in kept):
        if fact.kind == "restriction":
            yield "permission", f"wider permission, no longer {described(fact)}"
        elif fact.kind == "hook" and is_gate(fact):
            if not any(other[:2] == fact[:2] and is_gate(other) for other in after):
                yield "hooks-off", f"the gate's hook is removed: {subject(fact)}"
        elif fact.kind == "hook":
            yield "removed-hook", f"removed hook: {described(fact)}"


def _options(fact: Fact) -> frozenset[tuple[str, str]]:
    return frozenset((key, value) for key, value in fact.details.items() if value and key not in _COSMETIC)


def _identity(fact: Fact) -> tuple[object, ...]:
    return (*fact[:3], _options(fact))


def secret_hider(*versions: Snapshot) -> Callable[[str], str]:
    """Stars the secrets in a line of a diff. They are sought in the whole file, as names are."""
    if not any(version.unit.traits.configures_agent for version in versions):
        return str
    texts = [decode(file.data).replace("\r\n", "\n") for it in versions for file in it.files.values()]
    pairs = (pair for text in texts for pair in zip(text.split("\n"), starred(text).split("\n"), strict=True))
    hidden = {masked(line): shown for line, shown in pairs if line != shown}
    return lambda line: line[:1] + hidden[line[1:]] if line[1:] in hidden else starred(line)
