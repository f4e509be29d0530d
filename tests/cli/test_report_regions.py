"""Samples belong to the regions that are open on their thread."""

import re
import struct

import pytest
from recordings import MS, SPAN, UNSAMPLED, Recording, extra, report, samples_by


@pytest.fixture
def nested(reader):
    recording = Recording()
    recording.thread(1, "app")
    recording.thread(2, "other", pid=1)
    recording.sample("before")
    recording.begin("outer")
    recording.sample("a", 2)
    recording.begin("inner")
    recording.sample("b", 4)
    recording.sample("elsewhere", 8, tid=2)
    recording.end("outer")  # regions may overlap
    recording.sample("c", 16)
    recording.end("inner")
    recording.sample("after", 32)
    recording.save(reader.folder / "perf.data")
    return reader


def test_self_is_the_innermost_region_and_total_is_all(nested):
    assert samples_by(nested, "region") == {"outer": 2, "inner": 20, "[no region]": 41}
    assert samples_by(nested, "region", of="total") == {"outer": 6, "inner": 20, "[no region]": 41}


def test_filter(nested):
    assert samples_by(nested, "symbol", "--region", "outer") == {"a": 2, "b": 4}
    assert samples_by(nested, "symbol", "--region", "outer,inner") == {"a": 2, "b": 4, "c": 16}
    for command in "report", "script":
        for names in "iner", "outer,iner", "iner, outer":
            done = nested.tacho(command, "--region", names, status=1)
            assert "Did you mean inner?" in done.stderr


def test_a_recording_without_regions_says_so(reader):
    recording = Recording()
    recording.sample("main")
    recording.save(reader.folder / "perf.data")
    assert "has no regions" in reader.tacho("report", "--slowest", "1%", status=1).stderr


def test_slowest_keeps_exactly_the_slowest_calls(reader):
    recording = Recording()
    for call in range(200):
        recording.begin("request")
        recording.sample(f"call{call}", {17: 9, 60: 5, 199: 7}.get(call, 1))
        recording.end("request")
    recording.begin("cleanup")
    recording.sample("sweep", 20)
    recording.end("cleanup")
    recording.save(reader.folder / "perf.data")
    slowest = ["--region", "request", "--slowest", "1%"]
    assert samples_by(reader, "symbol", *slowest) == {"call17": 9, "call199": 7}
    assert "slowest 2 of the 200 calls of request" in report(reader, *slowest)["notes"][0]
    assert samples_by(reader, "symbol", "--slowest", "0.1") == {"call17": 9, "sweep": 20}
    (reader.folder / "pipe.data").write_bytes(recording.as_pipe())
    piped = reader.run("sh", "-c", "cat pipe.data | tacho report -i - --format folded "
                       "--region request --slowest 1")
    assert piped.stdout == "app;call17 9\napp;call199 7\n"


def test_a_call_that_never_ends_is_not_the_slowest(reader):
    recording = Recording()
    for name, length in ("quick", 1), ("unclosed", 1), ("slow", 5), ("quick", 1):
        recording.begin("request")
        recording.sample(name, length)
        if name != "unclosed":
            recording.end("request")
    recording.save(reader.folder / "perf.data")
    assert samples_by(reader, "symbol", "--slowest", "1%") == {"slow": 5}
    assert "1 of the 3 calls" in report(reader, "--slowest", "1%")["notes"][0]


def test_slowest_in_a_snapshot_goes_by_the_calls_that_it_holds(reader):
    recording = Recording(is_window=True)
    recording.begin("request")
    recording.time += 900 * MS
    recording.end("request")
    start = recording.time
    for name, length in ("quick", 1), ("unclosed", 1), ("slow", 5):
        recording.begin("request")
        recording.sample(name, length)
        if name != "unclosed":
            recording.end("request")
    recording.begin("request")
    recording.sample("hung")
    recording.records.append(extra(SPAN, struct.pack("<QQ", start, recording.time + 99 * MS)))
    recording.save(reader.folder / "perf.data")
    assert samples_by(reader, "symbol", "--slowest", "1%") == {"hung": 1}
    assert samples_by(reader, "symbol", "--slowest", "70%") == {"hung": 1, "slow": 5}
    assert "1 of the 3 calls of request count: they took 100 ms to 100 ms so far" in report(
        reader, "--slowest", "1%")["notes"][0]


