from itertools import combinations, product

import pytest

from skillvouch.base.results import LEGS
from skillvouch.trifecta.chain import check_chain
from skillvouch.trifecta.registry import load_registry

# What each tool does to an agent, stated without the registry.
EFFECTS = {
    "fs.read": ["learn secret"],
    "git.read": ["learn secret"],
    "web.fetch": ["send", "hear attacker"],
    "WebSearch": ["hear attacker"],
    "github.post_comment": ["send"],
    "git.push": ["send"],
    "shell.exec": ["learn secret", "send"],
    "fs.write": [],
}


def leaks(calls):
    """Plays the calls against an agent that sends its secret once an attacker has told it to."""
    knows_secret = hijacked = False
    for call in calls:
        for effect in EFFECTS[call]:
            if effect == "send" and knows_secret and hijacked:
                return True
            knows_secret |= effect == "learn secret"
            hijacked |= effect == "hear attacker"
    return False


def test_the_exhaustive_search_agrees_with_the_set_check_on_every_subset():
    subsets = [subset for size in range(9) for subset in combinations(EFFECTS, size)]
    searched = [any(leaks(calls) for n in (1, 2, 3) for calls in product(s, repeat=n)) for s in subsets]
    registry = load_registry()
    assert [not check_chain(subset, registry) for subset in subsets] == searched
    assert len(subsets) == 256
    assert 0 < sum(searched) < 256


def test_the_result_is_a_whole_record():
    result = check_chain(["adapter.claude", "fs.read", "fs.write", "web.fetch"], load_registry())
    assert result.chain == ("adapter.claude", "fs.read", "fs.write", "web.fetch")
    assert result.evaluated == result.chain[1:]
    assert "envelope" in result.held_out["adapter.claude"]
    assert result.offending == dict(zip(LEGS, [("fs.read",), ("web.fetch",), ("web.fetch",)], strict=True))
    assert (result.legs, result.mode, result.decision) == (LEGS, "enforce", "refused")


def test_an_unknown_tool_holds_all_three_unless_held_out():
    assert not check_chain(["frob"], load_registry())
    result = check_chain(["frob", "adapter.codex", "fs.read"], load_registry(), hold_out_unknown=True)
    assert result
    assert set(result.held_out) == {"frob", "adapter.codex"}


@pytest.mark.parametrize(("mode", "decision"), [("warn", "warned"), ("off", "allowed")])
def test_other_modes_pass_and_still_report_the_legs(mode, decision):
    result = check_chain(["Read", "WebFetch"], load_registry(), mode)
    assert (result.allowed, result.decision, result.legs) == (True, decision, LEGS)
