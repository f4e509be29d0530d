"""When measuring is on: prctl, --delay and --control."""

import json
import os
import re
import shlex
import signal
import sys
import time

import pytest
from stat_tools import Control, event, faults, notes, order, saved, start_stat, stat, wait_until

FAULTS = ["-e", "page-faults"]


@pytest.mark.parametrize("place", ["main", "thread", "child"])
@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; true', "sh"]], ids=["", "sh"])
def test_prctl_from_anywhere_gives_exactly_the_enabled_part(anyone, place, wrapper):
    result = stat(anyone, "-D", "-1", *FAULTS, *wrapper, anyone.workload("gate_pages"), place, 777)
    assert abs(faults(result) - 777) <= 2
    assert "prctl" in notes(result)


def test_the_main_thread_needs_no_filter(anyone):
    result = stat(anyone, "-D", "-1", "--prctl=main", "-e", "task-clock,page-faults",
                  anyone.workload("gate_pages"), "main", 777)
    assert abs(faults(result) - 777) <= 2
    assert event(result, "task-clock")["value"] > 0
    assert "prctl" in notes(result)
    filters = anyone.run("grep", "Seccomp", "/proc/self/status").stdout
    status = anyone.tacho("stat", "-D-1", "--prctl=main", "grep", "Seccomp", "/proc/self/status")
    assert status.stdout == filters


def test_disable_works_by_default(anyone):
    result = stat(anyone, *FAULTS, anyone.workload("gate_pages"), "main", 500)
    assert 1500 <= faults(result) < 1700
    assert "prctl" in notes(result)


def test_a_short_opening_by_prctl_is_noticed(sh):
    script = ("import ctypes; prctl = ctypes.CDLL(None).prctl; prctl(32); prctl(31);"
              "print(flush=True); input(); sum(range(3000000))")
    tacho = start_stat(sh, "-D", "-1", "--prctl=main", *Control.option, *FAULTS,
                       sys.executable, "-c", script)
    control = Control(sh)
    tacho.stdout.readline()
    control.say("enable\n")
    tacho.communicate("\n")
    assert "Measured part of the run, gated by --control and the program's" in notes(saved(sh))


@pytest.mark.parametrize("mode", ["main", "all"])
def test_rows_by_thread_follow_the_gate(sh, mode):
    result = stat(sh, "--per-thread", "-D", "-1", f"--prctl={mode}", *FAULTS,
                  sh.workload("gate_pages"), "main", 500)
    assert [abs(faults(part) - 500) <= 2 for part in result["parts"]] == [True]


@pytest.mark.parametrize("wrapper", [[], ["timeout", "60"], ["sh", "-c", '"$@"; true', "sh"]],
                         ids=["", "timeout", "sh"])
@pytest.mark.parametrize("place", ["main", "thread", "child"])
def test_prctl_from_anywhere_needs_no_option(anyone, place, wrapper):
    result = stat(anyone, *FAULTS, *wrapper, anyone.workload("gate_pages"), place, 500)
    assert 1500 <= faults(result) < 2000


def test_a_region_follows_the_calls_of_another_thread(anyone):
    result = stat(anyone, *FAULTS, anyone.workload("gate_regions"))
    assert 300 <= faults(result["regions"][0]) < 320
    assert "region edge" not in notes(result)


CALLS = {
    "prctl(32)": True, "prctl(argc > 5 ? 32 : 31 + argc)": True, "set(31 + argc)": True,
    "syscall(SYS_prctl, 32)": True, "prctl(PR_SET_NAME, argv[0]); free(malloc(32))": False,
    "syscall(SYS_prctl, PR_SET_DUMPABLE, 1)": False,
    "access(argv[0], SYS_prctl); srand(32)": False}


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fno-plt", "-O2 -static -s"])
def test_only_code_that_can_switch_gets_the_filter(sh, flags):
    sh.need("cc")
    for call, switches in CALLS.items():
        helper = "__attribute__((noinline)) int set(int o) { return prctl(o); }" * ("set(" in call)
        source = ("#include <stdlib.h>\n#include <sys/prctl.h>\n#include <sys/syscall.h>\n"
                  f"#include <unistd.h>\n{helper}\nint main(int argc, char **argv) {{ {call};"
                  'execlp("grep", "grep", "Seccomp_filters", "/proc/self/status", NULL); }')
        sh.run("cc", *flags.split(), "-xc", "-", input=source)
        assert (sh.tacho("stat", "./a.out").stdout != sh.run("./a.out").stdout) == switches, call