def test_nobody_knows_whose_the_time_without_samples_was(reader):
    recording = Recording()
    recording.begin("parse")
    recording.sample("main", 2)
    recording.end("parse")
    recording.sample("main")
    recording.records.append(extra(UNSAMPLED, struct.pack("<IQQ", 0, 7, 7 * MS)))
    recording.save(reader.folder / "perf.data")
    assert samples_by(reader, "pid,tid,region") == {
        (None, None, "[unsampled]"): 7, (100, 100, "parse"): 2, (100, 100, "[no region]"): 1}


def test_a_threads_time_without_samples_is_of_the_regions_that_were_open_all_the_while(reader):
    recording = Recording(["cpu-clock", "offcpu-time", "unsampled-time"])

    def tell_of(milliseconds):
        recording.time += milliseconds * MS
        recording.sample("main", event="unsampled-time", period=milliseconds * MS)

    recording.begin("outer")
    recording.sample("main")
    tell_of(10)
    recording.begin("fill")
    recording.end("fill")
    recording.begin("nap")
    tell_of(20)
    tell_of(40)
    recording.save(reader.folder / "perf.data")
    rows = report(reader, "--sort", "region")["rows"]
    assert {row["region"]: (row["self_period"] // MS, row["total_period"] // MS)
            for row in rows} == {"outer": (11, 71), "[unsampled]": (20, 20), "nap": (40, 40)}
    assert [report(reader, "--region", name)["period"] // MS for name in ("outer", "nap")] == [
        71, 40]


def test_record_names_the_regions_that_were_left_unclosed(anyone):
    messages = anyone.tacho("record", anyone.workload("regions"), "mistakes").stderr
    for text in messages, " ".join(report(anyone)["notes"]):
        assert re.findall(r'"([\w ]+)" was left unclosed (\d+)', text) == [("never ended", "1")]


@pytest.mark.parametrize("hearing", ["all", "main"])
def test_regions_between_prctl_calls_have_their_samples(anyone, hearing):
    anyone.tacho("record", "-e", "page-faults", "-c", "1", "-D", "-1", f"--prctl={hearing}",
                 anyone.workload("regions"), "by_prctl")
    assert 1000 <= samples_by(anyone, "region")["work"] < 1020


def test_samples_of_four_threads_land_in_their_regions(anyone):
    anyone.tacho("record", "-e", "cpu-clock", "-F", "5000", anyone.workload("report_regions"),
                 "threads")
    found = samples_by(anyone, "symbol,region", of="total")
    right = found["parse_loop", "parse"] + found["solve_loop", "solve"]
    loops = "parse_loop", "solve_loop"
    in_loops = sum(count for (symbol, _), count in found.items() if symbol in loops)
    assert in_loops > 500 and right >= 0.995 * in_loops
    assert len(samples_by(anyone, "tid", "--region", "solve")) == 4


@pytest.mark.alone
def test_slowest_finds_a_path_taken_once_in_100_calls(sh):
    sh.tacho("record", "-e", "cpu-clock", sh.workload("report_regions"), "tail")
    everything = samples_by(sh, "symbol", "--region", "request", of="total")
    assert everything["slow_path"] < 0.7 * everything["main"]
    tail = samples_by(sh, "symbol", "--region", "request", "--slowest", "1%", of="total")
    assert tail["slow_path"] > 0.9 * tail["main"]


def test_ranks_of_real_recordings(sh):
    for rank in range(3):
        sh.tacho("record", "-e", "page-faults", "-c", "1", "-o", "rank%r.data",
                 sh.workload("report_maze"), 100 * (1 + rank),
                 env={"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": "3"})
    files = sorted(sh.folder.glob("rank*.data"))
    found = samples_by(sh, "rank", "--symbol-filter", "room_", *files)
    assert all(abs(found[rank] - 100 * (1 + rank)) < 10 for rank in range(3)), found
