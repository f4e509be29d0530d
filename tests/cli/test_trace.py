"""tacho trace, against known calls and against strace."""

import csv
import io
import json
import platform
import re
import shutil
import time

import pytest

LINE = re.compile(
    r" *(\d+\.\d{3}) \((>?) *(\d+\.\d{3})? *(?:ms)?\): (.*?)/(\d+) (\w+)\((.*)\) = (.*)")


def summary(shell, *words, **more):
    shell.tacho("trace", "-s", "--format", "json", "-o", "calls.json", *words, **more)
    return json.loads((shell.folder / "calls.json").read_text())


def by_name(document):
    return {row["name"]: row for row in document["syscalls"]}


def counts(document):
    return {row["name"]: (row["calls"], row["errors"]) for row in document["syscalls"]}


def lines(shell, *words):
    shell.tacho("trace", "-o", "calls.txt", *words)
    return [LINE.fullmatch(line) for line in (shell.folder / "calls.txt").read_text().splitlines()]


def strace_counts(shell, *command):
    shell.need("strace")
    if shell.run("strace", "-fc", "-o", "strace.txt", *command, status=None).returncode:
        pytest.skip("ptrace is not allowed here")
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +\d+ +(\d+) +(\d*) *(\w+)$",
                      (shell.folder / "strace.txt").read_text(), re.M)
    return {name: (int(calls), int(errors or 0)) for calls, errors, name in rows if name != "total"}


def test_the_summary_of_find_is_that_of_strace(tracer):
    command = [shutil.which("find"), "/usr/include/linux", "-name", "*.h", "-size", "+9k"]
    ours = summary(tracer, *command)
    assert counts(ours) == strace_counts(tracer, *command)
    assert ours["schema"] == 1 and ours["lost"] == 0 and not ours["notes"]
    for row in ours["syscalls"]:
        assert 0 < row["min_ns"] <= row["median_ns"] <= row["p99_ns"] <= row["max_ns"]
        assert row["min_ns"] * row["calls"] <= row["total_ns"] <= row["max_ns"] * row["calls"]


def test_threads_are_counted_as_strace_does_and_each_by_itself(tracer):
    command = [tracer.workload("trace_calls"), "threads", 100]
    ours = summary(tracer, "--per-thread", *command)
    theirs, mine = strace_counts(tracer, *command), counts(ours)
    for by_chance in "futex", "munmap":  # whether a thread has ended before it is joined
        theirs.pop(by_chance, None), mine.pop(by_chance, None)
    assert mine == theirs and mine["rt_sigreturn"][0] == 1 and "pause" not in mine
    assert by_name(ours)["openat"]["errnos"] == {"ENOENT": 40, "EBADF": 40}
    assert sorted(counts(thread).get("getppid", (0, 0))[0] for thread in ours["threads"]) == [
        0, 0, 100, 200, 300, 400]


def test_times_are_those_of_known_sleeps(tracer):
    row = by_name(summary(tracer, tracer.workload("trace_calls"), "sleeps"))["clock_nanosleep"]
    assert row["calls"] == 10 and row["total_ns"] >= 209e6
    assert 1e6 <= row["min_ns"] <= row["median_ns"] < 200e6 <= row["p99_ns"] == row["max_ns"]


def test_lines_have_arguments_and_results(tracer):
    found = lines(tracer, "--failure", "-e", "open*", tracer.workload("trace_calls"), "threads", 1)
    assert len(found) == 80 and {line[6] for line in found} == {"openat"}
    missing = [line for line in found if line[8] == "-1 ENOENT (No such file or directory)"]
    assert len(missing) == 40 and len({line[5] for line in missing}) == 4
    name = r'(0x\w+|"/no/such \\x22file\\x22(\\x0a|\.)")'  # older kernels do not copy it
    assert re.fullmatch(rf"dfd: AT_FDCWD, filename: {name}, flags: O_WRONLY\|O_CLOEXEC, mode: 0",
                        missing[0][7])


def test_calls_can_be_left_out(tracer):
    chosen = counts(summary(tracer, "-e", "!getppid,m*", tracer.workload("trace_calls"), "loop"))
    assert "execve" in chosen and not {"getppid", "mmap", "mprotect"} & set(chosen)


