"""Waits that add up: wall time, wakers, the run queue and the time of day."""

import csv
import json
import os
import re
import struct
import time
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

import pytest
from record_tools import perf
from recordings import CLOCK_DATA, MS, Recording, folded, report, waits_recording
from terminal import Terminal

STATES = "on_cpu", "runnable", "blocked"


def times_by(shell, key, *words, of="self"):
    """{value: nanoseconds in each state}"""
    rows = report(shell, "-e", "wall-time", "--sort", key, *words)["rows"]
    return {row[key]: tuple(row[f"{of}_{state}_ns"] for state in STATES) for row in rows}


def run_waiters(shell, *words, options=()):
    """{name: (tid, life, CPU time)}"""
    done = shell.tacho("record", "--off-cpu", *options, shell.workload("waiters"), *words)
    return {name: tuple(map(int, rest)) for name, *rest in map(str.split, done.stdout.splitlines())}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_asleep(pid, threads):
    states = [(task / "stat").read_text().rsplit(")")[-1].split()[0]
              for task in Path(f"/proc/{pid}/task").iterdir()]
    return states == ["S"] * threads


@pytest.fixture
def stuck(anyone):
    process = anyone.start(anyone.workload("waiters"), "stuck")
    wait_until(lambda: is_asleep(process.pid, 3))
    yield process
    process.communicate("\n\n")
    assert process.returncode == 0, "a system call was disturbed"


def may_look_at(shell):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    return shell.uid == 0 or not scope.exists() or int(scope.read_text()) == 0


@pytest.fixture
def waker(root):
    if os.stat("/proc/self/ns/pid").st_ino != 0xEFFFFFFC:
        pytest.skip("wakers are unknown within a pid namespace")
    return root


# Real programs.

@pytest.mark.alone
def test_the_three_times_make_up_each_life(anyone):
    threads = run_waiters(anyone, "mix", 400)
    times = times_by(anyone, "tid")
    for tid, life, on_cpu in threads.values():
        assert sum(times[tid]) == pytest.approx(life, rel=0.02)
        assert times[tid][0] == pytest.approx(on_cpu, rel=0.1, abs=15 * MS)
    assert times[threads["blocker"][0]][2] == pytest.approx(600 * MS, rel=0.1)
    functions = times_by(anyone, "symbol", "--comms", "blocker", of="total")
    assert functions["take_the_lock"][2] == pytest.approx(400 * MS, rel=0.1)
    assert functions["nap"][2] == pytest.approx(200 * MS, rel=0.1)


@pytest.mark.alone
@pytest.mark.parametrize("options", [["-e", "page-faults"], ["--call-graph", "fp"],
                                     ["--call-graph", "none"], ["--call-graph", "dwarf"]])
def test_they_do_so_whatever_is_sampled(anyone, options):
    tid, life, _ = run_waiters(anyone, "mix", 100, options=options)["holder"]
    assert sum(times_by(anyone, "tid")[tid]) == pytest.approx(life, abs=50 * MS)
    assert "offcpu-time" in perf(anyone, "script", "-F", "event")


def test_threads_that_share_a_cpu_wait_for_it(anyone):
    threads = run_waiters(anyone, "crowd", 150)
    times = times_by(anyone, "tid")
    latencies = json.loads(anyone.tacho("sched", "latency", "--format", "json").stdout)["threads"]
    for tid, _, _ in threads.values():
        [row] = [row for row in latencies if row["tid"] == tid]
        assert row["total_ns"] == times[tid][1] > 75 * MS
        assert row["max_ns"] == row["longest"][0]["ns"] >= row["longest"][-1]["ns"]
        start = row["max_start_ns"]
        span = ",".join(f"{ns // 10**9}.{ns % 10**9:09}" for ns in (start, start + row["max_ns"]))
        assert times_by(anyone, "tid", "--time", span)[tid][1:] == (row["max_ns"], 0)


def test_latency_measures_by_itself(anyone):
    done = anyone.tacho("sched", "latency", "-o", "out.csv", anyone.workload("waiters"),
                        "crowd", 80)
    rows = {row["comm"]: row for row in csv.DictReader((anyone.folder / "out.csv").open())}
    assert int(rows["second"]["total_ns"]) > 40 * MS and rows["second"]["tid"] in done.stdout
    assert os.listdir(anyone.folder) == ["out.csv"]
    assert "The longest delays" in anyone.tacho("sched", "latency", "sh", "-c", "sleep 0; exit 7",
                                                status=7).stdout
    assert anyone.tacho("sched", "latency", "no-such-program", status=127).stdout == ""
    anyone.tacho("sched", "record", "-o", "a.data", "sleep", "0.01")
    assert "threads" in anyone.tacho("sched", "latency", "a.data", "--format", "json").stdout


