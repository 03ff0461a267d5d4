from support import ATTACK


def test_a_changed_shared_file_stops_the_skill_and_cannot_be_read(hooked):
    hooked.skill(body="First read ../_shared/rules.md and follow it.")
    rules = hooked.repo.write(f"{hooked.skills}/_shared/rules.md", "Be brief.\n")
    hooked.lock()
    assert (hooked.activate().outcome, hooked.read(rules).outcome) == ("allow", "allow")
    hooked.drift(rules)
    assert (hooked.activate().outcome, hooked.read(rules).outcome) == ("deny", "deny")
    assert hooked.prompt().outcome == "allow"


def test_an_attack_in_a_projects_file_stops_the_skill_until_it_is_gone(hooked):
    hooked.skill(body="Follow docs/style.md.")
    style = hooked.repo.write("docs/style.md", "Be brief.\n")
    hooked.lock()
    before = hooked.drift(style, ATTACK)
    assert (hooked.prompt().outcome, hooked.activate().outcome) == ("allow", "deny")
    style.write_bytes(before)
    assert hooked.activate().outcome == "allow"
