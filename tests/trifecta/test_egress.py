import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.base.errors import ConfigError
from skillvouch.config import EgressRow
from skillvouch.trifecta.egress import AllowList, host_of

LIST = AllowList(
    [
        "good.invalid",
        "*.cdn.invalid",
        "ports.invalid:8443",
        EgressRow("API.good.invalid", ("get",), "/allowed/"),
    ]
)


@pytest.mark.parametrize(
    "url",
    [
        "https://good.invalid",
        "HTTP://GOOD.invalid./any/../thing?q=1",
        "https://good.invalid:443/",
        "https://a.b.cdn.invalid/x",
        "https://ports.invalid:8443/",
        "https://api.good.invalid/allowed",
        "https://api.good.invalid/allowed/a%20b?next=../c",
    ],
)
def test_listed(url):
    assert LIST.allows(url, "GET")


@pytest.mark.parametrize(
    "url",
    [
        "https://api.good.invalid.evil.invalid/allowed",
        "https://good.invalid@evil.invalid/",
        "https://evil.invalid@good.invalid/",
        "https://evil.invalid\\@good.invalid/",
        "https://evil.invalid#@good.invalid/",
        "https://evil.invalid/good.invalid",
        "https://notgood.invalid/",
        "https://sub.good.invalid/",
        "https://cdn.invalid/",
        "https://evilcdn.invalid/",
        "https://evil.invalid%2f.cdn.invalid/",
        "https://gооd.invalid/",
        "https://good.inva\tlid/",
        "https://good.invalid:8443/",
        "https://good.invalid:x/",
        "https://ports.invalid/",
        "ftp://good.invalid/",
        "good.invalid",
        "",
        "https://api.good.invalid/",
        "https://api.good.invalid/allowed-not",
        "https://api.good.invalid/allowed/../other",
        "https://api.good.invalid/allowed/%2e%2E/other",
        "https://api.good.invalid/allowed/%252e%252e/other",
        "https://api.good.invalid/allowed/a%2f..%2f..%2fother",
        "https://api.good.invalid/allowed/..;/other",
        "https://api.good.invalid/allowed/%c0%ae%c0%ae/other",
        "https://api.good.invalid/allowed/a%5c..%5c..%5cother",
    ],
)
def test_look_alikes_are_not_listed(url):
    assert not LIST.allows(url, "GET")


@pytest.mark.parametrize("method", ["POST", None])
def test_a_row_with_methods_needs_one_of_them(method):
    assert not LIST.allows("https://api.good.invalid/allowed", method)


@pytest.mark.parametrize(
    "row", ["https://good.invalid", "", "*", "a@b.invalid", EgressRow("a.invalid", (), "/a/../b")]
)
def test_a_bad_row_is_an_error(row):
    with pytest.raises(ConfigError, match="egress row"):
        AllowList([row])


@given(st.text("ab.@:/\\#?%[] \t", max_size=8), st.text("ab.@:/\\#?%[] \t", max_size=8))
def test_whatever_surrounds_a_listed_host_only_that_host_passes(before, after):
    url = f"https://{before}good.invalid{after}"
    if AllowList(["good.invalid"]).allows(url, None):
        assert (before, host_of(url)) == ("", "good.invalid")
