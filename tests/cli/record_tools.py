"""Running tacho record, and reading what it wrote with tacho and with perf."""

import json
import re
import resource
import time
from collections import Counter


def record(shell, *words, **more):
    """Samples the clock, so that counts are the same with and without a PMU. Gives the messages."""
    return shell.tacho("record", "-e", "cpu-clock", *words, **more).stderr


def start_record(shell, *words, **more):
    return shell.start("tacho", "record", "-e", "cpu-clock", *words, **more)


def work(shell, *words):
    return [shell.workload("record_work"), *words]


def limited(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def number(pattern, text):
    found = re.search(pattern, text)
    return float(found[1].replace(",", "")) if found else 0


def written(messages):
    return number(r"wrote ([\d,]+) sample", messages)


def stats(shell, *words):
    return json.loads(shell.tacho("report", "--stats", "--format", "json", *words).stdout)


def stacks(shell, *words):
    """Samples by stack: a tuple of the command and the frames, outermost first."""
    lines = shell.tacho("report", "--format", "folded", *words).stdout.splitlines()
    return Counter({tuple(stack.split(";")): int(count)
                    for stack, count in (line.rsplit(" ", 1) for line in lines)
                    if not stack.startswith("[unsampled];")})


def under(counts, *frames):
    """The samples whose stacks have these frames, one after another."""
    return sum(count for stack, count in counts.items()
               if f";{';'.join(frames)};" in f";{';'.join(stack)};")


def perf(shell, *words, **more):
    shell.need("perf")
    return shell.run("perf", *words, **more).stdout


def perf_stacks(shell, *words, **more):
    """As perf sees them, without the command."""
    text = perf(shell, "script", "--no-inline", "--max-stack", "5000", "-F", "ip,sym", *words,
                **more)
    return Counter(tuple(line.split(None, 1)[1] for line in reversed(block.strip().splitlines()))
                   for block in text.split("\n\n") if block.strip())


def wait_for_samples(shell, path="perf.data", least=1):
    """Until a recording that is still being made has some."""
    deadline = time.monotonic() + 60
    while True:
        done = shell.tacho("report", "--stats", "--format", "json", "-i", path, status=None)
        if done.returncode == 0 and json.loads(done.stdout)["samples"] >= least:
            return
        assert time.monotonic() < deadline, done.stderr
        time.sleep(0.05)


def cue(process):
    """Sets off a workload that has said that it is ready, and waits for its end."""
    return process.communicate("\n", timeout=120)[1]
