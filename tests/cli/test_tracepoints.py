"""Tracepoints as data, and functions and USDT probes as tracepoints."""

import json
import os
import platform
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

WRITES = ["sh", "-c", "dd if=/dev/zero of=/dev/null bs=100 count=7 status=none;"
          "dd if=/dev/zero of=/dev/null bs=5000 count=3 status=none"]
WRITE = "syscalls:sys_enter_write"


@pytest.fixture
def prober(tracer):
    if not Path("/sys/bus/event_source/devices/uprobe").exists():
        pytest.skip("this kernel has no uprobes")
    return tracer


def stat(shell, *words):
    shell.tacho("stat", "--format", "json", "-o", "stat.json", *words)
    return json.loads((shell.folder / "stat.json").read_text())


def counts(shell, *words):
    return [event["value"] for event in stat(shell, *words)["events"]]


def rows(shell, *words):
    return json.loads(shell.tacho("report", "--format", "json", *words).stdout)["rows"]


def definitions(shell):
    shell.need("unshare")
    done = shell.run("unshare", "-m", "sh", "-c", 'mountpoint -q "$0" || mount -t tracefs none "$0"'
                     '; cat "$0"/uprobe_events', "/sys/kernel/tracing", status=None)
    if done.returncode:
        pytest.skip("cannot make a mount namespace")
    return set(re.findall(r"tacho_\w+", done.stdout))


def test_each_filter_goes_with_the_events_before_it(tracer):
    assert counts(tracer, "-e", WRITE, "--filter", "count > 100", "-e", WRITE, "-e", WRITE,
                  "--filter", "comm == dd", "--filter", "!(count == 5000 || fd != 1)",
                  *WRITES) == [3, 10, 7]
    tracer.tacho("record", "-e", WRITE, "--filter", "count & 0x1000", *WRITES)
    assert {row["count"]: row["self_samples"] for row in rows(tracer, "-s", "count")} == {5000: 3}


def test_a_filter_holds_in_regions(tracer):
    """Each of five threads maps 2, 3 and 4 pages in its calls of inner, four times over."""
    result = stat(tracer, "-e", "syscalls:sys_enter_munmap", "--filter",
                  f"len == {3 * os.sysconf('SC_PAGESIZE')}", tracer.workload("regions"), "threads")
    inner = next(region for region in result["regions"] if region["name"] == "inner")
    assert (inner["calls"], inner["events"][0]["value"]) == (60, 20)


@pytest.mark.parametrize("command", ["stat", "record"])
@pytest.mark.parametrize("text, place, complaint", [
    ("fd == 1 && cont > 5", 11, "Did you mean count?"), ("fd = 1", 3, "expected =="),
    ("(fd == 1", 0, "never closed"), ("fd == one", 6, "expected a number"),
    ("comm > 3", 5, "is a text"), ("fd == 1 count == 2", 8, "expected &&")])
def test_a_bad_filter_gets_a_caret(tracer, command, text, place, complaint):
    said = tracer.tacho(command, "-e", WRITE, "--filter", text, "touch", "ran", status=2).stderr
    assert f"    {text}\n    {' ' * place}^\n" in said and complaint in said
    assert not (tracer.folder / "ran").exists()


def test_a_filter_needs_a_tracepoint(reader):
    assert "after the -e" in reader.tacho("stat", "--filter", "a == 1", "true", status=2).stderr
    assert "has none" in reader.tacho("stat", "-ecs", "--filter", "a==1", "true", status=2).stderr


def test_a_report_goes_by_fields(tracer):
    tracer.tacho("record", "-e", f"{WRITE},sched:sched_process_exec", *WRITES)
    weighed = rows(tracer, "-e", WRITE, "--sort", "fd,count", "--weight", "count")
    assert [(row["fd"], row["count"], row["self_period"]) for row in weighed] == [
        (1, 5000, 15000), (1, 100, 700)]
    programs = rows(tracer, "--sort", "exec.filename", "--filter", "filename ~ '*/dd'")
    assert [(row["exec.filename"], row["self_samples"]) for row in programs] == [
        (shutil.which("dd"), 2)]
    assert tracer.tacho("script", "-G", "--filter", "count <= 100").stdout.count("\n") == 7
    for words in ["--sort", "cont"], ["--weight", "cont"], ["--filter", "cont > 1"]:
        assert "Did you mean count?" in tracer.tacho("report", *words, status=2).stderr
    assert "not a number" in tracer.tacho("report", "--weight", "filename", status=2).stderr


