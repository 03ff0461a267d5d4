import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.base.results import LEGS, Grade
from skillvouch.trifecta.declared import names_in
from skillvouch.trifecta.grade import grade, score
from skillvouch.trifecta.registry import load_registry

P, U, X = LEGS


@pytest.fixture
def graded(snapshot_of):
    return lambda frontmatter="", kind="skill": grade(snapshot_of(frontmatter, kind=kind), load_registry())


@pytest.mark.parametrize(
    ("frontmatter", "exposure", "legs"),
    [
        ("tools: Read, Grep, Glob", "none", (P,)),
        ("tools: WebFetch", "none", (U, X)),
        ("tools: Read, WebSearch", "none", (P, U)),
        ("tools: Bash", "none", (P, X)),
        ("tools: Bash, WebSearch", "hard", LEGS),
        ("tools: Glob WebFetch", "hard", LEGS),
        ("tools: Bash(node ./x.mjs:*), WebSearch", "hard", LEGS),
        ("tools: Bash(echo:*), WebFetch", "none", (U, X)),
        ("tools: Read, WebFetch\ndisallowedTools: WebFetch", "none", (P,)),
        ("tools: Bash(node:*), WebSearch\ndisallowedTools: Bash", "none", (U,)),
        ("tools: Bash, WebSearch\ndisallowedTools: Bash(curl:*)", "hard", LEGS),
        ("tools: Read, mcp__fetch__fetch\ndisallowedTools: mcp__fetch", "none", (P,)),
        ("tools: []", "none", ()),
        ("", "advisory", LEGS),
        ("tools:", "advisory", LEGS),
        ("tools: '*'", "advisory", LEGS),
        ("tools: {write: false}", "advisory", LEGS),
        ("disable-model-invocation: true", "advisory", LEGS),
        ("disallowedTools: WebFetch, WebSearch, Bash", "none", (P,)),
    ],
)
def test_a_subagent_is_bounded_by_its_lists(graded, frontmatter, exposure, legs):
    result = graded(frontmatter, "subagent")
    assert (result.exposure, result.legs) == (exposure, legs)
    assert [problem.rule for problem in result.problems] == ["lethal-trifecta"] * (exposure == "hard")


def test_suppliers_are_named(graded):
    result = graded("tools: Read, Bash, WebFetch", "subagent")
    assert dict(result.suppliers) == {P: ("Read", "Bash"), U: ("WebFetch",), X: ("Bash", "WebFetch")}


def test_an_unknown_tool_is_held_out_with_the_reason(graded):
    result = graded("tools: Read, mcp__crm__send, webfetch, Agent", "subagent")
    reasons = dict(result.held_out)
    assert result.exposure == "none"
    assert reasons["mcp__crm__send"] == "not in the registry"
    assert "case-sensitive" in reasons["webfetch"]
    assert "delegates" in reasons["Agent"]


@pytest.mark.parametrize("kind", ["skill", "command"])
@pytest.mark.parametrize(
    ("frontmatter", "fence", "legs"),
    [
        ("", "none", LEGS),
        ("disallowed-tools: Read, Grep, Glob, Bash", "effective", (U, X)),
        ("disallowed-tools: WebFetch WebSearch Bash", "effective", (P,)),
        ("disallowed-tools: [Read, Grep, Glob, Bash, WebFetch, WebSearch]", "effective", ()),
        ("disallowed-tools:\n  - WebFetch\n  - WebSearch\n  - Bash", "effective", (P,)),
        ("disallowed-tools: WebFetch, WebSearch", "ineffective", LEGS),
        ("disallowed-tools: Read, Grep, Bash", "ineffective", LEGS),
        ("disallowed-tools: WebFetch, WebSearch, Bash(curl:*)", "ineffective", LEGS),
        ("disallowed-tools: WebFetch, WebSearch, Bash (curl:*)", "ineffective", LEGS),
        ("disallowed-tools: [WebFetch, WebSearch, Read(a, Bash, b)]", "ineffective", LEGS),
        ("disallowed-tools: webfetch, websearch, bash", "ineffective", LEGS),
        ("disallowed-tools:", "ineffective", LEGS),
    ],
)
def test_a_leg_closes_only_when_every_supplier_is_denied(graded, kind, frontmatter, fence, legs):
    result = graded(frontmatter, kind)
    assert (result.fence, result.legs) == (fence, legs)
    assert result.exposure == ("none" if fence == "effective" else "advisory")
    assert [(p.rule, p.line) for p in result.problems] == [("ineffective-fence", 3)] * (
        fence == "ineffective"
    )


