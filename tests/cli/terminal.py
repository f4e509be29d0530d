"""A shell in a real terminal (tmux), to type into and to read."""

import os
import re
import shlex
import signal
import time
from contextlib import suppress
from pathlib import Path


class Terminal:
    def __init__(self, shell):
        shell.need("tmux")
        self.shell = shell
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", 80, "-y", 24, "env", "PS1=$ ",
                  "HISTFILE=",
                  "bash", "--norc", "--noprofile", "--noediting")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Kills what still runs. A hang-up's SIGCONT would cancel the stop that a sanitizer's leak
        check waits for, and leave it spinning for good."""
        session = int(self.tmux("display", "-p", "#{pane_pid}"))
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError):
                if os.getsid(int(process.name)) == session != int(process.name):
                    os.kill(int(process.name), signal.SIGKILL)
        self.tmux("kill-server")

    def tmux(self, *words):
        return self.shell.run("tmux", "-u", "-S", self.shell.folder / "tmux", *words,
                              env={"LC_ALL": "C.UTF-8", "NO_COLOR": ""}).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, line):
        self.press("-l", line)
        self.press("Enter")

    def start(self, *words, before=""):
        """Afterwards, the shell tells the exit status, and whether the terminal is as it was."""
        (self.shell.folder / "job").write_text(
            f"modes=$(stty -g); {before} sh -c 'echo $$ > pid; exec \"$@\"' sh "
            f"{shlex.join(map(str, words))}; status=$?\n"
            '[ "$modes" = "$(stty -g)" ] && echo "status $status, same modes"\n')
        self.enter(". ./job")

    def pid(self):
        return int((self.shell.folder / "pid").read_text())

    def screen(self, *how):
        return self.tmux("capture-pane", "-p", *how)

    def lines(self):
        """Each with single spaces between its words."""
        return [" ".join(line.split()) for line in self.screen().splitlines()]

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not (found := condition("\n".join(self.lines()))):
            assert time.monotonic() < deadline, self.screen()
            time.sleep(0.02)
        return found

    def wait_for(self, pattern):
        return self.wait_until(re.compile(pattern, re.MULTILINE).search)

    def shows(self, *lines):
        """Waits for these whole lines, one after another."""
        self.wait_for("^" + re.escape("\n".join(lines)) + "$")

    def is_given_back(self):
        return self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_flag}") == "010\n"

    def ends_with(self, status):
        self.wait_for(f"status {status}, same modes$")
        assert self.is_given_back() and "Sanitizer" not in self.screen("-S", "-")
