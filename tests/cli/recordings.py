"""Writes perf.data files whose every sample is known, and reads reports back.

    recording = Recording(["cpu-clock", "page-faults"])
    recording.thread(10, "solver")
    recording.sample("main;solve;dot", count=3)             # outermost first, or a list
    recording.sample(["main", "libm.so`exp"], event="page-faults", tid=10, period=5)
    recording.save(folder / "perf.data")

The functions are carried in the file, so no binary is needed. A name may be any bytes.
"""

import json
import os
import struct

MMAP, LOST, COMM, EXIT, FORK, SAMPLE = 1, 2, 3, 4, 7, 9
ATTR, EVENT_TYPE, FINISHED_ROUND, EVENT_UPDATE, FEATURE, COMPRESSED = 64, 65, 68, 78, 80, 81
HOSTNAME, CLOCK_DATA = 3, 29
START, END, NOTE, FUNCTIONS, REGION, EDGES = range(1, 7)  # tacho's own records
UNSAMPLED, SPAN = 10, 11
USER_CONTEXT = 2**64 - 512
SAMPLE_TYPE = 0x101A7  # identifier, ip, tid, time, cpu, period, callchain
CALLCHAIN = 0x20
SOFTWARE = {"cpu-clock": 0, "task-clock": 1, "page-faults": 2, "offcpu-time": 3,
            "runqueue-time": 3, "unsampled-time": 3}
HYBRID = {"cpu_atom/cycles/": 10 << 32, "cpu_core/cycles/": 4 << 32}
FUNCTION_SIZE, BINARY_SIZE = 64, 1 << 28
NO_RANK = 2**32 - 1
MS = 1000000


def padded(data):
    return data + bytes(-len(data) % 8)


def text(name):
    return os.fsencode(name) + b"\0"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def extra(kind, body=b""):
    return record(EVENT_TYPE, padded(b"tacho\1" + struct.pack("<H", kind) + body))


def counted(entries):
    return struct.pack("<H", len(entries)) + entries


