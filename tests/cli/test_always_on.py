"""A recorder that runs for good: snapshots of its last part, and a file for each window."""

import os
import re
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from record_tools import number, perf_stacks, stacks, under
from recordings import report
from stat_tools import Control, order, wait_until

FAULTS = ["-e", "page-faults", "-c", "1", "--call-graph", "unwind,1024"]
CLOCK = ["-e", "cpu-clock"]
ACK = b"ack\n\0"


@pytest.fixture
def start():
    """Starts a recorder of flight_server, which is ready for orders."""
    started = []

    def start_recorder(shell, *words, program=None, before=()):
        recorder = shell.start(*before, "tacho", "record", *words,
                               program or shell.workload("flight_server"))
        started.append(recorder)
        order(recorder, "alpha 0")
        return recorder

    yield start_recorder
    for recorder in started:
        recorder.kill()
        recorder.stdin.close()


def finish(recorder, status=0, last_order=""):
    """Gives the messages, on one line."""
    messages = recorder.communicate(last_order, timeout=120)[1]
    assert recorder.returncode == status, messages
    assert "Sanitizer" not in messages and "runtime error:" not in messages, messages
    return " ".join(messages.split())


def windows(shell):
    return sorted(path.name for path in shell.folder.glob("perf.data." + "[0-9]" * 16))


def touched(shell, path):
    """The pages of alpha and of beta, in whole stacks."""
    counts = stacks(shell, "-i", path)
    return tuple(sum(count for stack, count in counts.items()
                     if stack[0] == "flight_server" and "main" in stack and stack[-1] == name)
                 for name in ("alpha", "beta"))


def unsampled(shell, *paths):
    folded = shell.tacho("report", "--format", "folded", *paths, status=None).stdout
    return sum(map(int, re.findall(r"\[unsampled\] (\d+)", folded)))


def copy_of_server(shell):
    return Path(shutil.copy(shell.workload("flight_server"), shell.folder))


# Snapshots.

@pytest.mark.parametrize("way", ["signal", "control", "library"])
def test_a_snapshot_has_all_so_far_and_the_run_goes_on(anyone, start, way):
    recorder = start(anyone, *FAULTS, "--last", "10m", *Control.option)
    order(recorder, "alpha 30")
    assert not list(anyone.folder.glob("*perf.data*"))
    if way == "signal":
        recorder.send_signal(signal.SIGUSR2)
    elif way == "library":
        order(recorder, "snapshot")
    else:
        assert Control(anyone).say("snapshot\n") == ACK and windows(anyone)
    wait_until(lambda: windows(anyone))
    order(recorder, "beta 20")
    finish(recorder)
    assert [touched(anyone, path) for path in windows(anyone)] == [(30, 0), (30, 20)]


def test_what_is_older_is_let_go(sh, start):
    recorder = start(sh, *FAULTS, "--last", "2s")
    order(recorder, "alpha 30")
    time.sleep(2.1)
    finish(recorder, last_order="beta 20\n")
    assert [touched(sh, path) for path in windows(sh)] == [(0, 20)]
    assert under(perf_stacks(sh, "-i", *windows(sh)), "main", "obey", "beta") == 20


def test_memory_for_samples_is_bounded(sh, start):
    recorder = start(sh, *FAULTS, "--last", "10m", "--max-size", "20K", *Control.option)
    control = Control(sh)
    for _ in range(20):
        order(recorder, "alpha 1000")
        assert control.say("snapshot\n") == ACK  # so the rings are empty again
    finish(recorder, last_order="beta 20\n")
    alphas, betas = touched(sh, windows(sh)[-1])
    assert alphas < 10000 and betas == 20
    assert "covers only the last" in sh.tacho("report", "-i", windows(sh)[-1]).stderr


def test_a_crash_leaves_a_snapshot(anyone, start):
    recorder = start(anyone, *FAULTS, "--last", "10m")
    finish(recorder, 128 + signal.SIGABRT, "beta 20\ncrash\n")
    assert [touched(anyone, path) for path in windows(anyone)] == [(0, 20)]


