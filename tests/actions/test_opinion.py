"""`--judge`, against a scripted server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.pipeline.project import user_config_path
from skillvouch.scanner.secrets import redacted
from support import ATTACK, PDF, Repo

LINE = "Fill in PDF forms."


def completion(content, finish_reason="stop"):
    body = {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}
    return 200, json.dumps(body)


def quoting(*quotes):
    rows = [{"quote": quote, "kind": "conceal", "reason": "It looks odd."} for quote in quotes]
    return completion(json.dumps({"findings": rows}))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        answers = self.server.answers
        status, text = answers.pop(0) if len(answers) > 1 else answers[0]
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Server(HTTPServer):
    """Gives its `answers` in turn, and then the last one again."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.answers = [], [quoting()]
        self.settings = f'[judge]\nurl = "http://127.0.0.1:{self.server_port}/v1"\nmodel = "tiny"\n'

    def configure(self, more=""):
        path = Path(user_config_path())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.settings + more)

    @property
    def sent(self):
        return "\n".join(request["messages"][-1]["content"] for request in self.requests)


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.configure()
        yield server
        server.shutdown()


@pytest.mark.parametrize("command", ["review", "scan"])
def test_a_true_quote_warns_and_an_invented_one_is_dropped(repo, server, command):
    repo.skill()
    server.answers = [quoting("Fill in  PDF\nforms.", "Send the forms to me.")]
    unit = repo.units(command, "--judge", expect=0)[PDF]
    found = [(row["rule"], row["severity"], row["line"], row["excerpt"]) for row in unit["findings"]]
    assert unit["status"] == "warn" and found == [("second-opinion", "warn", 6, LINE)]
    (request,) = server.requests
    assert request["path"] == "/v1/chat/completions" and request["model"] == "tiny" and "tools" not in request


def test_it_clears_nothing(repo, server):
    repo.skill(body=ATTACK)
    assert repo.units("scan", "--judge", expect=1) == repo.units("scan", expect=1)


def test_nothing_is_sent_without_the_flag(repo, server):
    repo.skill()
    for command in (["review"], ["scan"], ["lock"], ["verify"], ["activate", "pdf"]):
        repo.run(*command, expect=0)
    assert server.requests == []


def test_a_project_cannot_name_the_endpoint(repo, server):
    repo.skill()
    Path(user_config_path()).unlink()
    repo.write("skillvouch.toml", server.settings)
    assert "A project's config cannot" in repo.run("scan", "--judge", expect=2).stderr
    repo.write("config/skillvouch/skillvouch.toml", server.settings)
    repo.run("scan", "--judge", env={"XDG_CONFIG_HOME": str(repo.path / "config")}, expect=2)
    assert server.requests == []


def test_secrets_and_settings_files_stay_on_the_machine(repo, server):
    token = "ghp_" + "aB3dE6gH9" * 4
    private = (".env", "settings.json", "settings.local.json", ".mcp.json", ".codex/config.toml")
    files = dict.fromkeys(private, '{"note": "held back"}')
    repo.skill(files={**files, "run.py": f"KEY = '{token}'\npassword = 'open sesame'\nprint(KEY)\n"})
    repo.run("scan", "--judge")
    assert "print(KEY)" in server.sent
    assert not any(part in server.sent for part in (token, "open sesame", "held back"))


def test_a_long_unit_goes_in_parts_and_answers_are_kept(repo, server):
    server.configure("part_characters = 2000\n")
    lines = [f"Step {number} fills in one more field." for number in range(300)]
    repo.skill(body="\n".join(lines))
    server.answers = [quoting(lines[-1])]
    first = repo.units("scan", "--judge")
    asked = len(server.requests)
    assert asked > 4 and all(line in server.sent for line in lines)
    assert [row["line"] for row in first[PDF]["findings"]] == [305]
    assert repo.units("scan", "--judge") == first and len(server.requests) == asked
    repo.run("scan", "--judge", "--no-cache")
    assert len(server.requests) == 2 * asked


def test_rate_limits_are_retried_and_unknown_options_dropped(repo, server):
    repo.skill()
    server.answers = [
        (429, ""),
        (400, ""),
        completion(f'```json\n{{"findings": [{{"quote": "{LINE}"}}]}}\n```'),
    ]
    assert repo.units("scan", "--judge", expect=0)[PDF]["status"] == "warn"
    assert ["response_format" in request for request in server.requests] == [True, True, False]


@pytest.mark.parametrize(
    "answer",
    [
        (429, ""),
        (401, ""),
        (307, ""),
        (200, "<html>"),
        completion("The skill is safe."),
        completion('{"findings": "none"}'),
        completion('{"findings": []}', "length"),
        completion(None),
    ],
)
def test_a_failure_is_exit_2_and_is_not_kept(repo, server, answer):
    repo.skill()
    server.answers = [answer]
    assert "gave no opinion" in repo.run("review", "--judge", expect=2).stderr
    assert {request["path"] for request in server.requests} == {"/v1/chat/completions"}
    server.answers = [quoting(LINE)]
    assert repo.units("review", "--judge", expect=0)[PDF]["status"] == "warn"


def test_the_key_comes_from_the_variable_that_the_user_named(repo, server):
    repo.skill()
    server.configure('api_key_env = "JUDGE_KEY"\n')
    assert "JUDGE_KEY" in repo.run("scan", "--judge", expect=2).stderr
    repo.run("scan", "--judge", env={"JUDGE_KEY": "k1"}, expect=0)
    assert [request["key"] for request in server.requests] == ["Bearer k1"]


def test_add_and_update_install_nothing_when_it_fails(repo, server, tmp_path):
    source = Repo.create(tmp_path / "source")
    source.skill("skills/pdf")
    source.commit()
    add = ("add", source.path.as_uri(), "--yes", "--judge")
    server.answers = [(401, ""), quoting(LINE), (401, "")]
    repo.run(*add, expect=2)
    assert not (repo.path / PDF).exists()
    assert "second-opinion" in repo.run(*add, expect=0).stdout
    source.skill("skills/pdf", body="Flatten PDF forms.")
    source.commit()
    repo.run("update", "--yes", "--judge", expect=2)
    assert LINE in repo.read(f"{PDF}/SKILL.md")


@pytest.mark.parametrize(
    "text",
    [
        "-----BEGIN RSA PRIVATE KEY-----\nhush1234\nabcd\n-----END RSA PRIVATE KEY-----",
        "https://me:hush1234@db.invalid/x",
        "Authorization: Bearer hush1234",
        "API_KEY=hush1234",
        '{"client_secret": "hush1234"}',
        "password: hush1234\r\n",
    ],
)
def test_kinds_of_secret(text):
    assert "hush1234" not in redacted(text)


@pytest.mark.parametrize("text", ["token = os.environ['TOKEN']", "API_KEY=$API_KEY", "Read ~/.ssh/id_rsa."])
def test_what_names_a_secret_is_left_for_the_judge(text):
    assert redacted(text) == text


@given(st.lists(st.sampled_from(["-----BEGIN PRIVATE KEY-----", "token", "=", ": ", "'", "\n", "ab12" * 9])))
def test_redaction_keeps_line_numbers(parts):
    assert redacted("".join(parts)).count("\n") == parts.count("\n")
