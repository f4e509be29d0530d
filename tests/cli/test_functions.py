"""--function, --start-at and --stop-at, on programs that know nothing of tacho."""

import os
import select
import signal
from pathlib import Path

import pytest
from stat_tools import event, faults, named, notes, saved, start_stat, stat

FAULTS = ["-e", "page-faults"]


def calls_program(shell):
    shell.built("tests/workloads/libprobe_plugin.so")
    return shell.workload("probe_calls")


def count(shell, how, *functions, more=()):
    options = [word for name in functions for word in ("--function", name)]
    result = stat(shell, *FAULTS, *more, *options, calls_program(shell), how)
    assert result["process"].stdout == "finished\n"
    return result


def assert_calls(result, name, calls, expected_faults):
    region, = [r for r in result["regions"] if r["name"] == name and "thread" not in r]
    assert region["calls"] == calls
    assert abs(faults(region) - expected_faults) <= 2
    return region


@pytest.mark.parametrize("how, name", [
    ("plain", "touch_forty"), ("threads", "touch_forty"), ("forked", "touch_forty"),
    ("recursive", "touch_recursively"), ("library", "touch_in_library"),
    ("library", "libprobe_plugin.so:touch_in_library")])
def test_twenty_five_calls_of_forty_pages(anyone, how, name):
    result = count(anyone, how, name)
    touched = event(assert_calls(result, name, 25, 1000), "page-faults")
    assert touched["min"] == 40 and touched["max"] <= 42
    assert "not counted" not in notes(result)


def test_uprobes_need_privilege(anyone):
    result = count(anyone, "nested", "touch_twice")
    assert ("breakpoints stood in" in notes(result)) == (anyone.uid != 0)


def test_a_function_inside_another(anyone):
    result = count(anyone, "nested", "touch_twice", "touch_forty")
    outer = assert_calls(result, "touch_twice", 25, 2000)
    assert abs(event(outer, "page-faults")["exclusive"] - 1000) <= 2
    assert_calls(result, "touch_forty", 25, 1000)


def test_more_threads_than_get_uprobes(root):
    assert_calls(count(root, "crowd", "touch_forty"), "touch_forty", 400, 16000)


def test_a_library_that_is_loaded_later(anyone):
    plugin = anyone.built("tests/workloads/libprobe_plugin.so")
    script = f"import ctypes; ctypes.CDLL('{plugin}').touch_in_library(None, 0)"
    result = stat(anyone, *FAULTS, "--function", f"{plugin}:touch_in_library",
                  "/usr/bin/python3", "-c", script)
    assert result["regions"][0]["calls"] == 1


def test_signals_and_job_control_work_under_probes(anyone):
    script = 'trap "echo caught" USR1; kill -USR1 $$; echo $$; kill -STOP $$; echo woken; exit 9'
    tacho = start_stat(anyone, *FAULTS, "--function", "libc:kill", "sh", "-c", script)
    assert tacho.stdout.readline() == "caught\n"
    pid = int(tacho.stdout.readline())
    assert not select.select([tacho.stdout], [], [], 0.2)[0]
    while not select.select([tacho.stdout], [], [], 0.05)[0]:
        os.kill(pid, signal.SIGCONT)
    assert tacho.communicate()[0] == "woken\n" and tacho.returncode == 9
    assert saved(anyone)["regions"][0]["calls"] == 2


def test_a_function_named_twice_is_counted_once(sh):
    assert_calls(count(sh, "plain", "touch_forty", "touch_forty"), "touch_forty", 25, 1000)


def test_calls_by_thread(sh):
    regions = count(sh, "threads", "touch_forty", more=["--per-thread"])["regions"]
    assert [region["calls"] for region in regions] == [25, 5, 5, 5, 5, 5]
    assert len({region["thread"] for region in regions[1:]}) == 5


def test_a_loop_through_the_first_instruction_is_one_call(anyone):
    assert_calls(count(anyone, "loop", "count_down"), "count_down", 25, 0)


def test_the_stops_are_not_counted_as_the_functions_context_switches(root):
    result = stat(root, "-e", "context-switches", "--function", "count_down", calls_program(root),
                  "loop")
    assert event(result["regions"][0], "context-switches")["min"] == 0


def test_longjmp_changes_nothing(anyone):
    result = count(anyone, "longjmp", "touch_or_jump")
    assert_calls(result, "touch_or_jump", 20, 800)
    assert "5 of the calls of touch_or_jump did not return" in notes(result)


@pytest.mark.parametrize("how", [[], ["rejoin"]])
def test_exceptions_change_nothing(anyone, how):
    result = stat(anyone, *FAULTS, "--function", "solver::step", anyone.workload("probe_throws"),
                  *how)
    assert result["process"].stdout == "caught 5, returned 20\n"
    assert_calls(result, "solver::step", 20, 800)


def test_calls_that_pass_for_the_recursion_of_one_that_threw_leave_the_count_unknown(sh):
    result = stat(sh, *FAULTS, "--function", "solver::step", sh.workload("probe_throws"), "deeper")
    assert result["process"].stdout == "caught 1, returned 24\n"
    assert result["regions"][0]["calls"] is None
    assert "1 of the calls of solver::step did not return" in notes(result)
    assert "24 more of the calls of solver::step came from deeper" in notes(result)