def test_a_slow_call_comes_with_its_stack(tracer):
    text = tracer.tacho("trace", "--duration", 199.5, "--call-graph", "dwarf", "-e", "*sleep",
                        tracer.workload("trace_calls"), "sleeps").stderr
    assert len(LINE.findall(text)) == 1
    assert re.search(r"nanosleep.*\n.* sleep_ms\+.*\n.* main\+", text)


def test_calls_that_never_return_have_no_result(tracer):
    found = lines(tracer, tracer.workload("trace_calls"), "exec")
    assert [line[8] for line in found if line[6] in ("pause", "ppoll")] in ([], ["?"])
    assert [line[8] for line in found if line[6] == "execve"] == ["0", "0"]
    assert (found[-1][6], found[-1][8]) == ("exit_group", "?")


@pytest.mark.parametrize("mode", ["main", "all"])
def test_no_call_is_timed_across_a_closed_gate(tracer, mode):
    rows = by_name(summary(tracer, "-D", -1, "--prctl", mode, tracer.workload("trace_calls"),
                           "gated"))
    assert rows["getppid"]["calls"] == 21 and set(rows) <= {"getppid", "prctl"}
    assert (rows.get("prctl", {}).get("max_ns") or 0) < 200e6


def test_no_call_of_a_recording_is_timed_across_a_closed_gate(tracer):
    """The gate closes in one sleep, and opens again in the next."""
    tracer.tacho("trace", "record", "-D", "0-700,1400-9000", "perl", "-e", "sleep 1; sleep 1")
    text = tracer.tacho("trace", "-i", "perf.data", "-Se", "*nanosleep").stdout
    assert re.findall(r"sleep\((...).* = (.)", text)[1:] == [("...", "0")]
    assert re.search(r"sleep +1 +>[\d.]+ ms( +unknown){3}", text)


def test_a_call_that_was_under_way_took_at_least_what_was_seen(tracer):
    with tracer.start("cat") as cat:
        cat.stdin.write("one\n"), cat.stdin.flush(), cat.stdout.readline()
        with tracer.start("tacho", "trace", "-Se", "read", "-p", cat.pid) as trace:
            while "tacho-worker" not in tracer.run("ps", "-Lo", "comm", trace.pid).stdout:
                time.sleep(0.02)
            time.sleep(0.3)
            cat.stdin.close()
            text = trace.stderr.read()
    assert re.search(r"\(> *\d+\.\d+ ms\): cat/\d+ read\(\.\.\.\) = 0\n", text)
    assert re.search(r"read +1 +>([\d.]+ m?s)( +unknown){3} +>\1\n", text)
    assert "0 errors, over " in text
    assert "= ?" not in text


@pytest.mark.parametrize("is_saved", [False, True])
def test_so_did_one_that_the_gate_opened_on(tracer, is_saved):
    words = ["-D", "1000", "sleep", "2"]
    if is_saved:
        tracer.tacho("trace", "record", *words)
    rows = by_name(summary(tracer, *["-i", "perf.data"] if is_saved else words))
    assert 0.5e9 < rows["clock_nanosleep"]["untimed_ns"] < 2e9


@pytest.mark.parametrize("is_saved", [False, True])
def test_and_one_that_it_closed_on(tracer, is_saved):
    words = ["-D", "0-1500", "sleep", "2"]
    if is_saved:
        tracer.tacho("trace", "record", *words)
    found, = lines(tracer, "-e", "*nanosleep", *["-i", "perf.data"] if is_saved else words)
    assert found[2] == ">" and 500 < float(found[3]) < 2000


def test_a_second_input_is_refused(reader):
    for command in "trace", "script":
        assert "takes only one" in reader.tacho(command, "-i", "a", "-i", "b", status=2).stderr


def test_a_call_that_hangs_throughout_has_a_line(tracer):
    with tracer.start("cat") as cat:
        cat.stdin.write("one\n"), cat.stdin.flush(), cat.stdout.readline()
        while tracer.run("ps", "-o", "state=", cat.pid).stdout != "S\n":
            time.sleep(0.02)
        [call] = lines(tracer, "-p", cat.pid, "--timeout", 200)
        assert not lines(tracer, "-p", cat.pid, "--timeout", 50, "-e", "write")
    assert call.group(2, 4, 6, 8) == (">", "cat", "read", "?") and float(call[3]) >= 190
    assert call[7].startswith("fd: 0, ")


