"""Whatever happens to tacho, a probed program goes on as it would have."""

import errno
import os
import random
import resource
import select
import shutil
import signal
import time
from pathlib import Path

import pytest
from stat_tools import faults, notes, saved, start_stat, stat, wait_until

FAULTS = ["-e", "page-faults"]
WORK = [*FAULTS, "--function", "work"]
SIGNALS = [signal.SIGKILL, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGUSR1]


def may_attach(shell):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if shell.uid and scope.exists() and int(scope.read_text()):
        pytest.skip("this user may not attach with ptrace")


def answers(process):
    os.write(process.stdin.fileno(), b"x")
    return (select.select([process.stdout], [], [], 30)[0] and
            os.read(process.stdout.fileno(), 1) == b"x")


def tracer_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("TracerPid:")[1].split()[0])


def no_core():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.setpgid(0, 0)  # a group that is not orphaned, or SIGTSTP would be ignored


MODES = {
    "function": ["stat", *WORK], "per-thread": ["stat", *FAULTS, "--per-thread"],
    "start-at": ["stat", *FAULTS, "--start-at", "work", "--stop-at", "never_called"]}


@pytest.mark.parametrize("mode", MODES)
def test_signals_to_tacho_leave_a_running_process_alone(anyone, mode):
    """With the next test, 500 signals in all."""
    may_attach(anyone)
    chance = random.Random(mode)
    with anyone.start(anyone.workload("probe_server")) as program:
        for turn in range(50):
            number = SIGNALS[turn % 5]
            with anyone.start("tacho", *MODES[mode], "-p", program.pid,
                              preexec_fn=no_core) as tacho:
                time.sleep(chance.uniform(0, 0.04))
                os.killpg(tacho.pid, number)
                assert answers(program), (turn, number)
                if number == signal.SIGTSTP:
                    os.killpg(tacho.pid, signal.SIGCONT)
                    os.killpg(tacho.pid, signal.SIGINT)
                tacho.communicate(timeout=60)
            wait_until(lambda: not any(map(tracer_of, os.listdir(f"/proc/{program.pid}/task"))))
            assert answers(program), (turn, number)
    assert program.returncode == 0


@pytest.mark.parametrize("mode", [*MODES.values(), ["record", "--start-at", "work"]], ids=" ".join)
def test_signals_to_tacho_leave_its_command_alone(anyone, mode):
    chance = random.Random(str(mode))
    script = f"trap '' INT; {anyone.workload('probe_server')}; echo $?"
    for turn in range(25):
        number = SIGNALS[turn % 5]
        with anyone.start("tacho", *mode, "sh", "-c", script, preexec_fn=no_core) as tacho:
            assert answers(tacho)
            time.sleep(chance.uniform(0, 0.01))
            os.kill(tacho.pid, number)
            assert answers(tacho) and answers(tacho), (turn, number)
            os.kill(tacho.pid, signal.SIGCONT)
            assert tacho.communicate(timeout=60)[0] == "0\n", (turn, number)


def test_killing_the_tracer_too_leaves_nothing_stopped(anyone):
    may_attach(anyone)
    with anyone.start(anyone.workload("probe_server")) as program:
        for _ in range(10):
            with start_stat(anyone, *WORK, "-p", program.pid) as tacho:
                wait_until(lambda: tracer_of(program.pid))
                time.sleep(0.02)
                os.kill(tracer_of(program.pid), signal.SIGKILL)
                tacho.kill()
            wait_until(lambda: not any(map(tracer_of, os.listdir(f"/proc/{program.pid}/task"))))
            assert answers(program)


def test_a_killed_tracer_leaves_the_count_unknown(sh):
    tacho = start_stat(sh, *WORK, "sh", "-c", 'echo $$; exec "$0"', sh.workload("probe_server"))
    pid = int(tacho.stdout.readline())
    assert answers(tacho)
    os.kill(tracer_of(pid), signal.SIGKILL)
    tacho.communicate(timeout=60)
    assert saved(sh)["regions"][0]["calls"] is None and "was killed" in notes(saved(sh))


