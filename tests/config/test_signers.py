"""Our readers of `allowed_signers` files and revocation lists, held against `ssh-keygen`."""

import subprocess
import time
from base64 import b64decode, b64encode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signing import Key, keygen
from skillvouch.base.errors import ConfigError
from skillvouch.base.ssh_wire import pack, unpack
from skillvouch.config import NamedFile, PolicyTable
from skillvouch.config.signers import allowed_signers, revoked_keys
from skillvouch.trust.policy import approving_keys

NAMESPACES = st.lists(
    st.sampled_from(
        ["skillvouch", "git", "*", "!skillvouch", "!git", "s?ill*", "[s]killvouch", "SKILLVOUCH"]
    ),
    max_size=3,
).map(",".join)
TIMES = st.builds(
    "{}{}".format, st.sampled_from(["20200229", "209901011230", "20200101235959"]), st.sampled_from(["", "Z"])
)
OPTION = NAMESPACES.map('namespaces="{}"'.format) | st.builds(
    '{}="{}"'.format, st.sampled_from(["valid-after", "Valid-Before"]), TIMES
)
OPTIONS = st.lists(OPTION | st.just("cert-authority"), max_size=3, unique_by=lambda option: option[:7])


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    kinds = {"ed": ["ed25519"], "ec": ["ecdsa"], "rsa": ["rsa", "-b", "2048"]}
    made = {name: Key(folder, name, *kind) for name, kind in kinds.items()}
    for key in made.values():
        signature = keygen("-Y", "sign", "-n", "skillvouch", "-f", key, input=b"message").stdout
        key.path.with_suffix(".sig").write_bytes(signature)
    return made


def blob(key):
    return b64decode(key.public.split()[1])


def we_accept(key, approvers, revoked=b""):
    signers = allowed_signers(NamedFile("approvers", approvers.encode()))
    policy = PolicyTable("policy", signers, revoked_keys(NamedFile("revoked", revoked)))
    return blob(key) in approving_keys([policy], time.time())


def openssh_accepts(key, approvers, revoked=b""):
    folder = key.path.parent
    (folder / "approvers").write_bytes(approvers.encode())
    (folder / "revoked").write_bytes(revoked)
    command = ["ssh-keygen", "-Y", "verify", "-n", "skillvouch", "-I", key.name, "-f", "approvers"]
    command += ["-s", key.path.with_suffix(".sig"), *(["-r", "revoked"] if revoked else [])]
    return subprocess.run(command, input=b"message", cwd=folder, capture_output=True).returncode == 0


def revocation_list(keys, *lines):
    path = keys["ed"].path.with_name("list")
    keygen("-k", "-f", path, "-s", f"{keys['ed']}.pub", "-", input="".join(lines).encode())
    return path.read_bytes()


@given(lines=st.lists(st.tuples(st.sampled_from(["ed", "ec", "rsa"]), OPTIONS), min_size=1, max_size=3))
def test_a_well_formed_file_lists_whom_it_lists_for_openssh(keys, lines):
    text, key = "".join(keys[name].line(",".join(options)) for name, options in lines), keys[lines[0][0]]
    assert we_accept(key, text) == openssh_accepts(key, text)


@settings(max_examples=300)
@given(
    options=st.lists(OPTION, max_size=2),
    at=st.integers(0, 90),
    cut=st.integers(0, 2),
    patch=st.sampled_from(["", '"', ",", " ", "\t", "=", "!", "#", "\\", "0", "\x0c", "\u00a0"]),
)
def test_a_damaged_line_lists_no_key_that_openssh_would_refuse(keys, options, at, cut, patch):
    key = keys["ed"]
    rest = f"{','.join(options)} {key.public}"
    text = f"{key.name} {rest[:at]}{patch}{rest[at + cut :]}"
    try:
        accepted = we_accept(key, text)
    except ConfigError as error:
        assert "line 1" in error.message
    else:
        assert not accepted or openssh_accepts(key, text)


@pytest.mark.parametrize("before", ["# note\r", "# note\x0c", "# note\x85", "# note\u2028", "!"])
def test_a_key_in_a_comment_or_under_a_negated_name_is_not_listed(keys, before):
    text = before + keys["ed"].line()
    assert not we_accept(keys["ed"], text) and not openssh_accepts(keys["ed"], text)


def test_a_certificate_authority_approves_nothing_and_spoils_no_other_line(keys):
    text = keys["ec"].line("cert-authority") + keys["ed"].line()
    assert we_accept(keys["ed"], text) and not we_accept(keys["ec"], text)


def test_an_rsa_key_is_revoked_however_its_numbers_are_padded(keys):
    kind, exponent, modulus = unpack(blob(key := keys["rsa"]))
    padded = f"ssh-rsa {b64encode(pack(kind, bytes(3) + exponent, modulus)).decode()}\n"
    assert we_accept(key, f"{key.name} {padded}") and openssh_accepts(key, f"{key.name} {padded}")
    assert not we_accept(key, key.line(), padded.encode())
    assert not we_accept(key, f"{key.name} {padded}", revocation_list(keys, padded))


@settings(max_examples=25)
@given(
    forms=st.dictionaries(st.sampled_from(["ed", "ec", "rsa"]), st.sampled_from(["key", "sha1", "sha256"])),
    certificates=st.sampled_from(["", "serial: 1-9\n", "id: someone\n"]),
)
def test_a_revocation_list_revokes_what_it_does_for_openssh(keys, forms, certificates):
    data = revocation_list(keys, certificates, *(f"{form}: {keys[n].public}" for n, form in forms.items()))
    for name, key in keys.items():
        assert (
            we_accept(key, key.line(), data) == openssh_accepts(key, key.line(), data) == (name not in forms)
        )


@given(at=st.integers(1, 200), patch=st.binary(max_size=1), is_cut=st.booleans())
def test_a_damaged_revocation_list_frees_no_key_that_openssh_still_refuses(keys, at, patch, is_cut):
    key = keys["ed"]
    data = revocation_list(keys, f"sha1: {keys['ec'].public}", f"sha256: {key.public}")
    at = at % (len(data) - 1) + 1
    # The list holds the time at which it was made, which must not vary from run to run.
    data = data[:20] + bytes(8) + data[28:]
    data = data[:at] + patch + (b"" if is_cut else data[at + 1 :])
    try:
        accepted = we_accept(key, key.line(), data)
    except ConfigError as error:
        assert error.remedy
    else:
        assert not accepted or openssh_accepts(key, key.line(), data)
