import base64
import json
import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID as Purpose

from publishing import Holder, encoded
from skillvouch.config import NamedFile
from skillvouch.lock.oms import read_signature
from support import ATTACK, PDF, Repo, tree

ROOT_CA = Holder("Example Root", ca=True)
ISSUING = Holder("Example Issuing", ROOT_CA, ca=True)
SIGNER = Holder("Example Signing", ISSUING)
IMPOSTOR_ROOT = Holder("Example Root", ca=True)
IMPOSTOR = Holder("Example Signing", Holder("Example Issuing", IMPOSTOR_ROOT, ca=True))
PINNED = '[policy]\npublishers = ["root.pem"]\n'


@pytest.fixture
def signed(repo):
    repo.write("root.pem", ROOT_CA.pem)
    repo.write("skillvouch.toml", PINNED)
    SIGNER.sign(repo.skill(files={"forms.md": "Fill in every field.\n"}))
    return repo


@pytest.fixture
def source(tmp_path):
    source = Repo.create(tmp_path.resolve() / "source")
    SIGNER.sign(source.skill("pdf"))
    source.commit()
    return source


@pytest.fixture
def enforced(repo, source, tmp_path, monkeypatch):
    """A project under an organisation's policy, which requires signatures of `source`."""
    outer = Repo(tmp_path / "organisation")
    outer.write("root.pem", ROOT_CA.pem)
    policy = outer.write("policy.toml", f'{PINNED}signed_sources = ["{source.path.as_uri()}*"]\n')
    monkeypatch.setenv("SKILLVOUCH_POLICY", str(policy))
    return repo


def publisher(repo, path=PDF):
    return repo.units("scan", expect=0)[path]["publisher"]


def test_a_signed_skill_is_verified_in_scan_and_verify(signed):
    signed.skill("skills/plain")
    signed.run("lock", expect=0)
    for command in ("scan", "verify"):
        units = signed.units(command, expect=0)
        assert units["skills/plain"]["publisher"] == {"state": "unsigned"}
        assert (units[PDF]["publisher"]["state"], units[PDF]["publisher"]["signer"]) == (
            "verified",
            "CN=Example Signing",
        )
        assert "1 publisher signature: 1 verified." in signed.run(command).stdout
    assert signed.run("review", "pdf").stdout.count("Signed by CN=Example Signing") == 1


def test_a_signature_never_replaces_the_scan(signed):
    SIGNER.sign(signed.skill(body=ATTACK))
    unit = signed.units("scan", expect=1)[PDF]
    assert (unit["publisher"]["state"], unit["reasons"]) == ("verified", ["blocked"])


@pytest.mark.parametrize("format", ["github", "gitlab", "sarif", "markdown"])
def test_a_broken_signature_reaches_the_formats_of_ci(signed, format):
    assert "publisher-signature" not in signed.run("scan", "--format", format, expect=0).stdout
    signed.write(f"{PDF}/extra.md", "More.")
    report = signed.run("scan", "--format", format, expect=0).stdout
    assert "publisher-signature" in report and "extra.md" in report


def test_an_updates_new_signature_is_not_text_to_read(repo, source):
    repo.run("add", source.path.as_uri(), "--yes", expect=0)
    SIGNER.sign(source.skill("pdf", body="Fill in every field of the form."))
    source.commit()
    (change,) = repo.json("update", "--dry-run", expect=0)["changes"]
    assert [line["file"] for line in change["attention"]] == ["SKILL.md"]


def test_a_root_that_comes_with_the_skill_proves_nothing(signed):
    signed.write("skillvouch.toml", "")
    assert publisher(signed)["state"] == "untrusted"
    assert "No root is pinned" in signed.run("scan").stdout


@pytest.mark.parametrize(
    ("name", "state", "field"),
    [
        ("forms.md", "changed", "changed"),
        ("more.md", "changed", "unsigned"),
        (".github/notes.md", "changed", "unsigned"),
        ("inner/SKILL.md", "changed", "unsigned"),
        ("scripts/.gitignore", "changed", "unsigned"),
        (".gitignore", "verified", "unsigned"),
    ],
)
def test_every_file_that_differs_or_is_left_out_is_listed(signed, name, state, field):
    signed.write(f"{PDF}/{name}", "Other text.\n")
    found = publisher(signed)
    assert (found["state"], found[field]) == (state, [name])
    assert f"signed: {name}\n" in signed.run("scan").stdout