def test_an_interrupt_ends_compare(sh):
    command = f"{sh.workload('probe_server')} crowd 2"
    for turn in range(8):
        tacho = sh.start("tacho", "compare", "--runs", 100000, "--function", "work", command,
                         command, start_new_session=True)
        time.sleep(0.1 + turn * 0.007)
        os.killpg(tacho.pid, signal.SIGINT)
        tacho.communicate(timeout=60)
        assert tacho.returncode in (130, -signal.SIGINT)


def assert_timed_out(output, ms):
    result, took = map(int, output.split()[-2:])
    assert result == 0 and ms <= took < ms * 1.45  # a wait that began anew would take half as long


@pytest.mark.parametrize("mode", [WORK, ["--per-thread"]], ids=" ".join)
def test_an_ignored_signal_does_not_end_a_wait(anyone, mode):
    result = stat(anyone, *mode, anyone.workload("probe_server"), "wait", 600)
    assert_timed_out(result["process"].stdout, 600)


def test_a_handler_still_ends_a_wait(sh):
    result = stat(sh, *WORK, sh.workload("probe_server"), "alarm", 600)
    assert int(result["process"].stdout.split()[-2]) == -errno.EINTR


def test_letting_go_does_not_end_a_wait(anyone):
    may_attach(anyone)
    program = anyone.start(anyone.workload("probe_server"), "wait", 1000)
    program.stdout.readline()
    stat(anyone, *WORK, "-p", program.pid, "--timeout", 20)
    assert int(program.communicate()[0].split()[0]) == 0


LEAKY = """#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
void *volatile kept;
__attribute__((noinline)) void work(void) { kept = malloc(9); }
void *idle(void *unused) { pause(); return unused; }
int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, 0, idle, 0);
    for (int i = 0; i < 100; i++) { work(); if (argc == 1) free(kept); }
}"""


@pytest.mark.parametrize("mode", [WORK, ["--per-thread"], ["--stop-at", "libc:abort"]],
                         ids=" ".join)
def test_a_sanitized_program_checks_for_leaks_as_ever(anyone, mode):
    anyone.need("gcc")
    if anyone.run("gcc", "-O1", "-fsanitize=address", "-pthread", "-xc", "-", input=LEAKY,
                  status=None).returncode:
        pytest.skip("gcc has no AddressSanitizer")
    result = stat(anyone, *mode, "./a.out")
    assert [region["calls"] for region in result["regions"]] == [100] * (mode is WORK)
    leaked = anyone.start("tacho", "stat", *mode, "./a.out", "leak")
    assert "detected memory leaks" in leaked.communicate()[1]


@pytest.mark.parametrize("limit", [64, 150, 1024])
def test_the_descriptor_limit_never_makes_the_count_smaller(anyone, limit):
    result = stat(anyone, *WORK, anyone.workload("probe_server"), "crowd", 100,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    region, = result["regions"]
    if limit == 1024:
        assert region["calls"] == 500
    else:
        assert region["calls"] is None and faults(region) is None and "ulimit -n" in notes(result)


def test_a_process_in_a_chroot(root):
    shutil.copy(root.workload("probe_server"), root.folder)
    with root.start("chroot", root.folder, "/probe_server") as program:
        assert answers(program)
        result = stat(root, *WORK, "-p", program.pid, "--timeout", 200)
    assert result["regions"][0]["calls"] > 0


def test_calls_in_an_existing_descendant(anyone):
    may_attach(anyone)
    with anyone.start("sh", "-c", '"$0"; true', anyone.workload("probe_server")) as program:
        assert answers(program)
        result = stat(anyone, *WORK, "-p", program.pid, "--timeout", 200)
    assert result["regions"][0]["calls"] > 0
