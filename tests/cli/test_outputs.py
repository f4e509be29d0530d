"""No output destroys a result."""

import json
import os
import re
import resource
import shutil
import signal
from pathlib import Path

import pytest
from record_tools import record, start_record, stats, work
from stat_tools import saved, start_stat, wait_until
from viewers import known_recording

VERSION_1 = Path(__file__).parent.parent / "formats" / "stat-1.json"
WRITERS = ["tacho stat -o {} true", "tacho stat -I 1000 --format json -o {} true",
           "tacho merge -o {} saved.json", "tacho compare -o {} saved.json",
           "tacho report -q -o {}", "tacho script -o {}", "tacho diff -q -o {} perf.data perf.data"]
LIBRARY = "TACHO_OUTPUT={} compare_pages 0 1"


def with_inputs(shell):
    shell.workload("compare_pages")
    shutil.copy(VERSION_1, shell.folder / "saved.json")
    known_recording().save(shell.folder / "perf.data")
    return shell


def contents(shell):
    return {path.name: path.read_bytes() for path in shell.folder.iterdir()}


def in_own_mounts(root, script):
    if root.run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    return root.run("unshare", "-m", "sh", "-c", script)


@pytest.mark.parametrize("command", WRITERS + [LIBRARY])
def test_a_full_disk_keeps_the_earlier_result(root, command):
    done = in_own_mounts(with_inputs(root), f"""
        mkdir disk && mount -t tmpfs -o size=64k none disk && echo earlier >disk/out || exit
        cat /dev/zero >disk/rest 2>/dev/null
        {command.format("disk/out")}; ls -A disk; cat disk/out""")
    assert done.stdout == "out\nrest\nearlier\n"
    assert ("No space left" in done.stderr) == (command != LIBRARY)


@pytest.mark.parametrize("command", WRITERS[:2] + [LIBRARY])
def test_a_file_keeps_its_mode_and_its_links(anyone, command):
    with_inputs(anyone).run("sh", "-ec", "echo earlier >real; chmod 640 real; ln -s real out; "
                            + command.format("out"))
    assert (anyone.folder / "out").is_symlink() and (anyone.folder / "real").stat().st_size > 100
    assert (anyone.folder / "real").stat().st_mode & 0o777 == 0o640
    assert set(contents(anyone)) == {"saved.json", "perf.data", "real", "out"}


@pytest.mark.parametrize("command", WRITERS[1:2] + [LIBRARY])
def test_a_file_that_cannot_be_replaced_is_written_into(root, user, command):
    long_text = "seq 100000 >real"
    in_own_mounts(with_inputs(root), f"{long_text}; touch out; mount --bind real out; "
                  + command.format("out"))
    user.run("sh", "-ec", f"{long_text}; chmod 500 .; {command.format('real')}; chmod 700 .")
    for shell in root, user:
        assert json.loads((shell.folder / "real").read_text())["exit_status"] == 0


@pytest.mark.parametrize("command", WRITERS + ["tacho stat --append -o {} true"])
def test_a_recording_is_not_overwritten_with_text(sh, command):
    shutil.copy(with_inputs(sh).folder / "perf.data", sh.folder / "a.data")
    before = contents(sh)
    done = sh.run("sh", "-c", command.format("a.data"), status=None)
    assert done.returncode and "a.data is a recording" in done.stderr and contents(sh) == before


@pytest.mark.parametrize("packer", ["gzip", "zstd"])
def test_nor_is_a_packed_one(sh, packer):
    with_inputs(sh).need(packer)
    sh.run("sh", "-ec", f"{packer} <perf.data >packed; {packer} <saved.json >other")
    before = contents(sh)
    assert "packed is a recording" in sh.tacho("report", "-o", "packed", status=1).stderr
    assert contents(sh) == before
    sh.tacho("report", "-o", "other")


def test_a_profile_on_the_standard_input_is_not_overwritten(sh):
    (sh.folder / "stacks").write_text("main;solve 3\n")
    assert "overwrite" in sh.run("sh", "-c", "tacho report -i - -o stacks <stacks", status=2).stderr
    assert contents(sh) == {"stacks": b"main;solve 3\n"}


def test_the_library_moves_a_recording_aside(sh):
    before = contents(with_inputs(sh))
    sh.run("sh", "-c", LIBRARY.format("perf.data"))
    assert contents(sh)["perf.data.1"] == before["perf.data"]


@pytest.mark.parametrize("command", [
    "merge -o ./saved.json saved.json", "compare -o saved.json true saved.json",
    "stat --baseline saved.json --budget 'wall-time<=+1s' -o saved.json true",
    "compare --baseline saved.json --budget 'wall-time<=+1s' -o saved.json true",
    "stat -o saved.json cat saved.json", "stat -o saved.json cat <saved.json",
    "compare -o saved.json 'cat saved.json'", "stat -o saved.json ./saved.json",
    "record -o saved.json cat saved.json"])
