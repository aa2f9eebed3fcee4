"""Running the explorer in a terminal: in tmux to see its screen, or on a bare pty to be quick."""

import contextlib
import fcntl
import os
import re
import shlex
import struct
import subprocess
import termios
import threading
from pathlib import Path

from commands import run
from needs import require
from paths import ARCPROF
from waiting import LONGEST_WAIT, wait_until

AS_FOUND = ["0", "1", "0"]  # Tmux.flags() at a shell's prompt


class Tmux:
    """A shell with job control in a tmux server of its own."""

    def __init__(self, folder):
        require("tmux")
        self.folder = folder
        unwanted = "TMUX", "VISUAL", "EDITOR", "NO_COLOR", "LC_ALL", "LC_CTYPE", "LINES"
        self.env = {name: value for name, value in os.environ.items() if name not in unwanted}
        self.env |= {"LANG": "C.UTF-8", "PS1": "ready> ", "HISTFILE": "/dev/null"}
        self("new-session", "-d", "-x", 80, "-y", 24, "bash", "--norc", "--noprofile")
        self("set", "-g", "status", "off", ";", "set", "-s", "escape-time", 0)
        self.resize(80, 24)
        self.see("ready>")

    def __call__(self, *words):
        command = "tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket"
        return run(*command, *words, cwd=self.folder, env=self.env).stdout

    def resize(self, width, height):
        self("resize-window", "-x", width, "-y", height)

    def type(self, text):
        self("send-keys", "-l", "--", text)

    def press(self, *keys):
        self("send-keys", "--", *keys)

    def explore(self, *arguments, before=""):
        """The shell says the status afterwards. `before` sets variables."""
        command = shlex.join(map(str, [ARCPROF, "explore", *arguments]))
        self.type(f"clear; {before} {command}; echo status=$?\n")

    def screen(self, *options):
        return self("capture-pane", "-p", *options)

    def see(self, *patterns):
        """Waits for a screen that has all of the regular expressions, and returns it."""

        def has_all():
            screen = self.screen()
            return all(re.search(it, screen, re.MULTILINE) for it in patterns) and screen

        return wait_until(has_all, explain=lambda: f"{patterns} did not show in:\n{self.screen()}")

    def variable(self, name):
        return self("display-message", "-p", f"#{{{name}}}").strip()

    def flags(self):
        """Whether the alternate screen, the cursor and the application keypad are on."""
        return [self.variable(it) for it in ("alternate_on", "cursor_flag", "keypad_cursor_flag")]

    def explorer_pid(self):
        """The last of the shell's line of descendants."""
        pid = self.variable("pane_pid")
        while child := Path(f"/proc/{pid}/task/{pid}/children").read_text().strip():
            pid = child
        return int(pid)


def printed_screens(folder, keys, *arguments, width=200, height=24):
    """Types the keys and quits. Returns the texts that the key P wrote, in their order."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))
    process = subprocess.Popen(
        [ARCPROF, "explore", *arguments],
        stdin=theirs,
        stdout=theirs,
        stderr=subprocess.PIPE,
        cwd=folder,
        env=os.environ | {"TERM": "xterm", "LC_ALL": "C"},
    )
    os.close(theirs)

    def drain():
        with contextlib.suppress(OSError):  # it has ended
            while os.read(ours, 1 << 16):
                pass

    def takes_keys():
        return process.poll() is not None or not termios.tcgetattr(ours)[3] & termios.ICANON

    reader = threading.Thread(target=drain, daemon=True)
    reader.start()
    try:
        wait_until(takes_keys)
        with open(ours, "wb", closefd=False) as keyboard:
            keyboard.write(keys.encode() + b"Q")
        said = process.communicate(timeout=LONGEST_WAIT)[1]
    finally:
        process.kill()
        reader.join()
        os.close(ours)
    assert process.returncode == 0, said.decode()
    paths = sorted(folder.glob("explore.*.txt"), key=lambda path: int(path.suffixes[0][1:]))
    texts = [path.read_text() for path in paths]
    for path in paths:
        path.unlink()
    return texts