def test_overwrite_writes_no_sample_twice(sh, start):
    recorder = start(sh, *FAULTS, "--overwrite", "--tail-synthesize", *Control.option)
    order(recorder, "alpha 30")
    assert Control(sh).say("snapshot\n") == ACK
    finish(recorder, last_order="beta 20\n")
    assert [touched(sh, path) for path in [*windows(sh), "perf.data"]] == [(30, 0), (0, 20)]


def test_requests_for_snapshots_harm_no_other_run(sh, start):
    assert sh.run(sh.workload("flight_server"), input="snapshot\n").stdout == "done\n"
    recorder = start(sh, *FAULTS)
    recorder.send_signal(signal.SIGUSR2)
    order(recorder, "snapshot")
    assert "SIGUSR2 was ignored" in finish(recorder, last_order="alpha 30\n")
    assert not windows(sh) and touched(sh, "perf.data") == (30, 0)


# Triggers.

def test_a_stall_leaves_one_snapshot_that_names_its_cause(anyone, start):
    server = copy_of_server(anyone)
    recorder = start(anyone, *CLOCK, "--off-cpu", "--last", "10m", "--trigger", "request>900ms",
                     program=server)
    for milliseconds in [0] * 50 + [1000] + [0] * 50:
        order(recorder, f"request {milliseconds}")
    wait_until(lambda: windows(anyone))
    assert finish(recorder).count('as region "request" took') == 1
    server.unlink()
    snapshot, _ = windows(anyone)
    counts = stacks(anyone, "-i", snapshot, "--region", "request")
    assert under(counts, "serve", "slow_lookup") > 0.5 * sum(counts.values())
    assert 'because region "request" took' in anyone.tacho("report", "-i", snapshot).stdout


def test_a_call_that_never_ends_fires_too(sh, start):
    recorder = start(sh, *CLOCK, "--last", "1s", "--trigger", "request > 50ms")
    order(recorder, "begin")
    wait_until(lambda: windows(sh))
    assert finish(recorder).count("had not ended after") == 1


def test_a_trigger_with_a_wrong_name_is_pointed_out(sh, start):
    recorder = start(sh, *CLOCK, "--trigger", "reqest>1us")
    assert 'no region "reqest" ran' in finish(recorder, last_order="request 1\n")
    assert len(windows(sh)) == 1


# Rotation.

def test_each_window_stands_alone(anyone, start):
    server = copy_of_server(anyone)
    recorder = start(anyone, *FAULTS, "--switch-output", *Control.option, program=server)
    control = Control(anyone)
    for words in ["alpha 30", "begin", "beta 20", "alpha 5", "end"]:
        order(recorder, words)
        assert control.say("snapshot\n") == ACK
    finish(recorder, last_order="beta 7\n")
    paths = windows(anyone)
    assert under(perf_stacks(anyone, "-i", paths[2]), "main", "obey", "beta") == 20
    server.unlink()
    assert [touched(anyone, path) for path in paths] == [
        (30, 0), (0, 0), (0, 20), (5, 0), (0, 0), (0, 7)]
    assert under(stacks(anyone, "-i", paths[2], "--region", "request"), "beta") == 20
    assert sorted(os.listdir(anyone.folder)) == paths


@pytest.mark.parametrize("events", [FAULTS, ["-e", "{page-faults,minor-faults}:S", *FAULTS[2:]]])
@pytest.mark.parametrize("mode", ["--switch-output", "--last=10m"])
def test_the_files_of_one_run_read_as_one_recording(sh, start, mode, events):
    server = copy_of_server(sh)
    recorder = start(sh, *events, mode, *Control.option, program=server)
    control = Control(sh)
    for words in ["alpha 30", "request 0", "begin", "beta 20", "alpha 5", "end", "request 0"]:
        order(recorder, words)
        assert control.say("snapshot\n") == ACK
    finish(recorder, last_order="beta 7\n")
    server.unlink()
    paths = windows(sh)

    def pages(*words):
        found = {row["symbol"]: row["self_period"] for row in report(sh, *words)["rows"]
                 if row["event"] == "page-faults"}
        return found.get("alpha"), found.get("beta")

    assert pages(*paths) == pages(*reversed(paths), paths[3]) == (35, 27)
    assert pages(*paths, "--slowest", "1%") == (5, 20)
    assert "slowest 1 of the 3 calls" in report(sh, *paths, "--slowest", "1%")["notes"][0]
    if mode == "--switch-output":
        assert pages(paths[0], paths[4], paths[-1], "--region", "request") == (5, None)


