"""Recordings that outlive their recorder, their disk and their binaries."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from record_tools import (limited, number, perf_stacks, record, stacks, start_record, stats, under,
                          wait_for_samples, work, written)
from stat_tools import wait_until

FORMATS = Path(__file__).resolve().parent.parent / "formats"


def assert_unfinished_but_readable(shell, path="perf.data"):
    assert re.search("unfinished|cut short", shell.tacho("report", "-i", path).stderr)
    assert under(stacks(shell, "-i", path), "main", "split", "alpha", "burn") > 0


def test_sigkill_leaves_all_but_the_last_moment(anyone):
    program = " ".join(map(str, work(anyone, "split", 150)))
    recorder = start_record(anyone, "sh", "-c", f"{program}; echo done; read line")
    recorder.stdout.readline()
    wait_for_samples(anyone)
    wait_until(lambda: under(stacks(anyone), "beta") >= 40)  # with no later record to push it out
    recorder.kill()
    recorder.communicate("\n")
    assert_unfinished_but_readable(anyone)
    assert under(perf_stacks(anyone), "alpha") == under(stacks(anyone), "alpha")


def test_cut_file(sh):
    record(sh, "-F", 5000, *work(sh, "split", 450))
    whole = (sh.folder / "perf.data").read_bytes()
    assert "unfinished" not in sh.tacho("report").stderr
    data_end = sum(int.from_bytes(whole[at:at + 8], "little") for at in (40, 48))
    (sh.folder / "cut").write_bytes(whole[:data_end - 100])
    assert_unfinished_but_readable(sh, "cut")


TO_THE_END = ["sh", "-c", '"$@" && touch finished', "sh"]


def test_full_disk(root):
    if root.run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    done = root.run("unshare", "-m", "sh", "-c", """
        mkdir disk && mount -t tmpfs -o size=200k none disk || exit
        tacho record -e cpu-clock -z0 -F 4000 -o disk/full "$@"; echo $?; cp disk/full .""", "sh",
                    *TO_THE_END, *work(root, "split", 1200))
    assert done.stdout == "125\n" and (root.folder / "finished").exists()
    assert "No space left" in done.stderr
    assert_unfinished_but_readable(root, "full")
    assert sum(perf_stacks(root, "-i", "full").values()) == stats(root, "-i", "full")["samples"]


def test_file_size_limit(sh):
    messages = record(sh, "-z0", "-F", 4000, *TO_THE_END, *work(sh, "split", 1200), status=125,
                      preexec_fn=limited(resource.RLIMIT_FSIZE, 200000))
    assert "File too large" in messages and (sh.folder / "finished").exists()
    assert_unfinished_but_readable(sh)


def test_no_locked_memory_to_spare(user):
    if os.getuid() == 0:  # other tests use up their user's allowance
        user.uid -= 1
        os.chown(user.folder, user.uid, -1)
    no_memory = limited(resource.RLIMIT_MEMLOCK, 0)
    record(user, *work(user, "split", 90), preexec_fn=no_memory)
    assert under(stacks(user), "main", "split", "alpha", "burn") > 10
    messages = record(user, "-v", "-m", "64M", "true", preexec_fn=no_memory)
    assert user.privileged or "ulimit -l" in messages


def test_every_loss_is_counted(anyone):
    """Each page fault is a sample or a loss, though tacho is stopped while they happen."""
    program = " ".join(map(str, work(anyone, "faults", 0, 5000)))
    script = f"kill -STOP $PPID; {program}; kill -CONT $PPID"
    messages = anyone.tacho("record", "-e", "page-faults", "-c", 1, "-m", 16, "sh", "-c",
                            script).stderr
    lost = number(r"; ([\d,]+) samples were lost", messages)
    assert lost > 4000 and stats(anyone)["lost"] == lost
    assert "filled before tacho could empty them" in messages
    assert 5000 <= written(messages) + lost <= 5400


@pytest.mark.alone
def test_stalled_output_costs_depth_then_samples_but_no_mappings(root):
    """With nobody reading the pipe, the queue fills: each sample has over 40 kB of stack."""
    program = root.workload("record_work")
    script = f"""{program} deep 400 50; {program} faults 0 200000
        cp {program} last; ./last split 0; echo done >&2"""
    with start_record(root, "-F", 10000, "-e", "page-faults/period=1/", "-z0", "-o", "-",
                      "sh", "-c", script, text=False, errors=None) as recorder:
        assert recorder.stderr.readline() == b"done\n"
        recording, messages = recorder.communicate(timeout=120)
    assert b"were cut short" in messages and b"samples were lost, as unwinding" in messages
    assert b"records of mappings" not in messages and b"/last\0" in recording
    (root.folder / "perf.data").write_bytes(recording)
    assert stats(root)["lost"] == number(r"; ([\d,]+) samples were lost", messages.decode())


def test_rebuilt_binary_reports_the_same(anyone):
    program = shutil.copy(anyone.workload("record_work"), anyone.folder / "app")
    record(anyone, program, "split", 60)
    before = stacks(anyone, "--no-inline")
    assert under(before, "alpha", "burn") > 10
    shutil.copy(anyone.workload("record_work_fp"), program)
    assert stacks(anyone, "--no-inline") == before
    os.remove(program)
    assert stacks(anyone, "--no-inline") == before
    assert sorted(os.listdir(anyone.folder)) == ["perf.data"]  # which is also the home folder


@pytest.mark.parametrize("replaced", [False, True])
def test_binary_deleted_while_it_runs(anyone, replaced):
    program = shutil.copy(anyone.workload("record_work"), anyone.folder / "app")
    with anyone.start(program, "cue", 600) as target:
        target.stdout.readline()
        os.remove(program)
        if replaced:
            shutil.copy(anyone.workload("record_work_fp"), program)
        recorder = start_record(anyone, "-p", target.pid)
        wait_until((anyone.folder / "perf.data").exists)
        target.stdin.write("\n")
        target.stdin.flush()
        wait_for_samples(anyone, least=50)
        target.kill()
    recorder.communicate(timeout=60)
    assert under(stacks(anyone), "main", "on_cue", "split", "alpha", "burn") > 10


def test_previous_recording_is_kept(sh):
    record(sh, "true")
    first = (sh.folder / "perf.data").read_bytes()
    record(sh, "./no-such-program", status=127)
    record(sh, "-p", 2**22 + 1, status=125)
    assert os.listdir(sh.folder) == ["perf.data"]
    assert (sh.folder / "perf.data").read_bytes() == first
    record(sh, "true")
    assert (sh.folder / "perf.data.old").read_bytes() == first


def test_another_users_recording_cannot_be_moved_aside(user, root):
    root.folder.chmod(0o1777)
    (root.folder / "perf.data").write_text("precious")
    messages = record(user, "-o", root.folder / "perf.data", "true")
    assert stats(user, "-i", re.search(r"recording is in (\S+),", messages)[1])["lost"] == 0
    assert (root.folder / "perf.data").read_text() == "precious"


@pytest.mark.parametrize("path", ["missing/x", ".", "/dev/full", "locked/x"])
def test_unwritable_output_stops_before_the_command(user, path):
    (user.folder / "locked").mkdir(0o555)
    record(user, "-o", path, "touch", "ran", status=125)
    assert os.listdir(user.folder) == ["locked"]


def test_planted_links_are_not_followed(root):
    victim, output = root.folder / "victim", root.folder / "perf.data"
    victim.write_text("precious")
    output.symlink_to(victim)
    os.lchown(output, 65534, 65534)
    assert "another user" in record(root, "true", status=125)

    output.unlink()
    os.mkfifo(output)
    os.chown(output, 65534, 65534)
    assert "another user" in record(root, "true", status=125)

    output.unlink()
    os.link(victim, output)
    (root.folder / "perf.data.old").symlink_to(victim)
    record(root, "true")
    assert victim.read_text() == "precious"


def test_own_link_odd_path_and_null(sh):
    (sh.folder / "é b").mkdir()
    (sh.folder / "link").symlink_to("é b/my profilé")
    record(sh, "-o", "link", *work(sh, "split", 20))
    assert (sh.folder / "link").is_symlink() and stats(sh, "-i", "é b/my profilé")["samples"] > 0
    record(sh, "-o", "/dev/null", "true")


def test_closed_pipe_ends_the_run(sh):
    with start_record(sh, "-o", "-", *work(sh, "split", 600000)) as recorder:
        os.read(recorder.stdout.fileno(), 16)
        recorder.stdout.close()
        assert recorder.wait(timeout=60) == 141


def test_terminal_is_refused(sh):
    ours, its = os.openpty()
    with start_record(sh, "-o", "-", "true", stdout=its) as recorder:
        assert "terminal" in recorder.stderr.read()
    os.close(ours)
    os.close(its)


def test_ctrl_c_at_any_moment(sh):
    for milliseconds in 0, 1, 2, 3, 5, 8, 12, 18, 25, 40, 80, 250:
        recorder = start_record(sh, "--all-user", *work(sh, "split", 600000),
                                start_new_session=True)
        time.sleep(milliseconds / 1000)
        os.killpg(recorder.pid, signal.SIGINT)
        messages = recorder.communicate(timeout=60)[1]
        assert recorder.returncode in (130, -signal.SIGINT, 125), messages
        with pytest.raises(ProcessLookupError):
            os.killpg(recorder.pid, 0)
        assert os.listdir(sh.folder) == (["perf.data"] if "wrote" in messages else [])
        if "wrote" in messages:
            assert stats(sh)["samples"] == written(messages)
            assert "unfinished" not in sh.tacho("report").stderr
            os.remove(sh.folder / "perf.data")


@pytest.mark.alone
def test_two_thousand_threads(anyone):
    messages = record(anyone, "-F", 3000, *work(anyone, "threads", 1, 2000))
    assert not anyone.privileged or "lost" not in messages
    counts = stacks(anyone)
    assert under(counts, "thread_main", "burn") + stats(anyone)["lost"] > 2000
    assert sum(counts.values()) == written(messages)


@pytest.mark.alone
def test_many_short_processes(root):
    messages = record(root, "sh", "-c", """i=0; while [ $((i += 1)) -le 10000 ]; do
        : & [ $((i % 25)) != 0 ] || wait; done""")
    assert "lost" not in messages
    assert {stack[0] for stack in stacks(root)} == {"sh"}


def test_exec_from_a_thread(anyone):
    record(anyone, *work(anyone, "exec", 60))
    assert under(stacks(anyone), "main", "split", "alpha", "burn") > 10


def test_daemon_left_behind(sh):
    with start_record(sh, "sh", "-c", "exec 3<&0; cat <&3 >/dev/null 2>&1 &") as recorder:
        assert recorder.wait(timeout=60) == 0  # the daemon ends with its input


def test_target_that_ends_during_the_attach(sh):
    for milliseconds in 1, 4, 8, 16, 30:
        with subprocess.Popen(["sleep", str(milliseconds / 1000)]) as target:
            done = sh.tacho("record", "-p", target.pid, status=None)
        assert done.returncode == 0 or done.returncode == 125 and "tacho: " in done.stderr


def test_few_descriptors(user):
    statuses = set()
    for most in [*range(5, 32, 2), 64 + 8 * os.cpu_count()]:
        done = user.tacho("record", "-o", "out", "true", status=None,
                          preexec_fn=limited(resource.RLIMIT_NOFILE, most))
        statuses.add(done.returncode)
        assert os.listdir(user.folder) == ["out"] * (done.returncode == 0)
        (user.folder / "out").unlink(missing_ok=True)
    assert statuses == {0, 125}


def test_version_1_is_still_read(reader):
    recording = ["-i", FORMATS / "recording-1.data"]  # its binaries are long gone
    counts = stacks(reader, "--no-inline", *recording)
    assert sum(counts.values()) == 56
    assert under(counts, "main", "split", "alpha", "burn") == 20
    assert (under(counts, "[truncated]"), under(counts, "[inferred]")) == (6, 3)
    assert stats(reader, "--region", "inner", *recording)["samples"] == 4
    by_rank = reader.tacho("report", "--sort", "rank", "-n", *recording)
    assert by_rank.stdout.split()[-2:] == ["56", "1"]
    assert "in place of cycles" in by_rank.stderr


def test_an_event_given_twice_is_refused(sh):
    assert "twice" in sh.tacho("record", "-e", "cpu-clock,cpu-clock", "true", status=2).stderr


def test_a_pipe_that_nobody_reads_does_not_outlast_an_interrupt(sh):
    tacho = sh.start("tacho", "record", "-e", "cpu-clock", "--call-graph=dwarf", "-z0", "-o", "-",
                     "sh", "-c", '"$0" split 200; echo over', sh.workload("record_work"))
    assert "over\n" in iter(tacho.stderr.readline, "")
    for _ in range(600):
        if tacho.poll() is None:
            tacho.terminate()
            time.sleep(0.05)
    assert tacho.poll() == -signal.SIGTERM


def test_rings_that_had_room_get_no_blame(root):
    """Linux 7.3 drops some of these samples, and counts them as it does those of a full ring."""
    messages = record(root, "-F", 20000, "--call-graph", "none", "-m", "16M", sys.executable, "-c",
                      "import time\nfor _ in range(1000): time.sleep(3e-4)")
    assert written(messages) and "filled" not in messages
