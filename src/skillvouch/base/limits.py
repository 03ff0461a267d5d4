"""Bounds on input written by strangers. Past one, the unit is refused. docs/limits.md lists them."""

_MIB = 1024 * 1024

FILE_BYTES = 32 * _MIB
UNIT_BYTES = 128 * _MIB
UNIT_FILES = 10_000
FOLDER_DEPTH = 64

ARCHIVE_BYTES = 64 * _MIB
ARCHIVE_MEMBERS = 5_000
ARCHIVE_NESTING = 3

FRONTMATTER_CHARS = 256 * 1024
YAML_ALIASES = 100
YAML_DEPTH = 50
YAML_NODES = 20_000

# A file and a unit may take this many steps, and more for each character of their text.
FILE_STEPS = 5_000_000
UNIT_STEPS = 20_000_000
STEPS_PER_CHARACTER = 8
UNIT_STEPS_AT_MOST = 250_000_000
WATCHDOG_SECONDS_PER_STEP = 3e-6

UNIT_TEXT_BYTES = 300 * _MIB
UNIT_MEMORY_BYTES = 750 * _MIB
UNBROKEN_BYTES = 40 * _MIB
UNBROKEN_MARKS = 4_000_000
MARKDOWN_BLOCK_MARKS = 3_000_000
JSON_VALUES = 3_000_000
CODE_TOKENS = 1_200_000
CODE_NESTING_FRAMES = 800

FINDINGS_PER_RULE = 50
CAPABILITIES_PER_NAME = 100

SETTINGS_BYTES = 64 * _MIB
SOURCE_BYTES = 1024 * _MIB
SOURCE_FILES = 200_000

HOOK_SCAN_SECONDS = 15
"""Leaves time to say which unit is slow before the watchdog, which cannot."""
HOOK_WATCHDOG_SECONDS = 20
AGENT_TIMEOUT_SECONDS = 30
"""Longer than the watchdog, because most agents let a call through when their own timeout ends a hook."""