def test_latency_from_the_schedulers_tracepoints(waker):
    done = waker.tacho("record", "-a", "--call-graph", "none", "-e",
                       "sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new",
                       waker.workload("waiters"), "crowd", 100)
    rows = json.loads(waker.tacho("sched", "latency", "--format", "json").stdout)["threads"]
    for _, tid, life, on_cpu in map(str.split, done.stdout.splitlines()):
        [row] = [row for row in rows if row["tid"] == int(tid)]
        assert row["total_ns"] == pytest.approx(int(life) - int(on_cpu), rel=0.2, abs=30 * MS)


def test_a_thread_that_never_wakes_counts_in_full(anyone, stuck):
    anyone.tacho("record", "--off-cpu", "-p", stuck.pid, "sleep", "0.3")
    times = times_by(anyone, "comm")
    assert times["stuck"] == times["idler"] and times["stuck"][:2] == (0, 0)
    assert times["stuck"][2] >= 300 * MS
    assert {row["waker"] for row in report(anyone, "--sort", "waker")["rows"]} == {"[not woken]"}
    assert re.match(rf"waiters \(pid {stuck.pid}\)  \d{{4}}-\d\d-\d\d [\d:]{{8}}, [\d.]+ m?s\n",
                    anyone.tacho("report").stdout)
    assert may_look_at(anyone) or "ptrace_scope" in anyone.tacho("report").stderr
    if may_look_at(anyone):
        stacks = ";".join(folded(anyone))
        assert "thread_main;stuck;take_the_lock;" in stacks and "[inferred]" not in stacks
        assert "thread_main;idler;wait_in_a_frame;" in stacks
        assert "wait_in_a_frame" in perf(anyone, "script")


def test_the_waker_is_who_held_the_lock(waker):
    threads = run_waiters(waker, "mix", 100)
    rows = report(waker, "--sort", "comm,waker", "--min-wait", "30ms")["rows"]
    assert {(row["waker"], row["waker_tid"]) for row in rows if row["comm"] == "blocker"} == {
        ("holder", threads["holder"][0]), ("[timer]", None)}
    stacks = Counter(folded(waker, "--wakers", "--comms", "blocker"))
    assert [stack for stack in stacks if re.search(
        r"blocker;take_the_lock;.*;\[woken by holder \d+\];.*;holder;release_the_lock;", stack)]
    assert "release_the_lock" in waker.tacho("report", "--tree", "top", "--sort", "waker").stdout


def test_a_waker_may_be_outside_the_target_and_gone(waker):
    os.mkfifo(waker.folder / "fifo")
    reader = waker.start("cat", "fifo")
    writer = waker.start("sh", "-c", "read line; echo > fifo")
    wait_until(lambda: is_asleep(reader.pid, 1) and is_asleep(writer.pid, 1))
    recorder = waker.start("tacho", "record", "--off-cpu", "-p", reader.pid)
    wait_until((waker.folder / "perf.data").exists)
    time.sleep(0.5)
    for process in writer, reader, recorder:
        process.communicate("\n")
    row = report(waker, "--sort", "waker")["rows"][0]
    assert (row["waker"], row["waker_tid"]) == ("sh", writer.pid)
    assert row["self_period"] > 400 * MS


def test_a_diff_charges_a_wait_as_the_report_does(root):
    for _ in range(2):
        run_waiters(root, "mix", 100)
    words = "-e", "offcpu-time"
    rows = json.loads(root.tacho("diff", "--format", "json", *words).stdout)["rows"]
    assert sum(row["after_self_period"] for row in rows if row["dso"] == "libc.so.6") == sum(
        row["self_period"] for row in report(root, *words)["rows"] if row["dso"] == "libc.so.6") > 0


def test_short_waits_can_be_left_unrecorded(anyone):
    threads = run_waiters(anyone, "mix", 200, options=["--min-wait", "150ms"])
    times = times_by(anyone, "tid")
    assert times[threads["napper"][0]][2] == 0 and times[threads["holder"][0]][2] >= 190 * MS
    assert "needs --off-cpu" in anyone.tacho("record", "--min-wait", "1", "true", status=2).stderr


