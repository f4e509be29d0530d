"""Runs clang-tidy on the files given, except those that have passed it just as they are.

Its analyser takes about two seconds a file. So each pass is remembered, by a hash of all that the
result depends on: the file, its headers, its flags, the checks and clang-tidy's version.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tacho" / "tidy"
TIDY = ["clang-tidy", "-p", "build", "--quiet", "--extra-arg=-Wno-unknown-warning-option",
        "--extra-arg=-fno-caret-diagnostics"]


def pass_of(entries, setting):
    """Where a pass is remembered; None for a file that is not built, or does not preprocess."""
    digest = hashlib.sha256(setting)
    for entry in entries:
        words = shlex.split(entry["command"])
        del words[words.index("-o"):words.index("-o") + 2]
        rule = subprocess.run([*words, "-M"], cwd=entry["directory"], capture_output=True,
                              text=True)
        if rule.returncode:
            return None
        digest.update(" ".join(words).replace(str(SOURCE), "").encode())
        for path in shlex.split(rule.stdout.replace("\\\n", ""))[1:]:
            digest.update(Path(entry["directory"], path).read_bytes())
    return PASSES / digest.hexdigest() if entries else None


def check(path, commands, setting):
    entries = [entry for entry in commands if Path(entry["file"]).resolve() == Path(path).resolve()]
    remembered = pass_of(entries, setting)
    if remembered and remembered.exists():
        return True
    # One file a process: given several, clang-tidy 14 misreads va_start in all but the first.
    passed = subprocess.run([*TIDY, path]).returncode == 0
    if passed and remembered and remembered == pass_of(entries, setting):
        remembered.touch()
    return passed


def main(paths):
    commands = json.loads((SOURCE / "build" / "compile_commands.json").read_text())
    version = subprocess.check_output(["clang-tidy", "--version"]).split(b"Host CPU")[0]
    setting = version + (SOURCE / ".clang-tidy").read_bytes() + " ".join(TIDY).encode()
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda path: check(path, commands, setting), paths)))


sys.exit(not main(sys.argv[1:]))
