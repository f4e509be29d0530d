"""What is measured, what the program sees of it, and how a run ends."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from stat_tools import (Control, event, faults, notes, order, saved, start_stat, stat, wait_until)

FAULTS = ["-e", "page-faults"]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


@pytest.mark.parametrize("command", ["stat", "record"])
def test_the_exit_status_is_the_commands(anyone, command):
    anyone.tacho(command, "sh", "-c", "exit 7", status=7)
    anyone.tacho(command, "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)
    assert "cannot run" in anyone.tacho(command, "no-such-program", status=127).stderr
    anyone.tacho(command, "/dev/null", status=126)
    anyone.tacho(command, status=2)


def unusual_state():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


@pytest.mark.parametrize("tacho", [["stat"], ["stat", "-D", "-1"], ["record"]], ids=" ".join)
@pytest.mark.parametrize("look", [["ls", "/proc/self/fd"], ["cat", "/proc/self/limits"],
                                  ["grep", "^Sig[BIC]", "/proc/self/status"]], ids=" ".join)
def test_the_program_sees_nothing_of_tacho(sh, tacho, look):
    alone = sh.run(*look, preexec_fn=unusual_state).stdout
    assert sh.tacho(*tacho, *look, preexec_fn=unusual_state).stdout == alone


def test_threads_and_children_count(anyone):
    orders = "thread 3000\nprocesses 100\n"
    assert faults(stat(anyone, *FAULTS, anyone.workload("gate_orders"), input=orders)) >= 4000
    alone = stat(anyone, "-i", *FAULTS, anyone.workload("gate_orders"), input="thread 3000\n")
    assert 0 < faults(alone) < 1000


def test_ten_thousand_short_processes(sh):
    result = stat(sh, *FAULTS, sh.workload("gate_orders"), input="processes 10000\n")
    assert faults(result) >= 100000
    assert "gated" not in notes(result)


def test_an_exec_from_a_thread(sh):
    result = stat(sh, *FAULTS, sh.workload("gate_orders"), input="exec 2000\n")
    assert 2000 <= faults(result) < 2500


def attached(shell, *words, **more):
    tacho = start_stat(shell, *words, *Control.option, *FAULTS, **more)
    control = Control(shell)
    assert control.say("ping\n") == b"ack\n\0"
    return tacho, control


def test_attaching_covers_two_thousand_old_threads_and_new_ones(anyone):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < 4200:
        pytest.skip("the hard limit on descriptors is too low")
    program = anyone.start(anyone.workload("gate_orders"))
    order(program, "waiters 2000")
    tacho, _ = attached(anyone, "-p", f"{program.pid},{program.pid}",
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard)))
    order(program, "release")
    order(program, "thread 5000")
    program.communicate()
    assert tacho.wait() == 0
    assert 25000 <= faults(saved(anyone)) < 28000


def test_groups_open_whole_on_a_program_that_is_starting_threads(sh):
    program = sh.start(sh.workload("spawner"))
    words = ["-p", program.pid, "-e", "{cpu-clock,page-faults,minor-faults,major-faults}", "true"]
    try:
        for _ in range(10):
            assert "unsupported" not in [each["status"] for each in stat(sh, *words)["events"]]
            assert "is left out" not in sh.tacho("record", *words).stderr
    finally:
        program.kill()
        program.wait()


def test_one_thread_leaves_out_the_others(sh):
    program = sh.start(sh.workload("gate_orders"))
    order(program, "waiters 50")
    tacho, control = attached(sh, "-t", program.pid)
    order(program, "release")
    order(program, "touch 100")
    control.say("stop\n")
    assert tacho.wait() == 0
    assert 100 <= faults(saved(sh)) < 150
    order(program, "touch 1")
    program.communicate()


def test_too_few_descriptors_is_an_error_and_not_a_short_count(sh):
    program = sh.start(sh.workload("gate_orders"))
    order(program, "waiters 100")
    done = sh.tacho("stat", "-p", program.pid, *FAULTS, "--timeout", "1", status=125,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (150, 150)))
    assert "ulimit -n" in done.stderr
    program.communicate("release\n")


@pytest.mark.parametrize("limit", range(4, 24, 2))
def test_any_descriptor_limit_gives_counts_or_a_message(sh, limit):
    done = sh.tacho("stat", *FAULTS, "true", status=None,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    assert done.returncode in (0, 125)
    assert ("tacho:" if done.returncode else "page-faults") in done.stderr


def test_a_target_that_exits_during_attach(sh):
    for milliseconds in range(12):
        program = sh.start("sleep", milliseconds / 1000)
        done = sh.tacho("stat", "-p", program.pid, *FAULTS, status=None)
        program.wait()
        assert done.returncode == 0 or (done.returncode == 125 and "tacho:" in done.stderr)
    assert "no process" in sh.tacho("stat", "-p", program.pid, status=125).stderr


@pytest.mark.parametrize("whole_group", [False, True])
def test_an_interrupt_ends_the_run_with_results(anyone, whole_group):
    tacho = start_stat(anyone, *FAULTS, anyone.workload("gate_orders"), start_new_session=True)
    order(tacho, "touch 1000")
    (os.killpg if whole_group else os.kill)(tacho.pid, signal.SIGINT)
    assert tacho.wait() == 130
    assert faults(saved(anyone)) >= 1000


@pytest.mark.parametrize("words", [[], ["-r", "1000"], ["-D", "-1"]], ids=" ".join)
def test_an_interrupt_at_any_moment_leaves_nothing_behind(sh, words):
    for tenths_of_ms in range(0, 100, 4):
        tacho = sh.start("tacho", "stat", *words, "sleep", "1000", start_new_session=True)
        time.sleep(tenths_of_ms / 10000)
        os.killpg(tacho.pid, signal.SIGINT)
        tacho.communicate(timeout=60)  # a surviving sleep would hold the pipes open
        assert tacho.returncode in (130, -signal.SIGINT)


def test_a_stopped_command_is_waited_for_and_can_be_interrupted(sh):
    tacho = start_stat(sh, *FAULTS, "sh", "-c", "echo $$; kill -STOP $$; exec sleep 1000")
    pid = int(tacho.stdout.readline())
    wait_until(lambda: state_of(pid) == "T")
    assert tacho.poll() is None
    tacho.terminate()
    assert tacho.wait() == 143
    assert not Path(f"/proc/{pid}").exists()


def test_a_second_interrupt_stops_the_waiting(sh):
    tacho = start_stat(sh, *FAULTS, "sh", "-c", "trap '' INT; echo $$; exec sleep 1000")
    pid = int(tacho.stdout.readline())
    tacho.send_signal(signal.SIGINT)
    with pytest.raises(subprocess.TimeoutExpired):
        tacho.wait(timeout=2.5)
    tacho.send_signal(signal.SIGINT)
    assert tacho.wait(timeout=60) == 130
    assert state_of(pid) in "RS" and f"still running as {pid}" in notes(saved(sh))
    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_reaches_the_command_once(sh, send):
    # Python would not run the handler of a signal that came just before a blocking read.
    script = ("import os, select, signal as s; s.signal(s.SIGINT, lambda *_: os.write(1, b'x'));"
              "s.sigtimedwait([], 0.2); print(flush=True)\n"
              "while not select.select([0], [], [], 0.01)[0]: pass")
    tacho = start_stat(sh, *FAULTS, sys.executable, "-c", script, start_new_session=True)
    tacho.stdout.readline()
    tacho.send_signal(signal.SIGSTOP)  # so that a second signal could not merge with the first
    send(tacho.pid, signal.SIGINT)
    time.sleep(0.1)
    tacho.send_signal(signal.SIGCONT)
    assert tacho.stdout.read(1) == "x"
    time.sleep(0.2)
    assert tacho.communicate("\n")[0] == "" and tacho.returncode == 0


def family(shell):
    """A shell, and a grandchild of it that takes orders."""
    script = 'sh -c \'"$0"; true\' "$0"; true'
    program = shell.start("sh", "-c", script, shell.workload("gate_orders"))
    order(program, "touch 1")
    return program


@pytest.mark.parametrize("words, expected", [([], 3000), (["-i"], 0)])
def test_attaching_covers_existing_descendants(anyone, words, expected):
    program = family(anyone)
    tacho, control = attached(anyone, *words, "-p", program.pid)
    order(program, "touch 3000")
    control.say("stop\n")
    assert tacho.wait() == 0
    assert expected <= (faults(saved(anyone)) or 0) <= expected + 20
    program.communicate()


def test_a_recording_names_existing_descendants(anyone):
    program = family(anyone)
    tacho = anyone.start("tacho", "record", *Control.option, "-p", program.pid)
    control = Control(anyone)
    control.say("ping\n")
    order(program, "touch 100000")
    control.say("stop\n")
    assert tacho.wait() == 0
    program.communicate()
    assert "touch" in anyone.tacho("report", "--format", "folded").stdout


def rows(result):
    return [(part["name"].rsplit("-", 1)[0], faults(part)) for part in result["parts"]]


def test_each_thread_has_its_own_count(anyone):
    result = stat(anyone, "--per-thread", *FAULTS, anyone.workload("gate_orders"),
                  input="thread 3000\nthread 700\nwaiters 300\nrelease\n")
    first, big, small, *waiters = [count for _, count in rows(result)]
    assert 3000 <= big < 3010 and 700 <= small < 710
    assert len(waiters) == 300 and all(10 <= count < 20 for count in waiters)
    assert first + big + small + sum(waiters) == faults(result)
    assert {name for name, _ in rows(result)} == {"gate_orders"}


def test_a_thread_keeps_its_row_through_fork_and_exec(anyone):
    result = stat(anyone, "--per-thread", *FAULTS, "sh", "-c", '"$0" 2000; true',
                  anyone.workload("gate_orders"), input="exec 900\n")
    assert [name for name, _ in rows(result)] == ["sh", "gate_orders", "exe"]
    assert 2000 <= rows(result)[1][1] < 2200 and 900 <= rows(result)[2][1] < 1100


def test_a_thread_that_outlives_the_command_has_its_row(sh):
    script = 'mkfifo done; "$0" 2000 <&3 >done 2>&1 & read x <done'
    tacho = start_stat(sh, "--per-thread", *FAULTS, "sh", "-c", "exec 3<&0;" + script,
                       sh.workload("gate_orders"))
    assert tacho.wait() == 0
    tacho.stdin.close()
    assert 2000 <= dict(rows(saved(sh)))["gate_orders"] < 2200


def test_what_a_command_does_after_an_interrupt_is_in_no_table(sh):
    script = """trap 'exec "$0" 0 5000' INT; echo; read x"""
    tacho = start_stat(sh, "--per-thread", *FAULTS, "sh", "-c", script,
                       sh.workload("compare_pages"))
    tacho.stdout.readline()
    tacho.send_signal(signal.SIGINT)
    tacho.wait()
    result = saved(sh)
    assert 0 < sum(faults(part) or 0 for part in result["parts"]) == faults(result) < 5000
    assert result["regions"] == []


@pytest.mark.parametrize("words", [[], ["--prctl=all"]], ids=" ".join)
def test_a_daemon_does_not_hold_the_run_up(sh, words):
    result = stat(sh, *words, *FAULTS, "sh", "-c", "sleep 1000 >/dev/null 2>&1 & echo $!")
    daemon = int(result["process"].stdout)
    assert state_of(daemon) in "RSD"
    os.kill(daemon, signal.SIGKILL)
    assert faults(result) > 0


def test_a_setuid_program_is_not_shown_as_idle(root, user):
    program = shutil.copy(user.workload("gate_loops"), user.folder / "setuid")
    os.chmod(program, 0o4755)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    assert "setuid" in notes(stat(user, "--prctl=off", "-e", "task-clock", program))


def test_cpus(root):
    cpu = max(os.sched_getaffinity(0))
    result = stat(root, "-C", cpu, *FAULTS, "taskset", "-c", cpu, root.workload("gate_orders"),
                  input="touch 5000\n")
    assert faults(result) >= 5000
    everywhere = stat(root, "-a", "-e", "cpu-clock", "sleep", "0.1")
    assert event(everywhere, "cpu-clock")["value"] >= 0.099e9 * os.cpu_count()
    assert "online" in root.tacho("stat", "-C", "8000", "true", status=125).stderr


def test_cpus_need_privilege(user):
    if user.privileged:
        pytest.skip("kernel.perf_event_paranoid lets anyone measure CPUs")
    assert "perf_event_paranoid" in user.tacho("stat", "-a", "true", status=125).stderr


def test_a_cgroup(root, cgroup):
    program = root.workload("gate_orders")
    script = (f"{program} 9000 </dev/null; "
              f"sh -c 'echo $$ >{cgroup}/cgroup.procs; exec {program} 2000 </dev/null'")
    assert 2000 <= faults(stat(root, "-G", cgroup.name, *FAULTS, "sh", "-c", script)) < 3000
    assert "cgroup" in root.tacho("stat", "-G", "no-such-group", "true", status=125).stderr