def test_allowed_tools_is_not_an_input(graded):
    assert graded("allowed-tools: Read") == graded("allowed-tools: Bash, WebFetch") == graded()


def test_newer_suppliers_are_named_but_do_not_change_the_grade(graded):
    result = graded("disallowed-tools: Read, Grep, Glob, Bash, Monitor")
    assert (result.fence, result.left_open) == ("effective", ("PowerShell", "LSP"))


@pytest.mark.parametrize("value", ["true", "True", "yes", "on", "1"])
def test_a_skill_the_model_cannot_invoke_is_out_of_the_analysis(graded, value):
    result = graded(f"disable-model-invocation: {value}")
    assert (result.exposure, result.assessable) == ("none", False)
    assert graded("disable-model-invocation: false").assessable


def test_an_absurdly_long_list_declares_nothing(graded):
    result = graded("tools: " + " ".join(f"t{number}" for number in range(501)), "subagent")
    assert (result.exposure, "more than 500" in result.cause) == ("advisory", True)


def test_a_plugin_is_not_assessable(graded):
    assert not graded(kind="plugin").assessable


@pytest.mark.parametrize("kind", ["skill", "subagent"])
def test_invalid_yaml_declares_nothing(graded, kind):
    declared = "tools: Read\ndisallowed-tools: WebFetch WebSearch Bash\ndisable-model-invocation: true"
    result = graded(f"description: a: b\n{declared}", kind)
    assert (result.exposure, result.fence) == ("advisory", "none")
    assert "not valid YAML" in result.cause


@pytest.mark.parametrize(
    ("frontmatter", "kind", "remedy"),
    [
        ("tools: Bash, WebFetch", "subagent", "Remove the unrestricted shell (Bash). If"),
        ("tools: Read, Bash, WebFetch", "subagent", "That alone is not enough"),
        ("tools: Bash(git log:*), WebFetch", "subagent", "did not help"),
        ("tools: Read, WebFetch", "subagent", "There is no shell, so remove one of these tools"),
        ("tools: Bash, WebSearch\ndisallowedTools: Bash(curl:*)", "subagent", "is discarded"),
        ("disallowed-tools: WebFetch, WebSearch, Bash(curl:*)", "skill", "restricted deny is discarded"),
        ("disallowed-tools: WebFetch, WebSearch", "skill", "Also deny Bash,"),
    ],
)
def test_the_remedy_fits_the_cause(graded, frontmatter, kind, remedy):
    assert remedy in graded(frontmatter, kind).problems[0].remedy


@given(
    st.lists(
        st.sampled_from(["Read", "Bash(git log:*)", "Bash(a, b)", "Bash(f (x, y) z)", "a__b"]), unique=True
    )
)
def test_every_spelling_of_a_list_reads_the_same(tools):
    assert names_in(", ".join(tools)) == names_in(" ".join(tools)) == names_in(tools) == tuple(tools)


@pytest.mark.parametrize(
    ("exposed", "safe", "expected"),
    [(0, 0, None), (0, 3, 100), (1, 0, 90), (1, 9, 97), (2, 5, 91), (50, 0, 70)],
)
def test_score(exposed, safe, expected):
    for exposure in ("hard", "advisory"):
        grades = [Grade(exposure, assessable=True)] * exposed + [Grade(assessable=True)] * safe
        assert score([*grades, Grade()]) == expected