def test_a_span_of_time_goes_by_the_whole_run(sh, start):
    recorder = start(sh, *CLOCK, "--off-cpu", "--switch-output=100ms")
    finish(recorder, last_order="request 500\n")
    times = report(sh, *windows(sh), "-e", "wall-time", "--time", "150ms,400ms", "--sort", "comm")
    assert sum(row["self_period"] for row in times["rows"]) == pytest.approx(250e6, rel=0.1)


def test_other_runs_are_added_up(sh, start):
    for _ in range(2):
        finish(start(sh, *FAULTS, "--last", "10m"), last_order="beta 7\n")
    assert under(stacks(sh, *windows(sh)), "obey", "beta") == 14


def test_a_region_that_the_gate_opens_on_has_its_samples(anyone, start):
    recorder = start(anyone, *FAULTS, "-D", "-1", "--switch-output", *Control.option)
    control = Control(anyone)
    for words in ["request 0", "begin", "alpha 30"]:
        order(recorder, words)
    assert control.say("enable\n") == ACK
    order(recorder, "beta 20")
    assert control.say("snapshot\n") == ACK
    finish(recorder, last_order="end\n")
    counts = stacks(anyone, windows(anyone)[0], "--region", "request")
    assert (under(counts, "alpha"), under(counts, "beta")) == (0, 20)
    assert "1 of the 1 calls" in report(anyone, *windows(anyone), "--slowest", "1%")["notes"][0]


def test_a_region_that_opens_right_after_exec_stays_open(sh):
    (sh.folder / "orders").write_text("begin\nrequest 300\nbeta 20\nend\n")
    sh.tacho("record", *FAULTS, "--switch-output=200ms", "sh", "-c", 'sleep 0.1; exec "$0" <orders',
             sh.workload("flight_server"))
    reports = [sh.tacho("report", "--format", "folded", "--region", "request", "-i", path,
                        status=None).stdout for path in windows(sh)]
    assert sum(map(int, re.findall(r";beta (\d+)", "".join(reports)))) == 20


@pytest.mark.parametrize("when", ["100ms", "30K"])
def test_no_sample_is_lost_or_doubled(sh, start, when):
    recorder = start(sh, *FAULTS, "-z0", f"--switch-output={when}")
    rounds = 0
    while len(windows(sh)) < 4:
        order(recorder, "jobs 5")
        order(recorder, "beta 20")
        rounds += 1
        time.sleep(0.01)
    messages = finish(recorder)
    total = sum((stacks(sh, "-i", path) for path in windows(sh)), Counter())
    assert under(total, "job", "alpha") >= 5 * rounds  # and those of its code, after each fork
    assert under(total, "main", "obey", "beta") == 20 * rounds
    assert sum(total.values()) == number(r"wrote ([\d,]+) samples [^w]*files in all", messages)


def test_a_wait_is_shared_out_among_the_windows(sh, start):
    recorder = start(sh, *CLOCK, "--off-cpu", "--switch-output=100ms")
    began = time.monotonic()
    order(recorder, "request 500")
    elapsed = time.monotonic() - began
    finish(recorder)
    parts = [under(stacks(sh, "-i", path), "slow_lookup") for path in windows(sh)]
    assert sum(map(bool, parts)) >= 5 and 0.49e9 < sum(parts) < (elapsed + 0.01) * 1e9


def test_a_wait_that_windows_cut_is_recorded_by_its_whole_length(anyone, start):
    recorder = start(anyone, *CLOCK, "--off-cpu", "--min-wait", "400ms", "--switch-output=100ms")
    finish(recorder, last_order="request 500\n")
    assert under(stacks(anyone, *windows(anyone)), "slow_lookup") > 0.49e9
    for path in windows(anyone):
        assert "Waits shorter than 400 ms were not recorded." in report(anyone, path)["notes"]