@pytest.mark.parametrize("tacho", [["stat"], ["record"], ["stat", "--per-thread"]], ids=" ".join)
def test_other_programs_do_not_pay_for_it(user, tacho):
    look = ["timeout", "60", "sh", "-c", "grep -E 'NoNewPrivs|Seccomp|TracerPid' /proc/self/status"]
    assert user.tacho(*tacho, *look).stdout == user.run(*look).stdout


def test_a_program_that_is_only_met_later_is_named(anyone):
    program = anyone.workload("gate_loops")
    result = stat(anyone, *FAULTS, "sh", "-c", "$HIDDEN thread; true", env={"HIDDEN": str(program)})
    assert f"{program} can switch" in notes(result) and "--prctl=all" in notes(result)


@pytest.mark.parametrize("program, options", [
    ("gate_timer", []), ("gate_timer", ["-D", "-1"]), ("gate_timer", ["--prctl=all"]),
    ("gate_timer_static", ["-D", "-1"])])
def test_no_call_fails_for_a_timer_signal(anyone, program, options):
    result = stat(anyone, *options, *FAULTS, "timeout", "100", anyone.workload(program))
    assert result["process"].stdout == "0\n"
    assert "gated by the program's prctl calls" in notes(result)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_no_call_fails_or_waits_without_tacho(anyone, number):
    script = ("import ctypes, sys\n"
              "for line in sys.stdin: print(ctypes.CDLL(None).prctl(31), flush=True)")
    tacho = start_stat(anyone, *FAULTS, "/usr/bin/python3", "-c", script)
    for turn in range(3):
        tacho.stdin.write("\n")
        tacho.stdin.flush()
        assert tacho.stdout.readline() == "0\n"
        if turn == 0:
            os.kill(tacho.pid, number)
    os.kill(tacho.pid, signal.SIGCONT)
    if number == signal.SIGSTOP:
        wait_until(lambda: "(running)" not in open(f"/proc/{tacho.pid}/status").read())
    tacho.communicate(timeout=60)
    assert number == signal.SIGKILL or "The gate moved late" in notes(saved(anyone))


def test_an_interval_lasts_as_long_as_the_gate_was_open_in_it(sh):
    lines = sh.tacho("stat", "-x,", "-I", "200", "-D", "0-50", "-e",
                     "duration_time,page-faults", "sleep", "0.9").stderr.splitlines()
    durations = [int(line.split(",")[1]) for line in lines if "duration_time" in line]
    assert sum(durations) >= 50e6 and durations[0] > 0 and set(durations[2:]) == {0}


def test_intervals_do_not_guess_how_long_the_program_kept_the_gate_open(sh):
    script = "import ctypes, time; ctypes.CDLL(None).prctl(31); time.sleep(0.5)"
    result = stat(sh, "-I", "100", "--prctl=main", "-e", "duration_time,page-faults",
                  sys.executable, "-c", script)
    assert event(result["intervals"][-1], "duration_time")["value"] is None
    assert "intervals have no duration_time" in notes(result)


def test_a_busy_program_that_never_switches_has_whole_intervals(sh):
    result = stat(sh, "-I", "2", "--interval-count", 100, "-e", "duration_time,page-faults",
                  "sh", "-c", "while :; do /bin/true; done", status=143)
    assert all(event(interval, "duration_time")["value"] for interval in result["intervals"])


def test_each_of_several_runs_gets_the_timeout(sh):
    result = stat(sh, "-r", 3, "--timeout", 20, *FAULTS, "sleep", 60, status=143)
    assert (result["runs"], result["cut_short"]) == (3, True)
    assert "--timeout ended the command" in notes(result)
    assert "cut_short" not in stat(sh, "--timeout", 60000, *FAULTS, "true")


def test_prctl_off_ignores_the_program(sh):
    result = stat(sh, "--prctl=off", *FAULTS, sh.workload("gate_pages"), "main", 500)
    assert 3500 <= faults(result) < 3700
    assert "gated" not in notes(result)


def test_prctl_all_hears_a_thread_with_the_gate_open(sh):
    result = stat(sh, "--prctl=all", *FAULTS, sh.workload("gate_pages"), "thread", 500)
    assert 1500 <= faults(result) < 1700


def test_a_program_that_never_switches_is_not_called_gated(sh):
    result = stat(sh, *FAULTS, sh.workload("gate_orders"), input="processes 300\nthread 5\n")
    assert "gated" not in notes(result)


def test_a_gate_that_never_opens_gives_no_zero(sh):
    result = stat(sh, "-D", "-1", *FAULTS, "true")
    assert event(result, "page-faults")["status"] == "not-counted"
    assert faults(result) is None
    assert "Nothing was measured" in notes(result)


