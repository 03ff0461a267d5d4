import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest

from skillvouch.base.audit import log, record
from skillvouch.base.audit.verify import read_log
from skillvouch.base.errors import SkillvouchError

posix_only = pytest.mark.skipif(os.name == "nt", reason="POSIX files and modes")


@pytest.fixture
def path():
    for number in range(4):
        assert record("test", "refused", number=number, unit="line\nbreak \udcff")
    return Path(log.log_path())


def kinds():
    return {fault.kind for fault in read_log().faults}


def test_no_log_and_an_untouched_log_are_whole():
    assert read_log() == ((), (), False)
    assert record("test", "warned", seq=9, mac="x", note='","mac":"')
    assert [(entry["seq"], entry["decision"]) for entry in read_log().entries] == [(1, "warned")]
    assert not kinds()


TAMPERING = {
    "edit": (lambda lines: [lines[0].replace(b"refused", b"allowed"), *lines[1:]], "edited"),
    "edit last": (lambda lines: [*lines[:3], lines[3].replace(b"refused", b"allowed")], "edited"),
    "insert": (lambda lines: [*lines, b'{"seq":5}\n'], "edited"),
    "remove first": (lambda lines: lines[1:], "removed"),
    "remove middle": (lambda lines: lines[:1] + lines[2:], "removed"),
    "swap": (lambda lines: [lines[0], lines[2], lines[1], lines[3]], "reordered"),
    "repeat": (lambda lines: [*lines, lines[3]], "reordered"),
    "cut": (lambda lines: lines[:3], "cut-off"),
    "cut mid-line": (lambda lines: [*lines[:3], lines[3][:40]], "cut-off"),
    "empty": (lambda lines: [], "cut-off"),
}


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_is_found_and_later_entries_do_not_hide_it(path, name):
    change, kind = TAMPERING[name]
    path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))
    assert kind in kinds()
    assert record("test", "refused")
    assert kinds()


def test_every_byte_is_covered():
    record("test", "refused")
    path = Path(log.log_path())
    data = path.read_bytes()
    for index in range(len(data)):
        path.write_bytes(data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :])
        assert kinds(), index


@pytest.mark.parametrize("place", [log.log_path, log.head_path, log.key_path])
def test_a_deleted_file_is_found(path, place):
    os.unlink(place())
    assert kinds()
    assert record("test", "refused")
    assert kinds()


def test_an_entry_cannot_stand_in_for_the_head(path):
    first = path.read_bytes().splitlines(keepends=True)[0]
    path.write_bytes(first)
    Path(log.head_path()).write_bytes(first)
    assert kinds() == {"cut-off"}


@pytest.mark.parametrize("lost_bytes", [0, 1, 30])
def test_a_crash_mid_write_loses_no_earlier_entry(path, lost_bytes):
    with patch.object(log, "_write_head", side_effect=OSError):
        assert not record("test", "refused", number=4)
    os.truncate(path, path.stat().st_size - lost_bytes)
    assert (kinds(), read_log().interrupted) == (set(), lost_bytes > 1)
    assert record("test", "refused", number=5)
    expected = [0, 1, 2, 3, 5] if lost_bytes > 1 else [0, 1, 2, 3, 4, 5]
    assert ([entry["number"] for entry in read_log().entries], kinds()) == (expected, set())


def test_processes_and_threads_append_at_once():
    code = "from skillvouch.base.audit import record\nfor _ in range(15): assert record('test', 'refused')"
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda _: record("test", "refused", long="x" * 20_000), range(15)))
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert (len(read_log().entries), kinds()) == (60, set())


@posix_only
def test_only_the_user_can_read_the_key(path):
    assert os.stat(log.key_path()).st_mode & 0o777 == 0o600
    os.chmod(log.key_path(), 0o644)
    assert kinds() == {"key"}


@posix_only
def test_a_pipe_in_place_of_the_log_hangs_nothing(path):
    path.unlink()
    os.mkfifo(path)
    assert not record("test", "refused")
    with pytest.raises(SkillvouchError, match="cannot be read"):
        read_log()


def test_a_log_removed_together_with_its_key_is_missed(path):
    path.unlink()
    os.unlink(log.key_path())
    assert kinds() == {"key"}
    assert record("test", "refused")
    assert kinds() == {"cut-off"}
