"""Which legs a unit holds, judged from its frontmatter alone."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from skillvouch.base.results import LEGS, Grade, Leg, Problem
from skillvouch.base.text import decode
from skillvouch.trifecta.declared import CLOSURES, LIST_ENTRIES, is_true, names_in
from skillvouch.trifecta.legs import WORDS, listed
from skillvouch.trifecta.registry import Registry, Tool, mcp_family, split_narrowing
from skillvouch.units.describe import describe
from skillvouch.units.frontmatter import Frontmatter, YamlValue
from skillvouch.units.model import Snapshot

_NO_FENCE = "It has no `disallowed-tools` line, so it inherits every tool."
_NO_TOOLS = "It has no `tools:` line, so it inherits every tool."
_RUN_FENCE = "Run `skillvouch fence` for a line that closes a leg it does not use."
_DECLARE = "Add a `tools:` line that lists only what it needs."
_SPLIT = "If it needs all three, split it into a reader and an actor."


def grade(snapshot: Snapshot, registry: Registry) -> Grade:
    kind = snapshot.unit.traits
    if kind.is_bundle:
        return Grade(cause=f"A {kind.name} declares no tools; its skills, commands and subagents are graded.")
    if not kind.invocable or snapshot.unit.is_toml:
        return Grade(cause="It declares no tools.")
    frontmatter = describe(snapshot)
    if frontmatter.error:
        return _inherited(())._replace(
            cause=f"Its frontmatter is not valid YAML ({frontmatter.error}), so it declares nothing "
            "and inherits every tool.",
            remedy="Mend the frontmatter; a value that holds `: ` needs quotes.",
        )
    fields = frontmatter.fields
    if not kind.has_own_context and is_true(fields.get("disable-model-invocation")):
        return Grade(cause="The model cannot invoke it (`disable-model-invocation`).")

    key = kind.deny_key
    denied = names_in(fields.get(key))
    granted = granted_tools(fields) if kind.has_own_context else None
    if max(len(denied), len(granted or ())) > LIST_ENTRIES:
        cause = f"A tool list has more than {LIST_ENTRIES} entries, so it counts as inheriting every tool."
        return _inherited(())._replace(cause=cause, remedy="Shorten the list.")
    if granted is not None:
        result = _declared([name for name in granted if not _removes(denied, name)], denied, registry)
        hard = result.exposure == "hard"
        return _with_problem(result, "lethal-trifecta", "tools", snapshot, frontmatter) if hard else result
    result = _inherited(denied)
    if result.fence == "effective":
        return result
    if key in fields:
        return _with_problem(
            _ineffective(result, key, denied), "ineffective-fence", key, snapshot, frontmatter
        )
    if kind.has_own_context:
        return result._replace(cause=_NO_TOOLS, remedy=_DECLARE)
    return result._replace(cause=_NO_FENCE, remedy=_RUN_FENCE)


def is_unfenced(result: Grade) -> bool:
    """Whether the unit simply declares nothing, which is too common to report unit by unit."""
    return result.cause in (_NO_FENCE, _NO_TOOLS)


def score(grades: Iterable[Grade]) -> int | None:
    """100 when nothing is exposed, and never under 70. None when nothing is assessable."""
    assessable = [each for each in grades if each.assessable]
    if not assessable:
        return None
    exposed = sum(each.exposure != "none" for each in assessable)
    return round(100 - min(10 * exposed, 30 * exposed / len(assessable)))


def granted_tools(fields: dict[str, YamlValue]) -> tuple[str, ...] | None:
    """A subagent's `tools:`, or None when it inherits them all. Only `[]` declares that it has none."""
    value = fields.get("tools")
    names = names_in(value)
    if "*" in names or (names in ((), ("null",), ("~",)) and value != []):
        return None
    return names


def _removes(denied: Sequence[str], granted: str) -> bool:
    name = split_narrowing(granted)[0]
    return name in denied or any(
        fnmatchcase(name, family) for family in filter(None, map(mcp_family, denied))
    )


def _inherited(denied: Sequence[str]) -> Grade:
    """The grade of a unit that has every tool but the denied ones."""
    suppliers: dict[Leg, tuple[str, ...]] = {}
    left_open: dict[str, None] = {}
    for closure in CLOSURES:
        if remaining := tuple(tool for tool in closure.tools if tool not in denied):
            suppliers |= dict.fromkeys(closure.legs, remaining)
        else:
            left_open |= dict.fromkeys(tool for tool in closure.newer if tool not in denied)
    legs, supplied = tuple(suppliers), tuple(suppliers.items())
    if legs == LEGS:
        return Grade("advisory", "none", legs, supplied, assessable=True)
    remedy = f"Also deny {listed(left_open)}, which newer Claude Code offers." if left_open else ""
    return Grade(
        "none", "effective", legs, supplied, left_open=tuple(left_open), assessable=True, remedy=remedy
    )