def test_latency_says_that_short_delays_were_not_recorded(sh):
    sh.tacho("record", "--off-cpu", "--min-wait", "10s", "true")
    assert "shorter than 10.0 s were not recorded" in sh.tacho("sched", "latency").stdout


def test_the_time_of_day_is_the_clocks(sh):
    program = "import time; print(time.time()); [0 for _ in range(10**6)]; print(time.time())"
    before = time.time()
    sh.tacho("record", "-e", "cpu-clock", "python3", "-c", program)
    lines = sh.tacho("script", "-F", "tod", env={"TZ": "UTC"}).stdout.splitlines()
    dates = [datetime.fromisoformat(line.strip()).replace(tzinfo=timezone.utc).timestamp()
             for line in lines]
    assert before < dates[0] <= dates[-1] < time.time()
    assert perf(sh, "script", "-F", "tod", env={"TZ": "UTC"}).split() == " ".join(lines).split()


# Recordings whose every wait is known.

@pytest.fixture
def known(reader):
    waits_recording().save(reader.folder / "perf.data")
    return reader


def lines_of(shell, *words, zone="UTC"):
    text = shell.tacho("report", *words, env={"TZ": zone}).stdout
    return [" ".join(line.split()) for line in text.splitlines()]


TABLE = ["50.00% 50.00% - - 2.00 s poll libc.so", "41.25% 41.25% - 50.0 ms 1.60 s futex libc.so",
         "0.00% 50.00% - - 2.00 s idle app", "0.00% 41.25% - 50.0 ms 1.60 s lock app"]


def test_the_report_is_of_wall_time(known):
    assert lines_of(known)[:8] == [
        "./app 2026-03-01 23:59:59, 2.00 s",
        "wall-time: 4.00 s, of which 350 ms on a CPU, 50.0 ms runnable and 3.60 s blocked", "",
        "Self Total On CPU Runnable Blocked Function Binary", *TABLE]
    assert folded(known)["app;main;lock;futex"] == 1650 * MS
    rows = report(known)["rows"]
    assert [(row["event"], row["symbol"]) for row in rows[:3]] == [
        ("offcpu-time", "poll"), ("offcpu-time", "futex"), ("cpu-clock", "solve")]
    assert sum(row["self_period"] for row in rows) == 4000 * MS
    text = known.tacho("report", "-e", "wall-time", "--format", "csv").stdout
    assert next(csv.DictReader(text.splitlines()))["self_blocked_ns"] == str(2000 * MS)


def test_the_browser_has_the_same_table(known):
    with Terminal(known) as terminal:
        terminal.start("tacho", "report", "--tui")
        terminal.shows("Self Total On CPU Runnable Blocked Function Binary",
                       *[f"+ {line}" for line in TABLE])


def test_idle_waits_can_be_left_out(known):
    assert times_by(known, "comm", "--exclude", "idle") == {"app": (350 * MS, 50 * MS, 1600 * MS)}
    assert list(times_by(known, "comm", "--exclude", "nothing,po*")) == ["app"]
    assert times_by(known, "comm", "--min-wait", "0.2s")["app"] == (350 * MS, 0, 1500 * MS)
    assert times_by(known, "comm", "--min-wait", "200", "--time", "1s,1.01s")["app"][2] == 10 * MS
    assert report(known, "--stats", "--exclude", "main")["period"] == 2000 * MS
    assert known.tacho("script", "-F", "period", "--min-wait", "1s", "--exclude",
                       "solve,idle").stdout.split() == [str(1500 * MS)]


def test_a_wait_is_dealt_out_among_slices(known):
    assert lines_of(known, "-q", "--sort", "time", "--time-quantum", "1s", "--comms", "app") == [
        "25.00% 350 ms - 150 ms 2026-03-01 23:59:59.000",
        "50.00% - - 1.00 s 2026-03-02 00:00:00.000",
        "25.00% - 50.0 ms 450 ms 2026-03-02 00:00:01.000"]
    slices = times_by(known, "time", "--comms", "idler")
    assert list(slices.values()) == [(0, 0, 100 * MS)] * 20


