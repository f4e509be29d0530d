"""Recordings as other programs write and pack them, and ours as others want them."""

import gzip
import json
import struct
import subprocess

import pytest
from recordings import EVENT_TYPE, EXIT, MS, SAMPLE, Recording, folded, record, samples_by

KERNEL_CONTEXT, DEFERRED_CONTEXT = 2**64 - 128, 2**64 - 640
CALLCHAIN_DEFERRED, TRACING_DATA, SIMPLEPERF_TRACING_DATA = 22, 66, 32777
FREQ_FLAG, DEFER_FLAG = 1 << 10, 1 << 38
IN_KERNEL = 0xffff800000000010  # below any of its symbols


def hundred():
    recording = Recording()
    recording.sample("main;work", 100)
    return recording


def zstd(data, *options):
    return subprocess.run(["zstd", "-q", *options], input=data, capture_output=True,
                          check=True).stdout


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
@pytest.mark.parametrize("form", [Recording.as_file, Recording.as_pipe])
def test_a_packed_recording_from_a_file_or_a_pipe(reader, pack, form):
    reader.need("zstd")
    plain = form(hundred())
    (reader.folder / "perf.data").write_bytes(pack(plain[:999]) + pack(plain[999:]))
    assert folded(reader) == {"app;main;work": 100}
    assert folded(reader, "--time", "0%-50%") == {"app;main;work": 50}
    for source in "cat perf.data | tacho script -i -", "tacho script -i - < perf.data":
        done = reader.run("sh", "-c", source)
        assert (done.stdout.count(" work+"), done.stderr) == (100, "")


def test_packing_that_is_cut_or_damaged(reader):
    packed = gzip.compress(hundred().as_file(), compresslevel=0)
    (reader.folder / "perf.data").write_bytes(packed[:-2000])
    assert "is cut short" in reader.tacho("report").stderr
    (reader.folder / "perf.data").write_bytes(packed[:-500] + b"\xff" + packed[-499:])
    assert "gzip packing is damaged" in reader.tacho("report", status=1).stderr


def test_a_bomb_is_refused(reader):
    rounds = gzip.compress(record(68, bytes(32760)) * 1024)
    (reader.folder / "perf.data").write_bytes(gzip.compress(hundred().as_pipe()) + rounds * 100)
    assert "more than 400 times its size" in reader.tacho("report", status=1).stderr


class Flagged(Recording):
    def __init__(self, flags, rate=1, **more):
        super().__init__(**more)
        self.flags, self.rate = flags, rate

    def attr(self, event):
        attr = bytearray(super().attr(event))
        struct.pack_into("<Q", attr, 16, self.rate)
        struct.pack_into("<Q", attr, 40, struct.unpack_from("<Q", attr, 40)[0] | self.flags)
        return bytes(attr)

    def deferring_sample(self, tid, cookie):
        self.records.append(record(SAMPLE, struct.pack(
            "<QQII8Q", 1, IN_KERNEL, tid, tid, self.time, 0, MS, 4, KERNEL_CONTEXT, IN_KERNEL,
            DEFERRED_CONTEXT, cookie), 1))
        self.time += MS

    def deferred_chain(self, tid, cookie, stack):
        frames = [self.address(frame, tid) for frame in reversed(stack.split(";"))]
        self.sideband(CALLCHAIN_DEFERRED,
                      struct.pack(f"<QQ{len(frames)}Q", cookie, len(frames), *frames), tid)


def test_deferred_chains_join_their_samples(reader):
    recording = Flagged(DEFER_FLAG)
    for tid, name in (1, "one"), (2, "two"):
        recording.thread(tid, name)
        recording.sample("main", tid=tid)
    for cookie in range(7, 2007):
        recording.deferring_sample(1, cookie)
        recording.deferring_sample(2, cookie)
        recording.deferring_sample(1, cookie)
        recording.deferred_chain(2, cookie, "main;save;write")
        recording.deferred_chain(1, cookie, "main;load;read")
    recording.save(reader.folder / "perf.data")
    whole = {"one;main": 1, "one;main;load;read;[unknown]": 4000,
             "two;main": 1, "two;main;save;write;[unknown]": 2000}
    assert folded(reader) == whole
    script = reader.tacho("script", "-F", "time")
    times = [float(word.strip(":")) for word in script.stdout.split()]
    assert times == sorted(times) and "deferred" not in script.stderr

    recording.deferring_sample(1, 1)
    recording.deferred_chain(1, 2, "main;other")
    recording.deferring_sample(1, 3)
    recording.sideband(EXIT, struct.pack("<IIIIQ", 1, 1, 1, 1, recording.time), 1)
    recording.deferring_sample(2, 4)
    recording.save(reader.folder / "perf.data")
    assert folded(reader) == {**whole, "one;[unknown]": 2, "two;[unknown]": 1}
    assert "lacks the deferred user stacks of 3 samples" in reader.tacho("report").stderr


@pytest.mark.parametrize("kind", [TRACING_DATA, SIMPLEPERF_TRACING_DATA])
def test_simpleperf_keeps_tracing_data_inside_its_record(reader, kind):
    formats = (b"\x17\x08\x44tracing0.5\0\0\x08" + struct.pack("<I", 4096) + b"header_page\0" +
               bytes(8) + b"header_event\0" + bytes(24))
    recording = hundred()
    recording.records.insert(0, record(kind, struct.pack("<I", len(formats)) +
                                       formats.ljust(128, b"\0")))
    recording.save(reader.folder / "perf.data")
    assert samples_by(reader, "symbol") == {"work": 100}


def test_our_own_records_are_as_long_as_perf_7_2_wants(sh):
    sh.tacho("record", "-e", "page-faults", "-c", "1", "-z0", "true")
    content = (sh.folder / "perf.data").read_bytes()
    at, size = struct.unpack_from("<QQ", content, 40)
    end, ours = at + size, []
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", content, at)
        assert size % 8 == 0
        ours += [size] * (kind == EVENT_TYPE)
        at += size
    assert len(ours) >= 2 and min(ours) >= 80


@pytest.mark.parametrize("flags, rate, interval", [(FREQ_FLAG, 4000, 0.25), (0, 100000, 3)])
def test_firefox_has_the_interval_of_any_event(reader, flags, rate, interval):
    recording = Flagged(flags, rate, events=["cpu_core/cycles/"])
    for pause in [2] * 20 + [500] + [2] * 20:
        recording.sample("main", period=100000)
        recording.time += pause * MS
    recording.save(reader.folder / "perf.data")
    reader.tacho("report", "-o", "p.firefox.json")
    meta = json.loads((reader.folder / "p.firefox.json").read_text())["meta"]
    assert meta["interval"] == interval