def test_a_recording_gives_the_same(tracer):
    command = [tracer.workload("trace_calls"), "threads", 100]
    tracer.tacho("trace", "record", "-o", "calls.data", *command)
    rows = csv.DictReader(io.StringIO(
        tracer.tacho("trace", "-i", "calls.data", "-s", "--format", "csv").stdout))
    assert {row["name"]: row["calls"] for row in rows}.items() >= {
        "getppid": "1000", "rt_sigreturn": "1", "execve": "1"}.items()
    tracer.tacho("record", "-e", "syscalls:sys_*_openat", *command)
    text = tracer.tacho("trace", "-i", "perf.data", "--failure").stdout
    assert text.count("openat(dfd: -1, ") == text.count("EBADF") == 40
    tracer.tacho("record", "true")
    assert "tacho trace record" in tracer.tacho("trace", "-i", "perf.data", status=1).stderr


def test_perf_reads_what_trace_record_wrote(tracer):
    tracer.need("perf")
    tracer.tacho("trace", "record", tracer.workload("trace_calls"), "loop", 3)
    text = tracer.run("perf", "script", "-F", "event,trace").stdout
    assert text.count("raw_syscalls:sys_enter: ") == text.count("raw_syscalls:sys_exit: ") > 3


def test_what_is_lost_is_counted(tracer):
    """The program stops tacho, so that nothing empties the rings."""
    program = tracer.workload("trace_calls")
    ours = summary(tracer, "-m", 4, "-e", "getppid", "sh", "-c",
                   f"kill -STOP $PPID; {program} loop 20000; kill -CONT $PPID")
    seen = by_name(ours)["getppid"]["calls"]
    assert seen < 20000 and abs(2 * seen + ours["lost"] - 40000) < 20
    assert "lost" in json.dumps(ours["notes"])


def test_a_32_bit_task_has_its_own_numbers(tracer):
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 machine")
    (tracer.folder / "old.s").write_text(
        ".globl _start\n_start: mov $20, %eax\nint $0x80\nmov $1, %eax\nmov $0, %ebx\nint $0x80\n")
    tracer.run("sh", "-c", "as --32 old.s -o old.o && ld -m elf_i386 old.o -o old")
    if tracer.run("sh", "-c", "./old", status=None).returncode:
        pytest.skip("this kernel has no 32-bit tasks")
    assert [line[6] for line in lines(tracer, "./old")] == ["execve", "getpid", "exit"]
    tracer.tacho("record", "-e", "raw_syscalls:*", "./old")
    assert " getpid(" in tracer.tacho("trace", "-i", "perf.data").stdout
    assert counts(summary(tracer, "-e", "getpid", "env", "./old")) == {"getpid": (1, 0)}


def test_the_status_is_the_programs_and_a_reader_may_leave(tracer):
    tracer.tacho("trace", "-s", "sh", "-c", "exit 7", status=7)
    tracer.tacho("trace", "-o", "none.txt", "./missing", status=127)
    assert not (tracer.folder / "none.txt").exists()
    done = tracer.run("sh", "-c", "tacho trace -o - -e read dd if=/dev/zero of=/dev/null | head -1")
    assert "read(" in done.stdout


def test_a_user_is_told_what_it_takes(user):
    done = user.tacho("trace", "-s", "touch", "ran", status=None)
    if done.returncode == 0:
        pytest.skip("this user may read tracefs")
    assert done.returncode == 125 and "Run as root" in done.stderr
    assert not (user.folder / "ran").exists()


@pytest.mark.parametrize("words, complaint", [
    ("-e opnat true", "Did you mean openat?"), ("--duration soon true", "length of time"),
    ("--format json true", "use -s"), ("-i x true", "takes no command"), ("-s", "nothing to"),
    ("-e sched:sched_switch true", "tacho record -e"), ("-s -g true", "no stacks")])
def test_mistakes_are_named(reader, words, complaint):
    assert complaint in reader.tacho("trace", *words.split(), status=2).stderr
