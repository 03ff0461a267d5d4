"""A marketplace in a local git repository, from which the real Claude Code installs and updates a plugin."""

import subprocess

URL = "https://git.invalid/market.git"


class Marketplace:
    """It offers `plug@mk`. With `local`, it is added as a folder, and so is served in place."""

    def __init__(self, world, *, local=False):
        self.world, self.local = world, local
        self.folder = world.folder / "market"
        self.plugin = self.folder / "plug"
        """Write the plugin's files here, then call `install` or `update`."""
        listing = {"name": "mk", "owner": {"name": "x"}, "plugins": [{"name": "plug", "source": "./plug"}]}
        world.write(self.folder / ".claude-plugin/marketplace.json", listing)
        self._git("init", "-q")
        with (world.home / ".gitconfig").open("a") as config:
            config.write(f'[url "{self.folder.as_uri()}"]\ninsteadOf = {URL}\n')

    def install(self, version="1.0.0"):
        self._publish(version)
        self._plugin("marketplace", "add", str(self.folder) if self.local else URL)
        self._plugin("install", "plug@mk")
        return self._cached(version)

    def update(self, version):
        self._publish(version)
        self._plugin("marketplace", "update", "mk")
        self._plugin("update", "plug@mk")
        return self._cached(version)

    def _cached(self, version):
        return self.world.home / ".claude/plugins/cache/mk/plug" / version

    def _publish(self, version):
        self.world.write(self.plugin / ".claude-plugin/plugin.json", {"name": "plug", "version": version})
        self._git("add", "-A")
        self._git("-c", "user.name=x", "-c", "user.email=x@example.invalid", "commit", "-qm", version)

    def _git(self, *arguments):
        subprocess.run(["git", *arguments], cwd=self.folder, check=True)

    def _plugin(self, *arguments):
        done = self.world.agent.call("plugin", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
