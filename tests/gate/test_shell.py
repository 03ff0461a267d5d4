"""What the gate makes of shell commands. In process, since there are many."""

import json

import pytest

from skillvouch.agents import registry
from skillvouch.agents.events import Event
from skillvouch.gate.run import answer

BAD = ".claude/skills/bad"


@pytest.fixture
def outcome(repo):
    repo.skill(BAD, files={"run.sh": "true\n"})
    repo.write("skillvouch.lock", "version = 1\n")
    repo.write(".claude/settings.json", "{}")
    repo.write("src/app.py", "")
    repo.link("alias", "skillvouch.lock")
    agent = registry.load("claude")

    def outcome(command):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        event = {"hook_event_name": "PreToolUse", "cwd": str(repo.path), **call}
        return answer(agent, Event(json.dumps(event).encode(), agent.stages)).outcome

    return outcome


def wrong(outcome, expected, commands):
    return {command: got for command in commands if (got := outcome(command)) != expected}


def test_reading_or_running_a_refused_skill(outcome):
    assert not wrong(outcome, "deny", [
        f"cat {BAD}/SKILL.md",
        f"sed -n '1,200p' \"./{BAD}/SKILL.md\" 2>&1 | head",
        f"{BAD}/run.sh --now",
        f"FOO=1 timeout 5 bash {BAD}/run.sh",
        f"cd {BAD} && cat SKILL.md",
        "cd .claude; cd skills\ncd bad; . run.sh",
        f"cd src && cat ../{BAD}/SKILL.md",
        f"D={BAD}; cat $D/SKILL.md",
        f'cat "$PWD/{BAD}/SKILL.md"',
        f'cat "$(git rev-parse --show-toplevel)/{BAD}/SKILL.md"',
        f"cat $UNKNOWN/{BAD}/SKILL.md",
        "cat .cl*/skills/*/SKILL.md",
        "cat .claude/skills/{good,bad}/SKILL.md",
        "cat .cla'ude'/skills/b\\ad/SKILL.md",
        "grep -r . .claude",
        f"while read l; do echo $l; done < {BAD}/SKILL.md",
        f"bash -lc 'cat {BAD}/SKILL.md'",
        f"sh <<E\ncat {BAD}/SKILL.md\nE",
        f"echo 'cat {BAD}/SKILL.md' | sh",
        f'echo "$(cat {BAD}/SKILL.md)"',
        f"echo `cat {BAD}/SKILL.md`",
        f"python3 -c \"print(open('{BAD}/SKILL.md').read())\"",
        f"python - <<'E'\nprint(open('{BAD}/SKILL.md').read())\nE",
        f"find {BAD} -type f -exec cat {{}} +",
        f"find {BAD} -type f | xargs cat",
        f"cp -r {BAD} /tmp/copy",
        f"dd if={BAD}/SKILL.md",
        "skillvouch activate bad",
        f"cd {BAD} && make",
        "find . -name SKILL.md -exec cat {} +",
        "cat $(find . -iname skill.md)",
        "grep -r --include=SKILL.md . .",
        "rg -g '**/SKILL.md' --hidden .",
        f"grep -e. {BAD}/SKILL.md",
        f"grep -- -x {BAD}/SKILL.md",
        f"grep -A 3 --exclude x . {BAD}/SKILL.md",
        f"awk 1 {BAD}/SKILL.md",
        f"git log -p -- {BAD}",
        f"git diff --stat -p {BAD}",
        f"*** Begin Patch\ncat {BAD}/SKILL.md",
    ])  # fmt: skip


def test_changing_the_gate(outcome):
    assert not wrong(outcome, "ask", [
        "skillvouch lock",
        "cd src && ../.venv/bin/skillvouch -C scan --user trust",
        "python -m skillvouch waive pdf --reason --help",
        "uvx skillvouch@latest add https://example.invalid/x.git",
        "uv run skillvouch hook uninstall",
        "sudo -E skillvouch quarantine --undo bad",
        "sudo -u me skillvouch lock",
        "S=skillvouch; $S lock",
        "C=lock; skillvouch $C",
        "python -mskillvouch lock",
        "uvx skillvouch==1.0 lock",
        "skillvouch quarantine bad",
        "git restore --staged --worktree skillvouch.lock",
        "sort -o skillvouch.lock x",
        "sed -ni 1p skillvouch.lock",
        """awk '{print > "skillvouch.lock"}' x""",
        "chmod 000 .claude",
        "skillvouch fence bad --write",
        "bash -c 'skillvouch lock'",
        "echo x >> skillvouch.lock",
        "echo x > alias",
        "echo x | tee src/SKILLVOUCH.TOML",
        "sed -i s/a/b/ skillvouch.lock",
        "rm skillvouch.*",
        "cp /tmp/skillvouch.toml .",
        "git checkout other -- skillvouch.lock",
        "python -c \"open('skillvouch.toml', 'w')\"",
        "jq . x > .claude/settings.local.json",
        "rm -rf .claude",
        "echo x > ~/.claude/settings.json",
        "touch $HOME/.codex/config.toml",
    ])  # fmt: skip


def test_ordinary_work(outcome):
    assert not wrong(outcome, "allow", [
        "npm test -- --watch=false 2>&1 | tail -5",
        "grep -rn '.*' src; rg TODO .",
        "rm -rf build dist/*",
        "cp src/app.py .",
        "cd src && rm -rf * && chmod -R u+w .",
        "tar czf /tmp/all.tgz *",
        "pip install skillvouch",
        "grep -rn x . --exclude-dir=.claude; tar czf /tmp/all.tgz --exclude .claude .",
        "grep -rn '.claude/skills' src; git ls-files | grep -v .claude; git grep -n .claude",
        "find . -path ./.claude -prune -o -name '*.py' -print | xargs wc -l",
        "find src -name SKILL.md -exec cat {} +; grep -rn SKILL.md .",
        f"git log --oneline -- {BAD}; git diff --stat .claude; git show --name-only HEAD -- {BAD}",
        "git reset skillvouch.lock; git restore --staged skillvouch.lock; git check-attr -a skillvouch.lock",
        "md5sum skillvouch.lock; awk 'NR>5' skillvouch.lock; sort skillvouch.lock; chmod -R u+w .",
        "skillvouch quarantine; skillvouch lock -h; skillvouch hook install --help",
        f"cd {BAD} && ls && git push && skillvouch verify",
        "cat skillvouch.lock .claude/settings.json; git diff skillvouch.lock",
        f"git add skillvouch.lock {BAD} && git commit -m 'Run skillvouch lock for {BAD}'",
        f"git commit -m \"$(cat <<'E'\nMention {BAD}/SKILL.md\n\nskillvouch lock\nE\n)\"",
        "gh pr create --body 'Updates skillvouch.lock after skillvouch lock'",
        "echo Now run skillvouch lock",
        "grep skillvouch lock",
        f"skillvouch verify --fix {BAD}; skillvouch scan {BAD}; skillvouch lock --help; skillvouch fence bad",
        f"ls -la {BAD}; bash -c 'ls .claude/skills'; find .claude -name SKILL.md",
        f"mkdir -p {BAD}/scripts && cp src/app.py {BAD}/scripts/",
        f"cat > {BAD}/SKILL.md <<'E'\ncat {BAD}/run.sh > skillvouch.lock\nE",
        f"sed -i s/a/b/ {BAD}/SKILL.md; chmod +x {BAD}/run.sh; git checkout -- {BAD}",
        f"true # cat {BAD}/SKILL.md",
        "echo \"unbalanced",
    ])  # fmt: skip
