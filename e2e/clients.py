"""The real CLIs, each run once in a scratch home against the scripted model."""

import json
import os
import queue
import select
import signal
import subprocess
import termios
import threading
import time
from pathlib import Path
from typing import NamedTuple

from scripted_model import ScriptedModel

# Only ever reached when something is broken: generous, so that a busy machine fails nothing.
PATIENCE_SECONDS = 180
MODULES = Path(os.environ.get("SKILLVOUCH_E2E_CLIS", ""), "node_modules")
PLATFORM = "linux-arm64" if os.uname().machine == "aarch64" else "linux-x64"


class Run(NamedTuple):
    sent: str
    """Every request that the model received."""
    output: str
    """What the user saw."""


def _joined(runs):
    return Run(*map("\n".join, zip(*runs, strict=True)))


class Terminal:
    """An interactive client on a pseudo-terminal."""

    def __init__(self, client, arguments):
        self._client, self._arguments, self._output = client, arguments, b""
        self._heard = threading.Event()
        self._model = ScriptedModel([self._heard.set])

    def __enter__(self):
        self._model.__enter__()
        self._screen, self._terminal = os.openpty()
        termios.tcsetwinsize(self._terminal, (50, 160))
        client = self._client
        env = client.env | client.command("", self._model.url, True)[1] | {"TERM": "xterm-256color"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._terminal)
        self._process = subprocess.Popen(
            [client.program, *self._arguments], cwd=client.project, env=env, start_new_session=True, **streams
        )
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._screen)
        os.close(self._terminal)
        self._model.__exit__()

    def run(self):
        return Run("\n".join(self._model.requests), self._output.decode(errors="replace"))

    def type(self, text):
        os.write(self._screen, text.encode())

    def wait_for(self, text, seconds=PATIENCE_SECONDS + 1, start=None):
        """Whether the text was shown, from `start` on, before the time ran out or the model was reached."""
        start, until = len(self._output) if start is None else start, time.monotonic() + seconds
        while text.encode() not in self._output[start:]:
            if self._heard.is_set() or time.monotonic() > until:
                return False
            assert time.monotonic() < self._deadline, self.run().output[-3000:]
            if select.select([self._screen], [], [], 0.05)[0]:
                self._output += os.read(self._screen, 65536)
        return True

    def send_command(self, command, refusal="\0"):
        """Type a slash command, and press Enter until the refusal shows or the model is reached."""
        self.type(command)
        # The skill's description shows once the client has loaded it as a command.
        self.wait_for("Keeps notes")
        # On a busy machine the refusal may be drawn across two waits.
        start = len(self._output)
        while not self.wait_for(refusal, 0.5, start) and not self._heard.is_set():
            self.type("\r")


class Client:
    name = ""

    def __init__(self, home, project):
        self.home, self.project = home, project
        self.account = {}
        """Arguments for `subprocess` that run a program as another user."""
        self.program = self.find_program()
        scratch = home.parent / "tmp"
        scratch.mkdir(exist_ok=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        self.env |= dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(scratch))
        (home / f".{self.name}").mkdir(exist_ok=True)
        self.configure()

    def find_program(self):
        return str(MODULES / ".bin" / self.name)

    def configure(self):
        raise NotImplementedError

    def command(self, prompt, url, bypass):
        """The arguments and extra environment of one headless run."""
        raise NotImplementedError

    def run(self, prompt="hello", script=(), *, bypass=False, cwd=None, flags=()):
        with ScriptedModel(script) as model:
            arguments, env = self.command(prompt, model.url, bypass)
            done = self.call(*arguments, *flags, env=env, cwd=cwd)
        return Run("\n".join(model.requests), done.stdout + done.stderr)

    def call(self, *arguments, env=None, cwd=None):
        return subprocess.run(
            [self.program, *arguments],
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            **self.account,
        )