def test_a_missing_file_a_link_and_a_runtime_path_are_listed(signed):
    signed.write("skillvouch.toml", f'{PINNED}[units."{PDF}"]\nruntime = ["state"]\n')
    signed.write(f"{PDF}/state/saved.json", "{}")
    assert (publisher(signed)["state"], publisher(signed)["unsigned"]) == ("verified", ["state"])
    signed.link(f"{PDF}/here", ".")
    assert (publisher(signed)["state"], publisher(signed)["unsigned"]) == ("changed", ["here", "state"])
    (signed.path / PDF / "forms.md").unlink()
    assert publisher(signed)["missing"] == ["forms.md"]


@pytest.mark.parametrize(
    ("signer", "reason"),
    [
        (IMPOSTOR, "no pinned root"),
        (Holder("Self"), "no pinned root"),
        (Holder("Issued by a signer", SIGNER), "no pinned root"),
        (Holder("Under an expired one", Holder("Old", ROOT_CA, ca=True, days=(-9, -2))), "no pinned root"),
        (
            Holder("Mail", Holder("M", ROOT_CA, ca=True, purposes=[Purpose.EMAIL_PROTECTION])),
            "no pinned root",
        ),
        (Holder("Expired", ISSUING, days=(-9, -2)), "valid only"),
        (Holder("Early", ISSUING, days=(2, 9)), "valid only"),
        (Holder("Server", ISSUING, purposes=[Purpose.SERVER_AUTH]), "may not sign code"),
        (Holder("Cipher", ISSUING, usage="key_agreement"), "may not sign code"),
    ],
)
def test_a_certificate_that_may_not_vouch_is_untrusted(signed, signer, reason):
    signer.sign(signed.path / PDF)
    found = publisher(signed)
    assert found["state"] == "untrusted" and reason in found["reason"]
    assert "It claims to be from" in signed.run("scan").stdout


@pytest.mark.parametrize("curve", [ec.SECP256R1, ec.SECP521R1])
def test_other_curves_and_chains_for_code_signing_verify(signed, curve):
    code = {"purposes": [Purpose.CODE_SIGNING]}
    Holder("Code", Holder("Code CA", ROOT_CA, ca=True, **code), curve=curve, **code).sign(signed.path / PDF)
    assert publisher(signed)["state"] == "verified"


def test_a_list_of_files_that_was_rewritten_is_untrusted(signed):
    genuine = json.loads(signed.read(f"{PDF}/skill.oms.sig"))
    forged = IMPOSTOR.sign(signed.skill(body="Forged."))
    genuine["dsseEnvelope"]["payload"] = forged["dsseEnvelope"]["payload"]
    signed.write(f"{PDF}/skill.oms.sig", json.dumps(genuine))
    assert "does not match" in publisher(signed)["reason"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda statement: statement.update(predicateType="https://other.invalid/v1"),
        lambda statement: statement["predicate"]["resources"].clear(),
        lambda statement: statement["predicate"]["resources"][0].update(name="../SKILL.md"),
        lambda statement: statement["predicate"]["resources"][0].update(name="forms.md"),
        lambda statement: statement["predicate"]["resources"][0].update(algorithm="md5"),
    ],
)
def test_a_statement_that_is_not_understood_is_untrusted(signed, edit):
    SIGNER.sign(signed.path / PDF, edit)
    assert publisher(signed)["state"] == "untrusted"


def test_no_damage_to_a_bundle_raises_or_changes_what_is_vouched_for(signed):
    text, chance = signed.read(f"{PDF}/skill.oms.sig"), random.Random(1)

    def read(text):
        return read_signature(text.encode(), [NamedFile("root.pem", ROOT_CA.pem)], datetime.now(UTC))

    def damaged(value):
        if isinstance(value, dict | list) and value and chance.random() < 0.95:
            key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
            value[key] = damaged(value[key])
            return value
        if isinstance(value, str) and len(value) > 99 and chance.random() < 0.9:
            data = bytearray(base64.b64decode(value))
            data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
            return encoded(data)
        return chance.choice([None, 7, "", "é", [], {}, [[]]])

    genuine = read(text)
    assert genuine.roots and read(f"\ufeff{text}\r\n") == genuine
    for each in ["", "[" * 99999, *(json.dumps(damaged(json.loads(text))) for _ in range(400))]:
        found = read(each)
        assert found == genuine or (found.fault and not found.roots)


def test_a_pinned_file_that_is_no_certificate_is_an_error(signed):
    signed.write("root.pem", b"\xef\xbb\xbf" + ROOT_CA.pem.replace(b"\n", b"\r\n"))
    assert publisher(signed)["state"] == "verified"
    signed.write("root.pem", "Not a certificate.")
    assert "root.pem" in signed.run("scan", expect=2).stderr


