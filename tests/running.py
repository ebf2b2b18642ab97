"""Running the installed executable."""

import json
import os
import shlex
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

EXECUTABLE = str(Path(sysconfig.get_path("scripts"), "w2vcli"))
ROOT = Path(__file__).resolve().parent.parent


class Outcome(NamedTuple):
    out: str
    err: str

    @property
    def rows(self):
        return [line.split("\t") for line in self.out.split("\n")[:-1]]

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


def command_of(line, *more):
    if os.sep == "\\":  # where a backslash is part of a path, and no escape
        line = line.replace("\\", "\\\\")
    return [EXECUTABLE, *shlex.split(line), *map(str, more)]


def run(line, *more, stdin=b"", code=0, env=None, **options):
    """Every run must end with the code expected, and without a traceback."""
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    environment = os.environ | (env or {})
    done = subprocess.run(
        command_of(line, *more), input=stdin, capture_output=True, env=environment, timeout=200, **options
    )
    outcome = Outcome(done.stdout.decode(errors="replace"), done.stderr.decode())
    assert "Traceback" not in outcome.err and done.returncode == code, outcome.err
    return outcome


def start(line, **options):
    return subprocess.Popen(command_of(line), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def read_until(process, words):
    """Wait for a line of stderr."""
    seen = []
    for line in process.stderr:
        seen.append(line)
        if words in line:
            return
    raise AssertionError(f"no {words!r} in {seen}")


def on_terminal(line, typed=(), env=None):
    """What a command shows on a terminal. `typed` is pairs of a prompt to wait for and the keys to press."""
    import fcntl
    import pty
    import struct
    import termios

    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    process = subprocess.Popen(
        command_of(line), stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "dumb"} | (env or {})
    )
    os.close(theirs)
    shown = b""
    answered = 0
    typed = list(typed)
    try:
        while piece := os.read(ours, 4096):
            shown += piece
            if typed and typed[0][0].encode() in shown[answered:]:
                os.write(ours, typed.pop(0)[1].encode())
                answered = len(shown)
    except OSError:  # how Linux says that the other side has closed
        pass
    os.close(ours)
    assert process.wait() == 0, shown
    return shown.decode()