class Claude(Client):
    name = "claude"
    skills = ".claude/skills"
    STREAM = ("--output-format", "stream-json", "--verbose")

    def configure(self):
        allowed = ["Skill", "Agent", "Read", "Bash", "Write", "Edit"]
        (self.home / ".claude/settings.json").write_text(json.dumps({"permissions": {"allow": allowed}}))
        self.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    def command(self, prompt, url, bypass):
        env = {"ANTHROPIC_API_KEY": "sk-ant-made-up", "ANTHROPIC_BASE_URL": url}
        return ["-p", prompt, "--permission-mode", "bypassPermissions" if bypass else "default"], env

    def activate(self, name):
        return "Skill", {"skill": name}

    def read(self, path):
        return "Read", {"file_path": str(path)}

    def shell(self, command):
        return "Bash", {"command": command}

    def create(self, path):
        return "Write", {"file_path": str(path), "content": "hello"}

    def delegate(self, name):
        return "Agent", {"subagent_type": name, "description": "Help", "prompt": "Go"}


class Gemini(Client):
    name = "gemini"
    skills = ".gemini/skills"

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"allowed": ["activate_skill", "run_shell_command", "write_file"], "useRipgrep": False},
        }
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings))
        (self.home / ".gemini/trustedFolders.json").write_text(
            json.dumps({str(self.project): "TRUST_FOLDER"})
        )
        self.env["GEMINI_CLI_NO_RELAUNCH"] = "true"

    def command(self, prompt, url, bypass):
        env = {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": url}
        return ["-m", "gemini-2.5-pro", "-p", prompt, *(["--yolo"] if bypass else [])], env

    def activate(self, name):
        return "activate_skill", {"name": name}

    def read(self, path):
        return "read_file", {"file_path": str(path)}

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def create(self, path):
        return "write_file", {"file_path": str(path), "content": "hello"}

    def delegate(self, name):
        return "invoke_agent", {"agent_name": name, "prompt": "Go"}

    def run_in_terminal(self, prompt):
        """Skills are commands only in the interactive client. It is ended once it reaches the model."""
        with Terminal(self, ["-m", "gemini-2.5-pro", "--yolo"]) as terminal:
            terminal.wait_for("Type your message")
            terminal.send_command(prompt)
        return terminal.run()


class Codex(Client):
    name = "codex"
    skills = ".agents/skills"

    def configure(self):
        self.config = self.home / ".codex/config.toml"
        trusted = f'[projects.{json.dumps(str(self.project))}]\ntrust_level = "trusted"\n'
        # With analytics on, each run ends by waiting five seconds for the network.
        self.config.write_text(f"[analytics]\nenabled = false\n{trusted}")

    def command(self, prompt, url, bypass):
        provider = f'model_providers.mock={{name="mock",base_url="{url}/v1",wire_api="responses"}}'
        mode = ["--dangerously-bypass-approvals-and-sandbox"] if bypass else ["-s", "danger-full-access"]
        return ["exec", "-m", "mock", "-c", "model_provider=mock", "-c", provider, *mode, prompt], {}

    def shell(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def read(self, path):
        return self.shell(f"cat '{path}'")

    def create(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+hello\n*** End Patch"
        patch = f"*** Begin Patch\n*** Add File: {path}\n+hello\n*** End Patch"
        return self.shell(f"apply_patch <<'E'\n{patch}\nE")

    def hooks(self):
        """The hooks as Codex itself lists them, each with its key, hash and trust status."""
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "e2e", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        replies = queue.Queue()
        with subprocess.Popen(
            [self.program, "app-server"], cwd=self.project, env=self.env, **pipes
        ) as server:
            threading.Thread(
                target=lambda: [replies.put(line) for line in server.stdout], daemon=True
            ).start()
            try:
                server.stdin.write("".join(json.dumps(request) + "\n" for request in requests).encode())
                server.stdin.flush()
                while (reply := json.loads(replies.get(timeout=PATIENCE_SECONDS))).get("id") != 2:
                    pass
            finally:
                server.terminate()
                server.wait()
        return reply["result"]["data"][0]["hooks"]

    def trust_hooks(self):
        """What a user does in `/hooks`."""
        with self.config.open("a") as config:
            for hook in self.hooks():
                key, digest = json.dumps(hook["key"]), hook["currentHash"]
                config.write(f'[hooks.state.{key}]\ntrusted_hash = "{digest}"\n')


class Copilot(Client):
    name = "copilot"
    skills = ".github/skills"

    def find_program(self):
        return str(MODULES / f"@github/copilot-{PLATFORM}/copilot")

    def configure(self):
        # Its first start unpacks 235 MB, which all tests share.
        self.env["COPILOT_CACHE_HOME"] = str(MODULES.parent / "copilot-cache")
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "mock", "COPILOT_ALLOW_ALL": "true"}

    def command(self, prompt, url, bypass):
        return ["-p", prompt, "--allow-all-tools"], {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1"}

    def activate(self, name):
        return "skill", {"skill": name}

    def read(self, path):
        return "view", {"path": str(path)}

    def shell(self, command):
        return "bash", {"command": command, "description": "Run"}

    def create(self, path):
        return "create", {"path": str(path), "file_text": "hello"}

    def delegate(self, name):
        task = {"name": "help", "description": "Help", "prompt": "Go", "mode": "sync"}
        return "task", {"agent_type": name, **task}

    def type_skills(self, names):
        """Type each name in one terminal, which is ended once it reaches the model."""
        with Terminal(self, []) as terminal:
            terminal.wait_for("commands")
            for name in names:
                terminal.send_command(f"/{name}", refusal=f"skills/{name}")
        return terminal.run()


class OpenCode1(Client):
    name = "opencode"
    skills = ".opencode/skills"
    package = f"opencode-{PLATFORM}"
    options = ()

    def find_program(self):
        return str(MODULES / self.package / "bin/opencode")

    def configure(self):
        off = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true"}
        # Its skill tool lists a skill's files with ripgrep, of which Codex ships a copy.
        ripgrep = next(MODULES.glob("@openai/codex-*/**/rg"))
        self.env["PATH"] += os.pathsep + str(ripgrep.parent)

    def command(self, prompt, url, bypass):
        options = {"baseURL": f"{url}/v1", "apiKey": "made-up"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        config = self.home / ".config/opencode/opencode.json"
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(json.dumps({"model": "mock/m", "provider": {"mock": provider}, "snapshot": False}))
        return ["run", *self.options, prompt], {"PWD": str(self.project)}

    def activate(self, name):
        return "skill", {"name": name}

    def read(self, path):
        return "read", {"filePath": str(path)}

    def shell(self, command):
        return "bash", {"command": command, "description": "Run"}

    def create(self, path):
        return "write", {"filePath": str(path), "content": "hello"}

    def delegate(self, name):
        return "task", {"subagent_type": name, "description": "Help", "prompt": "Go"}

    def type_skills(self, names):
        """`--command` is what its terminal does for a typed `/name`."""
        return _joined([self.run("now", flags=["--command", name]) for name in names])


class OpenCode2(OpenCode1):
    package = f"@opencode/cli-{PLATFORM}"
    options = ("--standalone",)

    def activate(self, name):
        return "skill", {"id": name}

    def read(self, path):
        return "read", {"path": str(path)}

    def shell(self, command):
        return "shell", {"command": command}

    def create(self, path):
        return "write", {"path": str(path), "content": "hello"}

    def delegate(self, name):
        return "subagent", {"agent": name, "description": "Help", "prompt": "Go"}

    def type_skills(self, names):
        """Each in a terminal of its own, because a refused prompt comes back into the input box."""
        runs = []
        for name in names:
            with Terminal(self, self.options) as terminal:
                terminal.wait_for("Build")
                terminal.send_command(f"@{name}", refusal="skillvouch")
            runs.append(terminal.run())
        return _joined(runs)
