"""Sums up the logs of a CI run, and fails on a skipped test that the machine does not explain.

usage: outcomes.py FAILED_STAGES LOG...

A log is CTest's LastTest.log, or the output of scripts/test-pmu or scripts/fuzz. A missing package
or a missing folder of reference data explains nothing: CI provides both.
"""

import os
import platform
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

PMUS = [pmu.name for pmu in Path("/sys/bus/event_source/devices").glob("*")]
HAS_PMU = any(pmu.startswith(("cpu", "arm")) for pmu in PMUS)
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_ROOT = os.getuid() == 0
IS_X86 = platform.machine() == "x86_64"

# Each reason that a machine can give, and whether this one does. True is for those that the test
# has found out by trying.
REASONS = {
    "no hardware counters|no PMU|exposes no PMU": not HAS_PMU,
    "this machine has hardware counters": HAS_PMU,
    "does not let user mode read its counters|this driver cannot sample": HAS_PMU,
    "within a pid namespace": Path("/proc/self/ns/pid").stat().st_ino != 0xEFFFFFFC,
    "this machine has no msr PMU": "msr" not in PMUS,
    "needs root|only root can|needs two users|this user may not attach": not IS_ROOT,
    "tracefs cannot be read|cannot record tracepoints|offers no tracepoints":
        not IS_ROOT or not Path("/sys/kernel/tracing/events").exists(),
    "perf_event_paranoid is not 2": PARANOID != 2,
    "this user may (count|sample) the kernel|lets anyone measure": PARANOID < 2,
    "older perfs cannot record call stacks without privilege": PARANOID >= 2,
    "needs two CPUs": len(os.sched_getaffinity(0)) < 2,
    "four (registers|breakpoints)|no Intel tables here|needs? (an )?x86-64": not IS_X86,
    "not arm64|only arm64": IS_X86,
    "no C library of this architecture": not IS_X86,
    "runs only in ./dev test-pmu|it is for other models": True,
    "call internals of QEMU 7.2|has no -X perf|is not CPython 3": True,
    "ptrace_scope keeps users out|is out of this user's reach": True,
    "PAPI's own library counts nothing here": True,
    "no later CPython": not shutil.which("micromamba"),
    "namespace|ptrace is not allowed|randomisation cannot be turned off": True,
    "no writable cgroup hierarchy|hard limit on descriptors|this user may read tracefs": True,
    "setuid has no effect|the temporary folder (is mounted|has no)|this kernel has no": True,
}
SANITIZED = "sanitize|this build has no ThreadSanitizer"
PROVIDED = "TACHO_TEST_DATA|(not|is) installed"


def is_explained(stage, reason):
    if re.search(PROVIDED, reason):
        return False
    if stage == "test-pmu":  # each emulated machine has only some of the features
        return True
    if stage == "test-sanitized" and re.search(SANITIZED, reason):
        return True
    return any(holds and re.search(pattern, reason) for pattern, holds in REASONS.items())


def read(text):
    """How many tests had each outcome, and how many were skipped for each reason."""
    outcomes, reasons = Counter(), Counter()
    closing_lines = r"^(?:[\w@.-]+: )?(\d+ (?:passed|failed|skipped|errors?)\b.*)"
    for line in re.findall(closing_lines, text, re.M):  # pytest, test-pmu and fuzz
        for count, outcome in re.findall(r"(\d+) (passed|failed|skipped|error)", line):
            outcomes["failed" if outcome == "error" else outcome] += int(count)
    for count, reason in re.findall(r"^SKIPPED \[(\d+)\] \S+ (.*)", text, re.M):
        reasons[reason] += int(count)
    for count, reason in re.findall(r"^ {3,6}(\d+) (.*)", text * ("Start testing" not in text),
                                    re.M):  # test-pmu, by way of uniq -c
        reasons[reason] += int(count)
    reasons.update(re.findall(r"^(?:test-pmu: skipped|skipped:) (.*)", text, re.M))

    cmocka = re.findall(r"^\[ +(OK|FAILED|SKIPPED) +\] (\w+)$", text, re.M)
    outcomes["passed"] += sum(outcome == "OK" for outcome, _ in cmocka)
    for mark, outcome in ("FAILED", "failed"), ("SKIPPED", "skipped"):  # each is listed twice
        outcomes[outcome] += sum(each == mark for each, _ in cmocka) // 2
    reasons["no reason was given"] += outcomes["skipped"] - sum(reasons.values())
    return outcomes, +reasons


def main(failed_stages, logs):
    total = Counter()
    for log in map(Path, logs):
        outcomes, reasons = read(log.read_text(errors="replace"))
        total += outcomes
        for reason, count in reasons.most_common():
            explained = is_explained(log.stem, reason)
            print(f"{'skipped' if explained else 'UNEXPLAINED SKIP'}: {count} in {log.stem}: "
                  f"{reason}")
            if not explained:
                total.update(failed=count, skipped=-min(count, total["skipped"]))
    failed = max(total["failed"], failed_stages, not total["passed"])
    print(f"{total['passed']} passed, {failed:d} failed, {total['skipped']} skipped")
    return failed == 0


sys.exit(not main(int(sys.argv[1]), sys.argv[2:]))