def test_an_output_that_is_an_input_is_refused(sh, command):
    before = contents(with_inputs(sh))
    assert "overwrite an input" in sh.run("sh", "-c", "tacho " + command, status=2).stderr
    assert contents(sh) == before


def test_a_kill_keeps_the_earlier_result_and_leaves_nothing(sh):
    (sh.folder / "stat.json").write_text("earlier")
    with start_stat(sh, "sh", "-c", "echo; read line") as tacho:
        tacho.stdout.readline()
        tacho.kill()
    assert contents(sh) == {"stat.json": b"earlier"}


def test_the_intervals_so_far_survive_a_kill(sh):
    path = sh.folder / "stat.json"
    with start_stat(sh, "-I", 5, "cat") as tacho:
        wait_until(lambda: path.exists() and path.read_text().count("at_ns") >= 3)
        tacho.send_signal(signal.SIGSTOP)  # so that the kill is not in the middle of a write
        os.waitid(os.P_PID, tacho.pid, os.WSTOPPED)
        tacho.kill()
    assert saved(sh)["unfinished"] and len(saved(sh)["intervals"]) >= 3
    assert "never ended" in sh.tacho("merge", "stat.json", status=1).stderr


def test_intervals_in_a_pipe_make_one_document(sh):
    done = sh.tacho("stat", "-I", 5, "--interval-count", 3, "--format", "json", "-o", "-", "sleep",
                    1000, status=143)
    assert len(json.loads(done.stdout)["intervals"]) == 3 and "unfinished" not in done.stdout


def two_good_recordings(sh):
    for _ in range(2):
        record(sh, *work(sh, "split", 20))
    return contents(sh)


def test_a_recording_made_in_vain_changes_nothing(sh):
    before = two_good_recordings(sh)
    assert "wrote" not in record(sh, "--function", "typo", *work(sh, "split", 20), status=125)
    assert contents(sh) == before and set(before) == {"perf.data", "perf.data.old"}


@pytest.mark.parametrize("fails", [False, True])
def test_failed_and_empty_runs_push_no_good_recording_out(sh, fails):
    before = two_good_recordings(sh)
    try:
        os.setxattr(sh.folder, "user.test", b"")
    except OSError:
        if fails:
            pytest.skip("the temporary folder has no extended attributes")
    words = ["sh", "-c", '"$@"; exit 1', "sh", *work(sh, "split", 10)] if fails else [
        "-D", -1, "true"]
    for _ in range(3):
        record(sh, *words, status=int(fails))
    after = contents(sh)
    assert (after["perf.data.old"], after["perf.data.older"]) == (
        before["perf.data"], before["perf.data.old"])
    record(sh, *work(sh, "split", 20))
    assert contents(sh)["perf.data.old"] == before["perf.data"]


def test_concurrent_recordings_all_survive(anyone):
    before = two_good_recordings(anyone)
    recorders = [start_record(anyone, "sh", "-c", '"$@"; echo; read line', "sh",
                              *work(anyone, "split", 20)) for _ in range(4)]
    for recorder in recorders:
        recorder.stdout.readline()
    told = [re.search(r"wrote ([\d,]+) samples .* to (\S+);", each.communicate("\n")[1]).groups()
            for each in recorders]
    assert {name for _, name in told} == set(contents(anyone)) - {"perf.data.old"}
    assert len(contents(anyone)) == 5 and contents(anyone)["perf.data.old"] == before["perf.data"]
    for samples, name in told:
        assert stats(anyone, "-i", name)["samples"] == int(samples.replace(",", ""))


def test_low_memory_gives_the_whole_result_or_says_so(sh):
    if os.environ.get("TACHO_SANITIZE"):
        pytest.skip("a sanitizer needs terabytes of address space")
    program = Path(shutil.copy(work(sh)[0], sh.folder / "large"))
    os.truncate(program, 300 << 20)

    def within(megabytes, *words):
        done = sh.tacho(*words, status=None, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_AS, (megabytes << 20, resource.RLIM_INFINITY)))
        assert done.returncode == 0 or (done.returncode, done.stderr) == (
            125, "tacho: out of memory\n")
        return done
    assert within(250, "record", "sh", "-c", "ulimit -Sv unlimited; exec ./large split 50"
                  ).returncode == 125
    record(sh, program, "split", 50)
    whole = sh.tacho("report").stdout
    assert {within(size, "report").stdout for size in range(20, 420, 30)} == {"", whole}
