import pytest

from skillvouch.trifecta.combinations import lethal_sets, member_of
from skillvouch.trifecta.evidence import gather
from skillvouch.trifecta.grade import grade
from skillvouch.trifecta.registry import load_registry


@pytest.fixture
def sets(snapshot_of):
    def find(subagents, skills=None):
        registry = load_registry()
        snapshots = [snapshot_of(lines, kind="subagent", name=name) for name, lines in subagents.items()]
        snapshots += [snapshot_of(body=body, name=name) for name, body in (skills or {}).items()]
        members = [member_of(each, grade(each, registry), gather(each, registry)) for each in snapshots]
        return [[member.path for member in group] for group in lethal_sets(members)]

    return find


def test_a_subagent_with_a_skill_it_preloads(sets):
    skills = {"notes": "Keep to @~/notes.txt", "poem": "Write a haiku.", "other": "Open the file."}
    assert sets({"scout": "tools: WebFetch\nskills: [poem, plug:notes]"}, skills) == [["scout", "notes"]]


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ("Read, Agent(scout)", [["lead", "scout"]]),
        ("Read, Task", [["lead", "scout"]]),
        ("Read, Agent(clerk)", []),
        ("Read, Agent\ndisallowedTools: Agent", []),
        ("Read", []),
        ("Agent(scout, clerk)", [["lead", "scout", "clerk"]]),
        ("Read, WebFetch, Agent", []),
    ],
)
def test_a_subagent_with_those_it_can_start(sets, tools, expected):
    assert sets({"lead": f"tools: {tools}", "scout": "tools: WebFetch", "clerk": "tools: Grep"}) == expected


def test_starting_is_followed_through_and_round(sets):
    subagents = {
        "a": "tools: Read, Agent(b)",
        "b": "tools: WebSearch, Agent(c)",
        "c": "tools: git.push, Agent(a)",
    }
    assert sets(subagents) == [["a", "b", "c"]]