@pytest.mark.parametrize("mode", ["--switch-output", "--last=10m"])
def test_a_wait_that_windows_cut_is_read_as_one(anyone, start, mode):
    recorder = start(anyone, *CLOCK, "--off-cpu", mode, *Control.option)
    control = Control(anyone)
    time.sleep(0.3)  # the server waits for an order, which ends the wait after the snapshot
    assert control.say("snapshot\n") == ACK
    time.sleep(0.3)
    order(recorder, "alpha 0")
    finish(recorder)
    first, last = windows(anyone)
    paths = [first, last] if mode == "--switch-output" else [last]
    rows = report(anyone, *paths, "--sort", "waker", "--min-wait", "550ms")["rows"]
    assert len(rows) == 1 and rows[0]["waker"] != "[not woken]"
    assert rows[0]["self_period"] > 0.59e9
    assert report(anyone, first, "--sort", "waker")["rows"][0]["waker"] == "[not woken]"


def test_a_wait_may_be_longer_than_its_snapshot(anyone, start):
    recorder = start(anyone, *CLOCK, "--off-cpu", "--last", "200ms", *Control.option)
    time.sleep(0.6)
    assert Control(anyone).say("snapshot\n") == ACK
    finish(recorder)
    words = windows(anyone)[0], "--sort", "waker", "--min-wait"
    assert report(anyone, *words, "500ms")["period"] == 200_000_000
    assert report(anyone, *words, "1000s")["period"] == 0


def test_time_without_samples_counts_once_where_snapshots_overlap(user, start):
    if user.sees_kernel:
        pytest.skip("this user may sample the kernel")
    recorder = start(user, *CLOCK, "--last=10m", *Control.option, "sh", "-c",
                     'dd if=/dev/urandom of=/dev/null bs=1M count=200; exec "$0"')
    assert Control(user).say("snapshot\n") == ACK
    finish(recorder, last_order="request 1000\n")
    paths = windows(user)
    assert unsampled(user, *paths) == pytest.approx(unsampled(user, paths[-1]), rel=0.05)


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
def test_time_without_samples_is_in_the_window_that_had_it(user, start, mode):
    if user.sees_kernel:
        pytest.skip("this user may sample the kernel")
    recorder = start(user, *CLOCK, mode, *Control.option, "sh", "-c",
                     'dd if=/dev/urandom of=/dev/null bs=1M count=200; exec "$0"')
    assert Control(user).say("snapshot\n") == ACK
    finish(recorder)
    paths = [*windows(user), "perf.data"][:2]
    first, second = (unsampled(user, path) for path in paths)
    assert first > sum(stacks(user, "-i", windows(user)[0]).values()) and first > second
    assert unsampled(user, *paths) == first + second


@pytest.mark.parametrize("how", ["map", "dump"])
def test_generated_code_has_names_in_each_window(sh, how):
    done = sh.tacho("record", *CLOCK, "-F", 2000, "-z0", "--switch-output=25K",
                    sh.workload("jit_phases"), how, 600, "generated")
    for path in [Path(f"/tmp/perf-{int(done.stdout)}.map"), *sh.folder.glob("jit-*.dump")]:
        path.unlink(missing_ok=True)
    parts = [stacks(sh, "-i", path) for path in windows(sh)]
    assert sum(bool(under(counts, "spin")) for counts in parts) >= 2
    assert all(under(counts, "generated", "spin") == under(counts, "spin") for counts in parts)


@pytest.mark.parametrize("how, names", [("exec", ["before", "after"]), ("fork", ["after"])])
def test_generated_code_keeps_its_names_in_the_windows_after(sh, how, names):
    done = sh.tacho("record", *CLOCK, "-F", 2000, "-z0", "--switch-output=25K",
                    sh.workload("jit_phases"), how, 600, *names)
    Path(f"/tmp/perf-{int(done.stdout)}.map").unlink()
    parts = [stacks(sh, "-i", path) for path in windows(sh)]
    last = [counts for counts in parts if under(counts, "spin")][-1]
    assert under(last, "after", "spin")
    assert all(sum(under(counts, name, "spin") for name in names) == under(counts, "spin")
               for counts in parts)


def test_only_the_newest_files_of_this_run_stay(sh, start):
    (sh.folder / "perf.data.2001010100000000").write_text("of another run")
    recorder = start(sh, *FAULTS, "--switch-output", "--switch-max-files", 2, *Control.option)
    control = Control(sh)
    for pages in 1, 2, 3:
        order(recorder, f"alpha {pages}")
        assert control.say("snapshot\n") == ACK
    finish(recorder, last_order="alpha 4\n")
    assert [touched(sh, path) for path in windows(sh)[1:]] == [(3, 0), (4, 0)]