def test_a_program_that_ends_before_the_delay_returns_at_once(sh):
    result = stat(sh, "-D", "1000000", *FAULTS, "true", timeout=60)
    assert faults(result) is None
    assert "before the delay" in notes(result)


def test_the_delay_leaves_out_the_start(anyone):
    tacho = start_stat(anyone, "-D", "700", *FAULTS, anyone.workload("gate_orders"), 2000)
    order(tacho, "touch 0")
    time.sleep(1.2)
    tacho.communicate("touch 300\n")
    assert 300 <= faults(saved(anyone)) < 400


def test_delay_ranges_open_and_close(sh):
    result = stat(sh, "-D", "0-200,400-600,800-1000", "-e", "task-clock,duration_time",
                  "--timeout", "1300", "sh", "-c", "while :; do :; done", status=143)
    open_ns = event(result, "duration_time")["value"]
    assert 500e6 < open_ns < 700e6  # one range more or less is 200 ms
    assert 0 < event(result, "task-clock")["value"] < open_ns + 50e6
    assert re.search(r"Measured \d+ ms of 1.\d+ s, gated by --delay", notes(result))


@pytest.mark.parametrize("delay", ["x", "-2", "20-10", "10-30,20-40", "10,20", "1-", "1e99"])
def test_a_bad_delay_is_refused(reader, delay):
    assert "is not a delay" in reader.tacho("stat", "-D", delay, "true", status=2).stderr


def test_control_switches_and_stops(anyone):
    tacho = start_stat(anyone, "-D", "-1", *Control.option, *FAULTS, anyone.workload("gate_orders"))
    control = Control(anyone)
    order(tacho, "touch 1000")
    for on, off in [("enable\n", "disable\n"), (" ENABLE\r\n", "disable")]:
        assert control.say(on) == b"ack\n\0"
        order(tacho, "touch 300")
        assert control.say(off) == b"ack\n\0"
        order(tacho, "touch 1000")
    assert control.say("ping\n") == b"ack\n\0"
    assert control.say("snapshot\n") == b"nak\n\0"
    assert control.say("stop\n") == b"ack\n\0"
    assert tacho.wait() == 143
    result = saved(anyone)
    assert abs(faults(result) - 600) <= 4
    assert "gated by --control" in notes(result) and "snapshot" in notes(result)
    assert tacho.stderr.read() == ""
    assert os.listdir(anyone.folder) == ["stat.json"]


def test_control_enables_a_group_that_prctl_disabled(sh):
    script = ('import ctypes, mmap, os; ctypes.CDLL(None).prctl(31); os.write(CTL, b"enable\\n");'
              'os.read(ACK, 5); m = mmap.mmap(-1, 4096 * 5000); m[::4096] = bytes(5000)')
    words, answers = os.pipe(), os.pipe()
    script = script.replace("CTL", str(words[1])).replace("ACK", str(answers[0]))
    result = stat(sh, "-D", "-1", f"--control=fd:{words[0]},{answers[1]}",
                  "-e", "{task-clock,page-faults}", "/usr/bin/python3", "-c", script,
                  pass_fds=words + answers)
    assert faults(result) >= 5000 * 4096 // os.sysconf("SC_PAGESIZE")


def test_control_refuses_what_is_no_fifo(sh):
    (sh.folder / "notes.txt").write_text("mine")
    done = sh.tacho("stat", "--control", "fifo:notes.txt", "true", status=125)
    assert "not a FIFO" in done.stderr
    assert (sh.folder / "notes.txt").read_text() == "mine"
    assert "not open" in sh.tacho("stat", "--control", "fd:3", "true", status=125).stderr


def test_control_refuses_to_answer_itself(sh):
    done = sh.tacho("stat", "--control", "fifo:both,./both", "true", status=125)
    assert "CTL and ACK are the same" in done.stderr
    assert not (sh.folder / "both").exists()


@pytest.mark.parametrize("command", ["{}", "{} thread", "{} child", "timeout 60 {}",
                                     "sh -c '{} thread; true'"])
def test_record_has_no_sample_in_the_disabled_loop(anyone, command):
    anyone.tacho("record", *shlex.split(command.format(anyone.workload("gate_loops"))))
    ours = anyone.tacho("report", "--format", "folded").stdout
    assert "first_loop" in ours and "second_loop" not in ours
    assert json.loads(anyone.tacho("report", "--stats", "--format", "json").stdout)["samples"] > 0
    if command != "{}":
        return
    anyone.need("perf")
    perfs = anyone.run("perf", "report", "--stdio").stdout
    assert "first_loop" in perfs and "second_loop" not in perfs
