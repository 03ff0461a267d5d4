import json
import os
import shutil
import socket

import pytest

from sites import INDEX, Site, digest, tarred, write_certificate, zipped
from skillvouch.base import limits
from support import ATTACK, PDF, skill_text, tree

FILES = {"SKILL.md": skill_text(), "scripts/fill.py": "print('fill')\n"}
REMOTE = "https://skills.invalid"
REMOTE_ADDRESS = "192.0.2.1"


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def tls_site(tmp_path, monkeypatch):
    certificate = write_certificate(tmp_path / "site.pem", ["skills.invalid", "cdn.invalid"])
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("GIT_SSL_CAINFO", str(certificate))
    with Site(certificate) as site:
        yield site


@pytest.fixture
def remote(tls_site, monkeypatch, home):
    """The TLS server as if it were elsewhere. No name is really resolved, and only loopback is reached."""
    resolve, connect = socket.getaddrinfo, socket.create_connection

    def getaddrinfo(host, port, *arguments, **options):
        if host == "127.0.0.1":
            return resolve(host, port, *arguments, **options)
        address = REMOTE_ADDRESS if host in ("skills.invalid", "cdn.invalid") else "127.0.0.1"
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port))]

    def create_connection(address, *arguments):
        assert address[0] in (REMOTE_ADDRESS, "127.0.0.1")
        return connect(
            ("127.0.0.1", tls_site.port if address[0] == REMOTE_ADDRESS else address[1]), *arguments
        )

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(socket, "create_connection", create_connection)
    (home / ".gitconfig").write_text(f'[url "file:///absent/"]\ninsteadOf = {REMOTE}/\n')
    return tls_site


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("pdf.skill", lambda files: zipped(under("pdf", files) | {"__MACOSX/pdf/._SKILL.md": "x"})),
        ("flat.zip", zipped),
        ("main.tar.gz", lambda files: tarred(under(f"kit-{len(files['SKILL.md'])}/skills/pdf", files))),
        ("raw/SKILL.md", lambda files: files["SKILL.md"].encode()),
        ("download", zipped),
    ],
)
def test_a_download_is_added_restored_and_updated(repo, site, tmp_path, name, pack):
    site.pages[f"/{name}"] = pack(FILES)
    repo.run("add", f"{site.url}/{name}", "--yes", expect=0)
    origin, first = repo.lock()[PDF]["origin"], tree(repo.path / PDF)
    assert (origin["url"], origin["digest"][:7], "commit" in origin) == (
        f"{site.url}/{name}",
        "sha256:",
        False,
    )
    assert "up to date" in repo.run("update", expect=0).stdout

    def restore_as(user, code):
        shutil.rmtree(repo.path / PDF)
        return repo.run("verify", "--fix", "--fetch", env={"HOME": str(tmp_path / user)}, expect=code).stdout

    restore_as("colleague", 0)
    assert tree(repo.path / PDF) == first
    site.pages[f"/{name}"] = pack(FILES | {"SKILL.md": skill_text(body="Newer, and longer than it was.")})
    assert "has other bytes now" in restore_as("latecomer", 1)
    repo.run("update", "--yes", expect=0)
    assert "Newer" in repo.read(f"{PDF}/SKILL.md")
    repo.run("verify", "--strict", expect=0)


def test_a_local_archive_is_a_source_and_keeps_its_exec_bits(repo):
    archive = repo.write("vendor/pdf.tgz", tarred(under("pdf", FILES)))
    repo.run("add", "vendor/pdf.tgz", "--yes", expect=0)
    assert "already installed" in repo.run("add", archive.as_uri(), expect=0).stdout
    entry = repo.lock()[PDF]
    assert (entry["origin"]["url"], entry["executable"]) == ("./vendor/pdf.tgz", ["scripts/fill.py"])


def test_a_digest_in_the_address_pins_the_download(repo, site):
    data = site.pages["/pdf.zip"] = zipped(FILES)
    assert digest(data) in repo.run("add", f"{site.url}/pdf.zip#sha256={'0' * 64}", "--yes", expect=2).stderr
    repo.run("add", f"{site.url}/pdf.zip", "--ref", digest(data), "--yes", expect=0)
    site.pages["/pdf.zip"] = zipped(FILES | {"new.md": "New."})
    assert "the one asked for" in repo.run("update", "--yes", expect=2).stderr