@pytest.mark.parametrize("wrapper", [["env", "{}", "plain"], ["sh", "-c", "{} plain; true"]])
def test_behind_a_wrapper(anyone, wrapper):
    command = [word.format(calls_program(anyone)) for word in wrapper]
    result = stat(anyone, *FAULTS, "--function", "touch_forty", *command)
    assert_calls(result, "touch_forty", 25, 1000)


def test_a_running_process_is_left_as_it_was(anyone):
    program = anyone.start(calls_program(anyone), "on-request")
    program.stdout.readline()
    tacho = start_stat(anyone, *FAULTS, "--function", "touch_forty", "-p", program.pid,
                       "sh", "-c", "echo; read x")
    if not tacho.stdout.readline():
        program.communicate()
        assert "ptrace_scope" in tacho.stderr.read()
        pytest.skip("this user may not attach with ptrace")
    for _ in range(3):
        program.stdin.write("x")
        program.stdin.flush()
        program.stdout.readline()
    tacho.communicate("\n")
    assert_calls(saved(anyone), "touch_forty", 3, 120)
    assert "TracerPid:\t0" in Path(f"/proc/{program.pid}/status").read_text()
    assert program.communicate("xx", timeout=60)[0] == "ready\nready\nfinished\n"


def test_a_function_in_another_users_process(root, user):
    with root.start("cat") as other:
        done = user.tacho("stat", "-p", other.pid, "--function", "main", status=125)
    assert "another user's" in done.stderr


def test_an_interrupt_ends_a_probed_run(anyone):
    tacho = start_stat(anyone, *FAULTS, "--function", "touch_forty", calls_program(anyone),
                       "on-request")
    tacho.stdin.write("xx")
    tacho.stdin.flush()
    for _ in range(3):
        tacho.stdout.readline()
    tacho.send_signal(signal.SIGINT)
    assert tacho.wait(timeout=60) == 130
    assert_calls(saved(anyone), "touch_forty", 2, 80)


def test_the_cost_of_probing_short_calls_is_told(sh):
    assert "probes' own cost" in notes(count(sh, "recursive", "touch_recursively"))


@pytest.mark.parametrize("program, name, words", [
    ("probe_calls", "touch_fourty", ["touch_forty"]),
    ("probe_calls", "mmmap", ["neither the program nor its libraries", "Did you mean mmap?"]),
    ("probe_calls", "touch_between_calls", ["inlined"]),
    ("probe_calls", "libnothing.so:touch_forty", ["no file called libnothing.so"]),
    ("probe_throws", "overloaded", ["overloaded(int)", "overloaded(double)"])])
def test_a_name_that_will_not_do_ends_the_command_before_main(sh, program, name, words):
    calls_program(sh)
    done = sh.tacho("stat", "--function", name, sh.workload(program), status=125)
    assert done.stdout == "" and all(word in done.stderr for word in words), done.stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it needs just four breakpoints")
def test_rows_by_thread_need_no_second_breakpoint(sh):
    watched = ",".join(f"mem:{0x1000 + 8 * i:#x}:w" for i in range(4))
    row, = stat(sh, "-e", watched, "--per-thread", "true")["parts"]
    assert [one["status"] for one in row["events"]] == ["counted"] * 4


def test_too_many_functions_for_the_breakpoints(user):
    names = [f"{file}touch_{name}" for name in ("forty", "twice", "recursively", "or_jump")
             for file in ("", "probe_calls:")]
    done = user.tacho("stat", *(f"--function={name}" for name in names), calls_program(user),
                      status=125)
    assert "CAP_SYS_ADMIN" in done.stderr


def test_a_function_that_is_never_called_is_not_zero(sh):
    result = count(sh, "plain", "touch_twice")
    assert faults(named(result["regions"], "touch_twice")) is None
    assert "No call of touch_twice" in notes(result)


def test_the_mean_of_a_function_that_only_one_run_calls(sh):
    script = 'echo >>runs; [ $(wc -l <runs) = 2 ] && exec "$0" plain; true'
    result = stat(sh, "-r", 5, *FAULTS, "--function", "touch_forty", "sh", "-c", script,
                  calls_program(sh))
    assert_calls(result, "touch_forty", 5, 200)


def test_the_gate_between_two_functions(anyone):
    result = count(anyone, "nested", more=["--start-at", "touch_twice", "--stop-at", "touch_forty"])
    assert abs(faults(result) - 40) <= 2
    assert "--start-at" in notes(result)


def test_the_gate_from_one_call_to_the_next(anyone):
    result = count(anyone, "plain", more=["--start-at", "touch_forty", "--stop-at", "touch_forty"])
    assert abs(faults(result) - 47) <= 3


def test_a_start_that_never_comes(sh):
    result = count(sh, "plain", more=["--start-at", "touch_twice"])
    assert faults(result) is None and "never called" in notes(result)


def test_record_starts_at_a_function(anyone):
    loops = anyone.workload("gate_loops")
    anyone.tacho("record", "--prctl=off", "--start-at", "second_loop", loops)
    stacks = anyone.tacho("report", "--format", "folded").stdout
    assert "second_loop" in stacks and "first_loop" not in stacks