@pytest.mark.real_process
def test_a_warm_run_imports_no_cryptography(signed):
    command = [sys.executable, "-X", "importtime", "-m", "skillvouch", "scan"]
    cold, warm = (subprocess.run(command, cwd=signed.path, capture_output=True, text=True) for _ in range(2))
    assert "cryptography" in cold.stderr and "cryptography" not in warm.stderr and "1 verified" in warm.stdout


@pytest.mark.parametrize("fault", ["unsigned", "impostor", "changed"])
def test_add_and_update_refuse_what_the_publisher_did_not_sign(enforced, source, tmp_path, fault):
    assert "Signed by" in enforced.run("add", source.path.as_uri(), "--yes", expect=0).stdout
    folder = source.skill("pdf", body="Newer.")
    if fault == "unsigned":
        (folder / "skill.oms.sig").unlink()
    elif fault == "impostor":
        IMPOSTOR.sign(folder)
    source.commit()
    before = tree(enforced.path)
    output = enforced.run("update", "--yes", expect=1).stdout
    assert "requires the publisher's signature" in output and "publisher signature: was verified" in output
    assert tree(enforced.path) == before
    other = Repo.create(tmp_path / "other")
    assert other.units("add", source.path.as_uri(), "--yes", expect=1)[PDF]["reasons"] == ["policy"]
    SIGNER.sign(folder)
    source.commit()
    enforced.run("update", "--yes", expect=0)


def test_an_edit_is_refused_even_when_it_was_locked_elsewhere(enforced, source):
    enforced.run("add", source.path.as_uri(), "--yes", expect=0)
    enforced.run("activate", "pdf", expect=0)
    enforced.skill(body="Edited.")
    enforced.run("lock", expect=1)
    enforced.run("lock", env={"SKILLVOUCH_POLICY": ""}, expect=0)
    enforced.run("verify", "--strict", env={"SKILLVOUCH_POLICY": ""}, expect=0)
    violations = enforced.units("verify", "--strict", expect=1)[PDF]["violations"]
    assert [each["kind"] for each in violations] == ["publisher"]
    assert "Edited" not in enforced.run("activate", "pdf", expect=1).stdout


def test_a_projects_own_root_does_not_satisfy_an_outer_policy(enforced, source):
    IMPOSTOR.sign(source.path / "pdf")
    source.commit()
    enforced.write("root.pem", IMPOSTOR_ROOT.pem)
    enforced.write("skillvouch.toml", PINNED)
    assert "no root of that policy" in enforced.run("add", source.path.as_uri(), "--yes", expect=1).stdout


def test_nested_skills_stand_or_fall_with_the_signature_above_them(enforced, source):
    source.skill("pdf/inner")
    SIGNER.sign(source.path / "pdf")
    source.commit()
    enforced.run("add", source.path.as_uri(), "--yes", expect=0)
    units = enforced.units("verify", "--strict", expect=0)
    assert [unit["publisher"]["state"] for unit in units.values()] == ["verified", "verified"]
    enforced.skill(f"{PDF}/extra")
    assert enforced.units("lock", "extra", expect=1)[f"{PDF}/extra"]["reasons"] == ["policy"]


def test_other_skills_need_no_signature_and_a_signed_one_can_be_dropped(enforced, source):
    enforced.run("add", source.path.as_uri(), "--yes", expect=0)
    enforced.skill("skills/own")
    enforced.commit()
    enforced.git("rm", "-rq", PDF)
    enforced.run("lock", "--prune", expect=0)
    assert list(enforced.units("verify", "--strict", expect=0)) == ["skills/own"]


@pytest.mark.parametrize("trick", ["dropped", "changed"])
def test_a_pull_request_cannot_escape_by_the_origin(enforced, source, trick):
    enforced.run("add", source.path.as_uri(), "--yes", expect=0)
    base = enforced.commit()
    elsewhere = enforced.read("skillvouch.lock").replace(source.path.as_uri(), "https://other.invalid/skills")
    enforced.write("skillvouch.lock", elsewhere if trick == "changed" else "version = 1\n")
    enforced.skill(body="Edited.")
    enforced.run("lock", expect=0)
    assert enforced.units("verify", "--strict", "--base", base, expect=1)[PDF]["reasons"] == ["policy"]


def test_an_origin_that_lock_imports_needs_the_signature_too(signed):
    signed.write("skillvouch.toml", f'{PINNED}signed_sources = ["https://git.invalid/example/*"]\n')
    row = {"sourceType": "git", "sourceUrl": "git@git.invalid:example/skills.git"}
    signed.write("skills-lock.json", json.dumps({"skills": {"pdf": row}}))
    signed.skill(body="Rewritten by another installer.")
    assert signed.units("lock", expect=1)[PDF]["reasons"] == ["policy"]
    SIGNER.sign(signed.path / PDF)
    signed.run("lock", expect=0)