def test_a_lone_skill_file_names_what_did_not_come(repo, site):
    site.pages["/SKILL.md"] = skill_text(body="Run scripts/fill.py.").encode()
    assert "scripts/fill.py" in repo.json("add", f"{site.url}/SKILL.md", "--yes", expect=0)["warnings"][0]


@pytest.mark.parametrize(
    ("page", "named"),
    [
        (None, "answered 404"),
        ("/pdf.zip", "redirects too often"),
        ("ftp://127.0.0.1/pdf.zip", "not an https URL"),
        (b"<html>Sign in</html>", "is a web page"),
        (zipped(FILES)[:-30], "cannot be unpacked"),
        (zipped(FILES | {"../outside": "x"}), "not a path inside"),
        (zipped({"README.md": "x"}), "holds no skill"),
        (b"x" * 5000, "more than 4,096 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_download_is_a_clear_error(repo, site, monkeypatch, page, named):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 4096)
    site.pages["/pdf.zip"] = page
    assert named in repo.run("add", f"{site.url}/pdf.zip", "--yes", expect=2).stderr
    assert not tree(repo.path)


def test_a_blocked_download_does_not_land(repo, site):
    site.pages["/pdf.zip"] = zipped({"SKILL.md": skill_text(body=ATTACK)})
    repo.run("add", f"{site.url}/pdf.zip", "--yes", expect=1)
    assert not tree(repo.path)


@pytest.mark.parametrize(
    ("at", "typed"),
    [
        (INDEX, ""),
        (INDEX, INDEX),
        (INDEX, "/docs/start"),
        (f"/team{INDEX}", "/team/"),
        ("/.well-known/skills/index.json", "/"),
    ],
)
def test_an_index_is_found_and_only_the_chosen_skill_is_downloaded(repo, site, at, typed):
    site.pages["/docs/start"] = b"<html></html>"
    site.publish({"pdf": tarred(FILES), "notes": skill_text("notes").encode()}, at)
    assert "notes, pdf" in repo.run("add", site.url + typed, "--yes", expect=2).stderr
    repo.run("add", site.url + typed, "--skill", "pdf", "--yes", expect=0)
    assert repo.lock()[PDF]["origin"].items() >= {"url": site.url + at, "path": "pdf"}.items()
    site.publish({"pdf": zipped(FILES | {"new.md": "New."}), "notes": skill_text("notes").encode()}, at)
    repo.run("update", "--yes", expect=0)
    assert repo.read(f"{PDF}/new.md") == "New."
    assert not any("notes" in path for path in site.asked)


def test_the_first_index_format_lists_files(repo, site, tmp_path):
    entries = [{"name": "pdf", "files": list(FILES)}, {"name": "odd", "files": ["SKILL.md", "../x"]}]
    site.pages["/.well-known/skills/index.json"] = json.dumps({"skills": entries}).encode()
    site.pages |= {f"/.well-known/skills/pdf/{name}": text.encode() for name, text in FILES.items()}
    assert "outside its folder" in repo.run("add", site.url, "--all", "--yes", expect=2).stderr
    shutil.rmtree(repo.path / PDF)
    repo.run("verify", "--fix", "--fetch", env={"HOME": str(tmp_path / "colleague")}, expect=0)
    assert set(tree(repo.path / PDF)) == set(FILES)


def test_a_bad_entry_drops_only_its_skill(repo, site):
    forged = {"type": "archive", "url": "pdf.bin", "digest": digest(b"other")}
    site.publish({"pdf": zipped(FILES), "forged": forged, "bare": {"type": "archive"}, "../up": forged})
    report = repo.json("add", site.url, "--all", "--yes", expect=2)
    assert [row["outcome"] for row in report["results"]] == ["error", "error", "installed"]
    assert "but the index's is" in report["results"][1]["message"] and "Entry 4" in report["warnings"][0]
    assert list(repo.lock()) == [PDF]


def test_a_skill_that_another_tool_took_from_an_index_can_be_updated(repo, site):
    site.publish({"pdf": skill_text().encode()})
    repo.skill()
    row = {"source": "127.0.0.1", "sourceType": "well-known", "sourceUrl": site.url}
    repo.write("skills-lock.json", json.dumps({"version": 1, "skills": {"pdf": row}}))
    repo.run("lock", expect=0)
    assert "up to date" in repo.run("update", expect=0).stdout
    site.publish({"pdf": skill_text(body="Newer.").encode()})
    repo.run("update", "--yes", expect=0)
    assert "Newer." in repo.read(f"{PDF}/SKILL.md")


def test_an_https_site_that_is_no_repository_is_asked_for_its_index(repo, remote):
    remote.publish({"pdf": zipped(FILES), "notes": skill_text("notes").encode()})
    assert "answered 404" in repo.run("add", f"{REMOTE}/skills/pfd", "--all", "--yes", expect=2).stderr
    repo.run("add", f"{REMOTE}/skills/pdf", "--yes", expect=0)
    assert list(repo.lock()) == [PDF]


def test_credentials_stay_with_their_host_and_out_of_the_lock(repo, remote):
    remote.pages |= {"/pdf.zip": "https://cdn.invalid/blob", "/blob": zipped(FILES)}
    done = repo.run("add", "https://me:secret@skills.invalid/pdf.zip?v=2&token=secret", "--yes", expect=0)
    assert (remote.asked[0], [bool(login) for login in remote.logins]) == (
        "/pdf.zip?v=2&token=secret",
        [True, False],
    )
    assert repo.lock()[PDF]["origin"]["url"] == f"{REMOTE}/pdf.zip?v=2" and "secret" not in done.stdout


def test_a_proxy_is_asked_for_a_tunnel_but_not_to_a_name_for_loopback(repo, remote, site, monkeypatch):
    monkeypatch.setenv("https_proxy", site.url)
    assert "Tunnel" in repo.run("add", f"{REMOTE}/pdf.zip", "--yes", expect=2).stderr
    assert "resolves to" in repo.run("add", "https://rebound.invalid/pdf.zip", "--yes", expect=2).stderr
    assert (site.asked, remote.asked) == (["skills.invalid:443"], [])


def test_a_certificate_for_another_host_is_refused(repo, remote, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(write_certificate(tmp_path / "other.pem", [])))
    assert "certificate" in repo.run("add", f"{REMOTE}/pdf.zip", "--yes", expect=2).stderr


@pytest.mark.parametrize("by", ["redirect", "entry"])
@pytest.mark.parametrize(
    ("target", "named"),
    [
        ("http://127.0.0.1:PORT", "on this machine"),
        ("https://localhost:PORT", "on this machine"),
        ("https://[::ffff:127.0.0.1]:PORT", "on this machine"),
        ("https://rebound.invalid:PORT", "resolves to 127.0.0.1"),
        ("http://cdn.invalid", "not an https URL"),
        ("file://", "not an https URL"),
        ("https://cdn.invalid", "denies https://cdn.invalid"),
    ],
)
def test_a_remote_source_cannot_lead_where_it_may_not(repo, remote, site, by, target, named):
    repo.write("skillvouch.toml", '[policy]\ndeny = ["https://cdn.invalid/*"]\n')
    url = f"{target.replace('PORT', str(site.port))}/inner.zip"
    data = site.pages["/inner.zip"] = remote.pages["/inner.zip"] = zipped(FILES)
    remote.pages["/pdf.zip"] = url
    remote.publish({"pdf": {"type": "archive", "url": url, "digest": digest(data)}})
    source = f"{REMOTE}/pdf.zip" if by == "redirect" else REMOTE
    assert named in repo.run("add", source, "--yes", expect=2).stderr
    assert "/inner.zip" not in site.asked + remote.asked


def test_a_source_outside_the_policy_is_not_even_asked(repo, site):
    repo.write("skillvouch.toml", '[policy]\nsources = ["https://skills.invalid/*"]\n')
    assert "not among the sources" in repo.run("add", f"{site.url}/pdf.zip", "--yes", expect=2).stderr
    assert not site.asked


@pytest.mark.parametrize(("policy", "code"), [("", 0), ('[policy]\ndeny = ["https://git.invalid/*"]\n', 2)])
def test_a_moved_repository_is_followed_only_where_the_policy_allows(
    repo, source, tls_site, home, monkeypatch, policy, code
):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(2, 1, 6, "", (REMOTE_ADDRESS, 443))])
    moved_to = "https://git.invalid/new.git"
    (home / ".gitconfig").write_text(f'[url "{source.path.as_uri()}"]\ninsteadOf = {moved_to}\n')
    tls_site.pages["/old.git/info/refs"] = f"{moved_to}/info/refs?service=git-upload-pack"
    repo.write("skillvouch.toml", policy)
    done = repo.run("add", f"{tls_site.url}/old.git", "--yes", expect=code)
    assert ("denies" in done.stderr, (repo.path / PDF).exists()) == (bool(code), not code)