class Recording:
    def __init__(self, events=("cpu-clock",), command="./app", rank=NO_RANK, ranks=NO_RANK,
                 stacks=True, is_window=False):
        self.sample_type = SAMPLE_TYPE if stacks else SAMPLE_TYPE & ~CALLCHAIN
        self.events = list(events)
        self.time = 1000 * MS  # of the next sample; each takes a millisecond
        self.records = []
        self.features = {}
        self.start = extra(START, struct.pack("<III", rank, ranks, 1 | is_window << 1)
                           + text("host") + text(command))
        self.pids = {}  # by tid
        self.binaries = {}  # name: {function: offset}
        self.mapped = set()
        self.regions = {}

    def sideband(self, kind, body, tid, misc=2):
        trailer = struct.pack("<IIQQQ", self.pids[tid], tid, self.time, 0, 1)
        self.records.append(record(kind, padded(body) + trailer, misc))

    def thread(self, tid, comm, pid=None):
        """Starts or renames a thread. Samples go to the first unless they name another."""
        self.pids[tid] = pid or self.pids.get(tid, tid)
        self.sideband(COMM, struct.pack("<II", self.pids[tid], tid) + text(comm), tid)

    def address(self, frame, tid):
        binary, _, name = frame.rpartition("`")
        functions = self.binaries.setdefault(binary or "app", {})
        base = (1 + list(self.binaries).index(binary or "app")) * BINARY_SIZE
        if (self.pids[tid], base) not in self.mapped:
            self.mapped.add((self.pids[tid], base))
            self.sideband(MMAP, struct.pack("<IIQQQ", self.pids[tid], tid, base, BINARY_SIZE, 0)
                          + text(f"/synthetic/{binary or 'app'}"), tid)
        if name == "?":  # has no symbol
            return base + BINARY_SIZE - 8
        return base + functions.setdefault(name, len(functions) * FUNCTION_SIZE) + 8

    def sample(self, stack, count=1, event=None, tid=None, period=MS, cpu=0, truncated=False,
               inferred=0):
        """`inferred` is how many of the outermost frames are guesses."""
        if not self.pids:
            self.thread(100, "app")
        tid = tid or next(iter(self.pids))
        frames = stack.split(";") if isinstance(stack, str) else stack
        known = {frame: self.address(frame, tid) for frame in dict.fromkeys(reversed(frames))}
        addresses = [known[frame] for frame in reversed(frames)]
        chain = [USER_CONTEXT, *addresses] + [USER_CONTEXT] * truncated
        if inferred:
            chain.insert(1 + len(addresses) - inferred, USER_CONTEXT)
        tail = struct.pack(f"<QQQ{len(chain)}Q", cpu, period, len(chain), *chain)
        if not self.sample_type & CALLCHAIN:
            tail = tail[:16]
        event_id = 1 + self.events.index(event or self.events[0])
        for _ in range(count):
            head = struct.pack("<QQIIQ", event_id, addresses[0], self.pids[tid], tid, self.time)
            self.records.append(record(SAMPLE, head + tail, 2))
            self.time += MS

    def bare_sample(self):
        """With no address and no chain, as a wait that was recorded without privilege."""
        tid = next(iter(self.pids))
        self.records.append(record(SAMPLE, struct.pack(
            "<QQIIQQQQ", 1, 0, self.pids[tid], tid, self.time, 0, MS, 0), 2))
        self.time += MS

    def edge(self, name, kind, tid):
        if not self.pids:
            self.thread(100, "app")
        tid = tid or next(iter(self.pids))
        if name not in self.regions:
            self.regions[name] = len(self.regions)
            self.records.append(extra(REGION, struct.pack("<I", self.regions[name]) + text(name)))
        self.time += 1
        self.records.append(extra(EDGES, struct.pack("<IIQ", self.pids[tid], tid, self.time)
                                  + counted(varint(0) + varint(self.regions[name] << 2 | kind))))
        self.time += 1

    def begin(self, region, tid=None):
        self.edge(region, 0, tid)

    def end(self, region, tid=None):
        self.edge(region, 1, tid)

    def note(self, sentence):
        self.records.append(extra(NOTE, text(sentence)))

    def attr(self, event):
        sample_id_all = 1 << 18
        kind, config = (0, HYBRID[event]) if event in HYBRID else (1, SOFTWARE.get(event, 5))
        return struct.pack("<IIQQQQQ", kind, 112, config, 1, self.sample_type, 0,
                           sample_id_all).ljust(112, b"\0")

    def data(self):
        names = [record(EVENT_UPDATE, padded(struct.pack("<QQ", 2, 1 + i) + text(event)))
                 for i, event in enumerate(self.events)]
        carried = [
            extra(FUNCTIONS, struct.pack("<QBB", 0, 0, 0) + text(f"/synthetic/{binary}")
                  + counted(varint(offset) + varint(FUNCTION_SIZE) + text(name)))
            for binary, functions in self.binaries.items() for name, offset in functions.items()]
        return b"".join([*names, self.start, *carried, *self.records, extra(END)])

    def as_pipe(self, data=None):
        attrs = [record(ATTR, self.attr(event) + struct.pack("<Q", 1 + i))
                 for i, event in enumerate(self.events)]
        features = [record(FEATURE, struct.pack("<Q", bit) + body)
                    for bit, body in self.features.items()]
        return b"".join([b"PERFILE2", struct.pack("<Q", 16), *attrs, *features,
                         self.data() if data is None else data])

    def as_file(self, data=None):
        data = self.data() if data is None else data
        count = len(self.events)
        ids = struct.pack(f"<{count}Q", *range(1, count + 1))
        attrs = b"".join(self.attr(event) + struct.pack("<QQ", 104 + 8 * i, 8)
                         for i, event in enumerate(self.events))
        data_at = 104 + len(ids) + len(attrs)
        table, sections = b"", b""
        for bit in sorted(self.features):
            section_at = data_at + len(data) + 16 * len(self.features) + len(sections)
            table += struct.pack("<QQ", section_at, len(self.features[bit]))
            sections += self.features[bit]
        header = struct.pack("<8s8Q", b"PERFILE2", 104, 128, 104 + len(ids), len(attrs), data_at,
                             len(data), 0, 0)
        bits = sum(1 << bit for bit in self.features).to_bytes(32, "little")
        return b"".join([header, bits, ids, attrs, data, table, sections])

    def save(self, path):
        path.write_bytes(self.as_file())
        return path


def waits_recording():
    """Two threads for 2 s, from 2026-03-01 23:59:59.5 UTC."""
    recording = Recording(["cpu-clock", "offcpu-time", "runqueue-time"])
    start = recording.time
    recording.features[CLOCK_DATA] = struct.pack("<IIQQ", 1, 1, 1772409599500 * MS, start)
    recording.thread(100, "app")
    recording.thread(101, "idler", pid=100)
    recording.sample("main;solve", 350)
    for end, length, event, stack, tid in [
            (450, 100, "offcpu-time", "main;lock;libc.so`futex", 100),
            (1950, 1500, "offcpu-time", "main;lock;libc.so`futex", 100),
            (2000, 50, "runqueue-time", "main;lock;libc.so`futex", 100),
            (2000, 2000, "offcpu-time", "start;idle;libc.so`poll", 101)]:
        recording.time = start + end * MS
        recording.sample(stack, event=event, period=length * MS, tid=tid)
    return recording


def report(shell, *words, **more):
    return json.loads(shell.tacho("report", "--format", "json", *words, **more).stdout)


def samples_by(shell, keys, *words, of="self"):
    """{value: samples} for one key, or {(value, ...): samples} for "key,key"."""
    found = {}
    for row in report(shell, "--sort", keys, *words)["rows"]:
        values = tuple(row[key] for key in keys.split(","))
        if row[f"{of}_samples"]:
            found[values if "," in keys else values[0]] = row[f"{of}_samples"]
    return found


def folded(shell, *words):
    lines = shell.tacho("report", "--format", "folded", *words).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
