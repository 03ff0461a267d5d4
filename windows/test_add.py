import io
import stat
import zipfile

SKILL = "---\nname: pdf\ndescription: Fills forms.\n---\nFill in PDF forms.\n"


def archive(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as packed:
        for name, (mode, text) in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = mode << 16
            packed.writestr(member, text)
    return buffer.getvalue()


def test_add_serves_two_agents_and_takes_links_with_or_without_developer_mode(project):
    members = {
        "pdf/SKILL.md": (stat.S_IFREG | 0o644, SKILL),
        "pdf/scripts/fill.py": (stat.S_IFREG | 0o755, "print('fill')\n"),
        "pdf/fill.py": (stat.S_IFLNK, "scripts/fill.py"),
    }
    for agent in (".claude", ".codex"):
        project.write(f"{agent}/notes.txt", "")
    (project.path / "pdf.skill").write_bytes(archive(members))
    project.run("add", "pdf.skill", "--yes")
    for folder in (".claude", ".agents"):
        assert (project.path / folder / "skills/pdf/fill.py").read_text() == "print('fill')\n"
    assert 'executable = ["fill.py", "scripts/fill.py"]' in (project.path / "skillvouch.lock").read_text()
    project.run("verify", "--strict")
    assert "up to date" in project.run("update").stdout
    project.run("remove", "pdf")
    assert not list(project.path.glob(".*/skills/*"))