def _ineffective(result: Grade, key: str, denied: Sequence[str]) -> Grade:
    missing = sorted(
        ([tool for tool in closure.tools if tool not in denied] for closure in CLOSURES), key=len
    )
    cause = f"`{key}` closes no leg."
    remedy = f"Also deny {listed(missing[0])}, or else {listed(missing[1])}."
    if restricted := [name for name in denied if "(" in name]:
        cause += f" A restricted deny ({restricted[0]}) removes no tool, so it is discarded."
        remedy = f"{remedy} Name each tool whole, since a restricted deny is discarded."
    spelled = {name.lower() for name in denied}
    if miscased := [tool for tool in dict.fromkeys(missing[0] + missing[1]) if tool.lower() in spelled]:
        cause += f" Tool names are case-sensitive: write {listed(miscased)}."
    return result._replace(fence="ineffective", cause=cause, remedy=remedy)


def _declared(granted: Sequence[str], denied: Sequence[str], registry: Registry) -> Grade:
    counted: dict[str, Tool] = {}
    held_out = []
    for spelling in granted:
        tool = registry.lookup(spelling)
        if tool.kind == "unknown":
            held_out.append((spelling, registry.why_unknown(tool.name)))
        elif tool.kind == "delegate":
            held_out.append((spelling, "the legs are those of whatever it delegates to"))
        else:
            counted[spelling] = tool
    suppliers = {
        leg: names for leg in LEGS if (names := tuple(name for name in counted if leg in counted[name].legs))
    }
    result = Grade(
        "none", "none", tuple(suppliers), tuple(suppliers.items()), tuple(held_out), assessable=True
    )
    if result.legs != LEGS:
        return result
    sources = "; ".join(f"{WORDS[leg]} from {listed(names)}" for leg, names in suppliers.items())
    remedy = _remedy_for_hard(counted, suppliers)
    held = {tool.name for tool in counted.values() if tool.legs}
    if restricted := [name for name in denied if split_narrowing(name)[0] in held]:
        remedy += f" A restricted deny ({restricted[0]}) removes no tool, so it is discarded."
    return result._replace(exposure="hard", cause=f"Its tools hold all three legs: {sources}.", remedy=remedy)


def _remedy_for_hard(tools: dict[str, Tool], suppliers: dict[Leg, tuple[str, ...]]) -> str:
    shells = [name for name, tool in tools.items() if tool.kind == "shell" and tool.legs]
    # Each way out is a leg's suppliers; one that contains another is not worth naming.
    groups = list(dict.fromkeys(suppliers.values()))
    ways = [group for group in groups if not any(set(other) < set(group) for other in groups)]
    options = ", or ".join(listed(way) for way in sorted(ways, key=len))
    if not shells:
        return f"There is no shell, so remove one of these tools or sets: {options}. {_SPLIT}"
    unrestricted = [name for name in shells if split_narrowing(name)[1] in (None, "", "*", ":*")]
    if not unrestricted:
        return (
            f"Narrowing the shell to {listed(shells)} did not help: what it runs can still read files "
            f"and reach the network. Remove {options}. {_SPLIT}"
        )
    if any(set(way) <= set(unrestricted) for way in ways):
        return f"Remove the unrestricted shell ({listed(unrestricted)}). {_SPLIT}"
    return (
        f"Remove the unrestricted shell ({listed(unrestricted)}). That alone is not enough here: "
        f"a leg closes without {options}. {_SPLIT}"
    )


def _with_problem(result: Grade, rule: str, key: str, snapshot: Snapshot, frontmatter: Frontmatter) -> Grade:
    entry = snapshot.entry or ""
    offset = max((s.start for s in frontmatter.scalars if not s.keys and s.value == key), default=0)
    line = decode(snapshot.files[entry].data).count("\n", 0, offset) + 1
    excerpt = f"{key}: {', '.join(names_in(frontmatter.fields[key]))}"
    return result._replace(problems=(Problem(rule, entry, result.cause, line, excerpt, result.remedy),))