def test_max_size_ends_the_run(sh, start):
    recorder = start(sh, *FAULTS, "-z0", "--max-size", "50K")
    recorder.stdin.write("alpha 600\n")
    recorder.stdin.flush()
    recorder.wait(timeout=120)
    assert "--max-size ended the recording" in finish(recorder, 128 + signal.SIGTERM)
    assert touched(sh, "perf.data")[0] > 100


def test_files_that_nothing_maps_are_let_go(sh, start):
    def holds_server():
        return str(server) in Path(f"/proc/{recorder.pid}/maps").read_text()

    server = copy_of_server(sh)
    recorder = start(sh, *FAULTS, "--switch-output", *Control.option, "sh", "-c",
                     '"$0"; echo done; "$1"', server)
    control = Control(sh)
    assert control.say("snapshot\n") == ACK and holds_server()
    order(recorder, "crash")
    for _ in range(8):
        order(recorder, "jobs 3")
        assert control.say("snapshot\n") == ACK
    assert not holds_server()
    finish(recorder, last_order="beta 20\n")
    assert touched(sh, windows(sh)[-1]) == (0, 20)


# Survival.

def test_sigkill_spoils_no_finished_window(sh, start):
    recorder = start(sh, *FAULTS, "--switch-output", *Control.option)
    order(recorder, "alpha 30")
    assert Control(sh).say("snapshot\n") == ACK
    order(recorder, "beta 20")
    wait_until(lambda: "beta 20" in sh.tacho("report", "--format", "folded", status=None).stdout)
    recorder.kill()
    finish(recorder, -signal.SIGKILL)
    assert [touched(sh, path) for path in [*windows(sh), "perf.data"]] == [(30, 0), (0, 20)]
    assert "unfinished" not in sh.tacho("report", "-i", *windows(sh)).stderr


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
def test_a_full_disk_spoils_no_finished_window_and_ends_nothing(root, start, mode):
    if root.run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    on_small_disk = ["unshare", "-m", "sh", "-c", """
        mkdir disk && mount -t tmpfs -o size=1M none disk || exit
        "$@"; status=$?; cp disk/perf.data* .; exit $status""", "sh"]
    recorder = start(root, *FAULTS, "-z0", mode, "-o", "disk/perf.data", *Control.option,
                     before=on_small_disk)
    filler = Path(f"/proc/{recorder.pid}/root{root.folder}/disk/filler")
    control = Control(root)
    order(recorder, "alpha 30")
    assert control.say("snapshot\n") == ACK
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(1 << 20))
    order(recorder, "alpha 500")
    control.say("snapshot\n")
    filler.unlink()
    control.say("snapshot\n")
    order(recorder, "beta 20")
    assert control.say("snapshot\n") == ACK
    assert re.search("No space left.* samples were not written", finish(recorder, 125))
    assert touched(root, windows(root)[0]) == (30, 0)
    assert (0, 20) in [touched(root, path) for path in windows(root)[-2:]]
    assert under(perf_stacks(root, "-i", windows(root)[0]), "obey", "alpha") >= 30


@pytest.mark.parametrize("words, cause", [
    ("--last 30", "not a time"), ("--last 1ms", "10ms or more"),
    ("--switch-output=often", "not signal, a size"), ("--max-size 10", "not a size"),
    ("--trigger request", "not a region and a time"), ("--trigger >1ms", "not a region"),
    ("--trigger request>1m", "would not fit"), ("--switch-max-files 2", "needs --switch-output"),
    ("--last 1s --switch-output=1M", "no file grows")])
def test_bad_options_are_refused(reader, words, cause):
    assert cause in reader.tacho("record", *words.split(), "true", status=2).stderr


def test_a_place_that_cannot_take_snapshots_is_refused_at_once(sh):
    for place, cause in ("-", "is not one"), ("missing/perf.data", "cannot create"):
        done = sh.tacho("record", "--last", "1s", "-o", place, "touch", "ran", status=125)
        assert cause in done.stderr and not os.listdir(sh.folder)