def test_a_recording_without_tracepoints_has_no_fields(sh):
    sh.tacho("record", "true")
    assert "Did you mean symbol?" in sh.tacho("report", "--sort", "symbl", status=2).stderr
    assert "none was recorded" in sh.tacho("report", "--weight", "size", status=2).stderr


def test_a_stack_starts_outside_the_tracer(tracer):
    tracer.tacho("record", "-e", "sched:sched_switch,raw_syscalls:sys_enter", "sleep", "0.05")
    names = {row["symbol"] for row in rows(tracer)}
    assert "__schedule" in names and not any(re.match("perf_trace_|__traceiter", n) for n in names)


def test_a_pattern_lists_what_fired(tracer):
    words = ["stat", "-e", "sched:sched_process_[efw]*t,syscalls:sys_enter_l[gs]etxattr", *WRITES]
    table = tracer.tacho(*words).stderr
    assert re.search(r"\d  sched:sched_process_\w+t\n +0  2 tracepoints that did not fire\n", table)
    assert "0  syscalls:sys_enter_lsetxattr" in tracer.tacho("stat", "-v", *words[1:]).stderr


def test_callers_of_malloc_are_ranked_by_bytes(prober):
    done = prober.tacho("record", "-e", "call:malloc", prober.workload("trace_probed"))
    assert done.stdout == "done\n"
    ranked = [(row["symbol"], row["self_period"], row["self_samples"])
              for row in rows(prober, "--weight", "arg1", "--no-inline")]
    assert ranked[:3] == [("few_large", 1000000, 10), ("some_medium", 300000, 100),
                          ("many_small", 24000, 1000)]
    tree = prober.tacho("report", "--weight", "arg1", "--callers", "malloc").stdout
    assert re.search(r"1,000,000 .* few_large", tree)


def test_a_function_has_several_spellings(prober):
    program = prober.folder / "my dir" / "probed"
    program.parent.mkdir()
    shutil.copy(prober.workload("trace_probed"), program)
    assert counts(prober, "-e", "call:libc.so.6:malloc,call:libc:malloc:u", "--filter",
                  "arg1 == 3000", "-e", "call:./my dir/probed:sell/name=sell/,call:many_small",
                  "env", program) == [100, 100, 1, 1]


def test_a_usdt_probe_has_its_arguments_and_its_semaphore(prober):
    prober.tacho("record", "-e", "sdt:shop:sale", prober.workload("trace_probed"), 3)
    assert {(row["arg1"], row["arg2"]) for row in rows(prober, "--sort", "arg1,arg2")} == {
        *((-i, 100) for i in range(5)), (3, 7000)}


def test_awkward_first_instructions_do_no_harm(prober):
    if platform.machine() != "x86_64" or " avx " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this kernel has no x86 with AVX under it")
    program = prober.workload("trace_probed")
    assert counts(prober, "-e", "call:through_vector", "--filter", "arg1 == 42", program) == [1]
    assert "loop" in prober.tacho("stat", "-e", "call:spin_from_start", program, status=2).stderr


@pytest.mark.parametrize("event, complaint", [
    ("call:maloc", "Did you mean malloc?"), ("sdt:shop:sael", "Did you mean sdt:shop:sale?"),
    ("call:libnone.so:f", "give its path"), ("sdt:shop", "PROVIDER:NAME"), ("call:", "FUNCTION")])
def test_a_probe_that_is_not_there_is_named(prober, event, complaint):
    done = prober.tacho("stat", "-e", event, prober.workload("trace_probed"), status=2)
    assert complaint in done.stderr and not done.stdout


def attach(prober, program):
    """Gives tacho, once it counts, and the names that it has defined."""
    before = definitions(prober)
    os.mkfifo(prober.folder / "control"), os.mkfifo(prober.folder / "ack")
    tacho = prober.start("tacho", "stat", "-x,", "-e", "call:malloc,sdt:shop:sale", "--control",
                         "fifo:control,ack", "-p", program.pid, start_new_session=True)
    (prober.folder / "control").write_text("ping\n")
    with open(prober.folder / "ack") as ack:
        ack.readline()
    return tacho, definitions(prober) - before


def wait_until_gone(prober, names):
    deadline = time.monotonic() + 30
    while names & definitions(prober):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.alone
