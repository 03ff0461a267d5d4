from hypothesis import given
from hypothesis import strategies as st

from skillvouch.base.results import Finding, Grade, Mismatch, fingerprint
from skillvouch.config import Waiver
from skillvouch.lock.entry import Entry
from skillvouch.trust.verdict import Content, Policy, Results, decide
from skillvouch.units.model import Unit

PRINTS = st.sampled_from("abc")
FINDINGS = st.builds(
    lambda severity, mark: Finding("rule", "kind", severity, "SKILL.md", 1, 1, "", "", "", mark),
    st.sampled_from(["block", "warn"]),
    PRINTS,
)
RESULTS = st.builds(
    lambda findings, states, complete, exposure: Results(
        Unit("a", "skill", "/a"),
        Content(findings=tuple(findings), trifecta=Grade(exposure)),
        tuple(Mismatch("SKILL.md", state) for state in states),
        complete,
        Entry("skill", {}),
    ),
    st.lists(FINDINGS, max_size=3),
    st.lists(
        st.sampled_from(["drift", "missing", "untracked", "mode", "line-endings", "unlocked"]), max_size=1
    ),
    st.booleans(),
    st.sampled_from(["none", "advisory", "hard"]),
)
WAIVERS = st.builds(
    Waiver,
    st.sampled_from("ab"),
    st.just("rule"),
    st.just("reason"),
    st.lists(PRINTS, max_size=3).map(tuple),
    st.sampled_from(["", "2030-01-01", "2030-01-02"]),
)
POLICIES = st.builds(
    Policy,
    st.just("2030-01-02"),
    st.lists(WAIVERS).map(tuple),
    st.sampled_from(["off", "warn", "enforce"]),
    st.booleans(),
)


@given(RESULTS, POLICIES)
def test_a_unit_loads_only_if_every_invariant_holds(results, policy):
    verdict = decide(results, policy)
    may_load = (
        results.complete
        and all(finding.severity == "warn" for finding in verdict.findings)
        and all(mismatch.state == "unlocked" and policy.allow_unlocked for mismatch in results.integrity)
        and (policy.trifecta_mode != "enforce" or results.content.trifecta.exposure == "none")
    )
    assert verdict.refused != may_load


@given(RESULTS, POLICIES)
def test_each_finding_stands_or_spends_one_live_waiver(results, policy):
    verdict = decide(results, policy)
    waived = [finding for finding, _ in verdict.waived]
    assert sorted([*verdict.findings, *waived]) == sorted(results.content.findings)
    live = [p for w in policy.waivers if w.unit == "a" and w.expires != "2030-01-01" for p in w.findings]
    assert all([finding.fingerprint for finding in waived].count(mark) <= live.count(mark) for mark in "abc")


def test_fingerprints_in_stored_waivers_keep_their_value():
    assert fingerprint("rule", "SKILL.md", " two\n words ") == "c27e0af3d365cd23cb65aaedc79bb7b6"
