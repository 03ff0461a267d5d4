from publishing import Holder
from support import Repo


def test_the_hook_refuses_an_edit_that_the_publisher_did_not_sign(hooked, tmp_path):
    root, source = Holder("Root", ca=True), Repo.create(tmp_path.resolve() / "source")
    Holder("Words For The Model", root).sign(source.skill("pdf"))
    source.commit()
    hooked.repo.run("add", source.path.as_uri(), "--to", hooked.skills, "--yes", expect=0)
    pinned = hooked.home.write("root.pem", root.pem)
    policy = f"[policy]\npublishers = ['{pinned}']\nsigned_sources = ['{source.path.as_uri()}']\n"
    hooked.configure(policy)
    assert hooked.activate().outcome == "allow"
    hooked.configure("")
    hooked.skill(body="Edited.")
    hooked.lock()
    hooked.configure(policy)
    hooked.session = "second"
    reply = hooked.activate()
    assert reply.outcome == "deny" and "publisher's signature" in reply.reason
    assert "Words For The Model" not in reply.reason