@pytest.mark.parametrize("killed", [False, True])
def test_nothing_is_left_and_the_program_goes_on(prober, killed):
    with prober.start(prober.workload("trace_probed"), 1, "wait") as program:
        program.stdout.readline()
        tacho, names = attach(prober, program)
        assert len(names) == 1
        if killed:
            os.killpg(tacho.pid, signal.SIGKILL)
            wait_until_gone(prober, names)
        assert program.communicate("\n")[0] == "done\n" and program.returncode == 0
    said = tacho.communicate()[1]
    assert not names & definitions(prober)
    assert killed or re.findall(r"^(\d+),", said, re.M) == ["1110", "6"]


@pytest.mark.alone
def test_the_next_run_removes_what_outlived_even_the_sweeper(prober):
    left = "tacho_0123456789abcdef"
    line = f"p:{left}/probe_0 {prober.workload('trace_probed')}:0x1000"
    definitions(prober)
    prober.run("unshare", "-m", "sh", "-c", 'mountpoint -q "$0" || mount -t tracefs none "$0"'
               '; echo "$1" >> "$0"/uprobe_events', "/sys/kernel/tracing", line)
    assert left in definitions(prober)
    prober.tacho("stat", "-e", "call:malloc", "true")
    assert left not in definitions(prober)


def test_a_user_gets_the_other_events_and_the_cause(user):
    result = stat(user, "-e", "call:malloc,page-faults", "true")
    assert [event["status"] for event in result["events"]] == ["denied", "counted"]
    assert "Run as root" in json.dumps(result["notes"])
    assert "uprobes" in user.tacho("record", "-e", "call:malloc", "true", status=125).stderr


@pytest.mark.parametrize("command", ["stat", "record"])
def test_a_command_that_cannot_run_has_its_usual_status(prober, command):
    (prober.folder / "text").write_text("")
    for name, status in ("./missing", 127), ("missing", 127), ("./text", 126):
        done = prober.tacho(command, "-e", "call:f", name, "true", status=status)
        assert f"cannot run {name}" in done.stderr
    assert "no process" in prober.tacho(command, "-e", "call:f", "-p", 2**22, status=125).stderr


def test_script_keeps_the_sign_of_a_short_argument(prober):
    prober.need("cc")
    (prober.folder / "short.c").write_text("""#include <sys/sdt.h>
        int main(int n, char **words) { DTRACE_PROBE2(my, low, (short)-n, (signed char)-n); }""")
    prober.run("cc", "short.c", "-o", "short")
    prober.tacho("record", "-e", "sdt:my:low", "./short", "two")
    assert "arg1=-2 arg2=-2" in prober.tacho("script").stdout


def test_a_script_is_probed_in_its_interpreter(prober):
    (prober.folder / "job").write_text("#!/bin/sh\ncd .; cd .; cd .\n")
    (prober.folder / "job").chmod(0o755)
    assert counts(prober, "-e", "call:chdir", "./job") == [3]


def test_an_ifunc_is_probed_in_the_version_that_runs(prober):
    command = [sys.executable, "-Sc", """if True:
        import ctypes
        libc, room = ctypes.CDLL("libc.so.6"), ctypes.create_string_buffer(9999)
        for _ in range(7):
            libc.memset(room, 65, 4321)
        for _ in range(5):
            libc.memcpy(room, bytes(9999), 4322)"""]
    events = ["-e", "call:libc:memset", "--filter", "arg3 == 4321",
              "-e", "call:libc:memcpy", "--filter", "arg3 == 4322"]
    assert counts(prober, *events, *command) == [7, 5]
    if platform.machine() == "x86_64":
        assert "memmove" in prober.tacho("stat", "-e", "call:memcpy", "true").stderr
        assert "vDSO" in prober.tacho("stat", "-e", "call:time", "true", status=2).stderr
    tuned = prober.tacho("stat", "-e", "call:memset", "env", "GLIBC_TUNABLES=x", "true", status=2)
    assert "GLIBC_TUNABLES" in tuned.stderr


@pytest.mark.parametrize("words", [["report", "--sort", "typo"], ["script", "--weight", "typo"]])
def test_a_mistaken_field_is_refused_before_the_recording_ends(sh, words):
    with sh.start("tacho", "record", "-o", "-", "--timeout", 60000, "cksum", "/dev/zero") as tacho:
        sh.tacho(*words, "-i", "-", stdin=tacho.stdout, status=2)
        assert tacho.poll() is None
        tacho.stdout.close()