@pytest.mark.parametrize("zone, span, milliseconds", [
    ("UTC", "23:59:59.9,00:00:00.2", 300), ("UTC", "0:00:00", 1000), ("UTC", "00:00:00.5", 100),
    ("UTC", "23:59", 500), ("UTC", "00:00:01,", 500), ("UTC", ",00:00:01", 1500),
    ("UTC", "00:00:00-00:00:00.25 00:00:01.0", 350), ("UTC", "500ms,00:00:00.1", 100),
    ("XXX-2", "02:00:00,02:00:00.7", 700), ("XXX-2", "00:00:00Z,00:00:00.7Z", 700),
    ("XXX-2", "2026-03-02 02:00:00,2026-03-02T02:00:01", 1000),
    ("XXX-2", "2026-03-01T19:00:00.5-05:00,2026-03-02 00:00:01.250 UTC", 750),
    ("UTC", "2026-03-03 00:00:00", 0), ("UTC", "2001-01-01 00:00,", 2000), ("UTC", "02:00:00", 0),
])
def test_time_by_the_clock(known, zone, span, milliseconds):
    found = report(known, "--stats", "--comms", "idler", "--time", span, env={"TZ": zone})
    assert found["period"] == milliseconds * MS
    assert any("runs from 2026-03-0" in note for note in found["notes"]) == (not milliseconds)


def test_a_pipe_knows_the_time_of_day(reader):
    (reader.folder / "pipe").write_bytes(waits_recording().as_pipe())
    done = reader.run("sh", "-c", "cat pipe | TZ=UTC tacho report -i - --time 00:00:00")
    assert "2026-03-01 23:59:59" in done.stdout and "wall-time: 2.00 s" in done.stdout


@pytest.mark.parametrize("span", ["24:00", "12:60", "12:00:", "2026-02-30 12:00", "12:01,12:00"])
def test_what_is_no_time_of_day(known, span):
    assert "not a range of time" in known.tacho("report", "--time", span, status=2).stderr


def test_what_a_recording_lacks_is_named(reader):
    recording = Recording()
    recording.sample("main")
    recording.save(reader.folder / "perf.data")
    for words in ["report", "--time", "12:00"], ["script", "-F", "tod"]:
        assert "time of day" in reader.tacho(*words, status=1).stderr
    for words in "report --sort waker", "report --wakers", "report --min-wait 1", "sched latency":
        assert "--off-cpu" in reader.tacho(*words.split(), status=1).stderr
    assert report(reader, "--sort", "time")["rows"][0]["time"] == "1.000000"


def test_an_older_recording_has_no_run_queue(reader):
    recording = Recording(["cpu-clock", "offcpu-time"])
    recording.features[CLOCK_DATA] = struct.pack("<II", 1, 1)  # a clock reference that is cut short
    recording.sample("main;nap", event="offcpu-time", period=30 * MS)
    recording.sample("main", 10)
    recording.save(reader.folder / "perf.data")
    assert times_by(reader, "comm") == {"app": (10 * MS, None, 30 * MS)}
    assert "Runnable" not in reader.tacho("report").stdout
    assert report(reader, "--sort", "waker")["rows"][0]["waker"] is None


@pytest.mark.parametrize("name, times, wakers", [
    ("waits-1.data", (0, None, 15589680), {None}),
    ("waits-2.data", (174757, 4673168, 29929140), {"holder", "[timer]"}),
])
def test_saved_waits_are_still_read(reader, name, times, wakers):
    recording = ["-i", Path(__file__).parents[1] / "formats" / name]
    assert times_by(reader, "comm", *recording)["blocker"] == times
    rows = report(reader, "--sort", "waker", "--comms", "blocker", *recording)["rows"]
    assert {row["waker"] for row in rows} == wakers


def test_cycles_at_a_rate_stand_for_time(reader):
    recording = Recording(["cpu_core/cycles/", "offcpu-time"])
    recording.sample("main", 3, period=12345)
    recording.sample("main;nap", event="offcpu-time", period=30 * MS)
    attr = recording.attr("cpu_core/cycles/")
    at_500_hz = attr[:16] + struct.pack("<Q", 500) + attr[24:41] + b"\4" + attr[42:]
    (reader.folder / "perf.data").write_bytes(recording.as_file().replace(attr, at_500_hz))
    assert times_by(reader, "comm") == {"app": (6 * MS, None, 30 * MS)}
    assert report(reader, "--stats")["events"][0]["period"] == 3 * 12345
