"""What an agent's settings file says, as plain facts. Nothing here judges them or touches the disk.

syntax.py parses the file, facts.py applies the keys in `patterns/settings/`, and commands.py reads the
command lines for the scripts that they name and the packages that they fetch.
"""

from skillvouch.units.settings.facts import named_scripts, read_settings
from skillvouch.units.settings.model import Fact, Settings

__all__ = ["Fact", "Settings", "named_scripts", "read_settings"]
