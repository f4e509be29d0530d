"""What tacho record samples, against workloads with known answers and against perf."""

import json
import os
import re
from collections import Counter

import pytest
from record_tools import (cue, number, perf, perf_stacks, record, stacks, start_record, stats,
                          under, work, written)
from stat_tools import wait_until


def test_plain_record_gives_whole_stacks_to_tacho_and_to_perf(anyone):
    # On one CPU, since each type of core has its own event for cycles.
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    messages = anyone.run(*pinned, "tacho", "record", *work(anyone, "split", 240)).stderr
    assert number(r"([\d.]+)% of stacks are whole", messages) >= 95
    ours, perfs = stacks(anyone), perf_stacks(anyone)
    assert sum(ours.values()) == sum(perfs.values()) == written(messages)
    alpha = under(ours, "main", "split", "alpha", "burn")
    assert alpha == under(perfs, "main", "split", "alpha", "burn")
    assert alpha / under(ours, "main", "split") == pytest.approx(2 / 3, abs=0.12)
    assert (anyone.folder / "perf.data").stat().st_mode & 0o777 == 0o600


def test_says_when_the_clock_stands_in(sh):
    assert "note:" not in sh.tacho("record", "true").stderr
    messages = sh.tacho("record", "-v", "true").stderr
    event = perf(sh, "evlist").split()[0]
    assert event.startswith(("cycles", "cpu"))
    assert ("in place of cycles" in messages) == event.startswith("cpu-clock")


def test_the_clock_that_stands_in_is_not_mistaken_for_another(sh):
    sh.tacho("record", "-e", "cycles,cpu-clock", "true")
    assert perf(sh, "evlist").count("cpu-clock") == 1
    sh.tacho("record", "-e", "cycles:u", "true")
    assert stats(sh)["events"][0]["name"].endswith("u")


def test_no_stack_memory_reaches_the_disk(sh):
    for mode, leaks in ("unwind", False), ("dwarf", True):
        record(sh, "-z", "0", "--call-graph", mode, *work(sh, "deep", 20, 2))
        assert (b"Z" * 100 in (sh.folder / "perf.data").read_bytes()) == leaks


def test_prctl_keeps_the_second_loop_out(anyone):
    messages = anyone.tacho("record", anyone.workload("gate_loops")).stderr
    assert "gated by the program's prctl calls" in messages
    for counts in stacks(anyone), perf_stacks(anyone):
        assert under(counts, "first_loop") > 0.8 * sum(counts.values()) > 10
        assert under(counts, "second_loop") == 0


@pytest.mark.alone
def test_delay_has_no_earlier_sample_and_still_has_names(anyone):
    record(anyone, "-D", 200, *work(anyone, "split", 260))
    text = perf(anyone, "script", "--ns", "--show-task-events", "-G", "-F", "time,event")
    assert number(r"([\d.]+): +cpu-clock", text) - number(r"([\d.]+): .*COMM exec", text) >= 0.2
    assert under(stacks(anyone), "main", "split", "beta") > 0


def test_start_at_a_function(anyone):
    record(anyone, "--start-at", "beta", *work(anyone, "split", 60))
    counts = stacks(anyone)
    assert under(counts, "alpha") == 0 < under(counts, "main", "split", "beta")


def test_program_that_ends_before_the_delay(sh):
    messages = record(sh, "-D", 600000, "true", timeout=60)
    assert "before the delay" in messages
    assert stats(sh)["samples"] == 0


@pytest.mark.parametrize("mode", ["fp", "dwarf", "dwarf,16384", "unwind,4096"])
def test_other_call_graphs(user, mode):
    record(user, "--call-graph", mode, user.workload("record_work_fp"), "split", 60)
    for counts in stacks(user), perf_stacks(user):
        assert under(counts, "main", "split", "alpha", "burn_again") > 10


def test_no_call_graph(sh):
    assert "stacks" not in record(sh, "--call-graph", "none", *work(sh, "split", 30))
    assert {len(stack) for stack in stacks(sh, "--no-inline")} == {2}


@pytest.mark.alone
def test_deep_recursion_is_whole_or_marked(anyone):
    messages = record(anyone, *work(anyone, "deep", 80, 200))
    counts = stacks(anyone)
    deep = {stack: count for stack, count in counts.items() if "burn" in stack}
    assert sum(deep.values()) > 20
    for stack in deep:  # a copy of 8 kB, the least there is, holds 7 of the frames of 1 kB
        assert stack.count("descend") == 200 or (
            stack[1] == "[truncated]" and 7 <= stack.count("descend") < 200)
    assert ("[truncated]" in messages) == (under(counts, "[truncated]") * 100 > written(messages))


@pytest.mark.alone
def test_stack_of_40_kb_needs_no_guess(root):
    record(root, *work(root, "deep", 50, 40))
    # On the way down, a sample may meet a page that is not there yet, and need one.
    at_the_bottom = [stack for stack in stacks(root) if "burn" in stack]
    assert {stack.count("descend") for stack in at_the_bottom} == {40}
    assert not any("[inferred]" in stack or "[truncated]" in stack for stack in at_the_bottom)


@pytest.mark.alone
def test_several_events_and_periods(anyone):
    messages = anyone.tacho("record", "-e", "cpu-clock/freq=2000/,page-faults/period=10/",
                            *work(anyone, "faults", 0, 400)).stderr
    assert "lost" not in messages
    _, faults = stats(anyone)["events"]
    assert faults["period"] == 10 * faults["samples"]
    found = under(perf_stacks(anyone), "main", "faults")
    assert 400 / 10 - os.cpu_count() <= found <= written(messages)


def test_leader_reads_its_group(sh):
    done = sh.tacho("record", "-ie", "{cpu-clock,page-faults}:S", *work(sh, "faults", 0, 20000))
    assert written(done.stderr) > 0
    periods = perf(sh, "script", "-G", "-F", "event,period")
    assert 10000 < sum(map(int, re.findall(r"(\d+) +page-faults", periods))) < 21000


def test_function_drops_the_counts_of_the_samples_that_it_drops(anyone):
    done = anyone.tacho("record", "-ie", "{page-faults,minor-faults}:S", "-c", 1, "--call-graph",
                        "fp", "--function", "faults", anyone.workload("record_work_fp"), "faults",
                        0, 100)
    kept = written(done.stderr)
    assert 100 <= kept < number(r"kept \d+ of (\d+)", done.stderr) - 10
    assert stats(anyone)["events"][0]["period"] == kept
    periods = perf(anyone, "script", "-G", "-F", "event,period")
    assert sum(map(int, re.findall(r"(\d+) +page-faults", periods))) == kept


@pytest.mark.parametrize("mode", ["main", "all"])
def test_a_group_follows_prctl_as_one(anyone, mode):
    anyone.tacho("record", f"--prctl={mode}", "-e", "{cpu-clock,page-faults/period=1/}",
                 "--call-graph", "none", *work(anyone, "gated-faults", 0, 100))
    assert under(stacks(anyone, "-e", "page-faults"), "faults") == 100


def test_data_addresses(sh):
    sh.tacho("record", "-d", "-c", 1, "-e", "page-faults", "--call-graph", "none",
             *work(sh, "faults", 0, 100))
    lines = [line.split() for line in perf(sh, "script", "-F", "addr,ip,sym").splitlines()]
    pages = sorted(int(words[0], 16) for words in lines if words[-1] == "faults")
    assert Counter(b - a for a, b in zip(pages, pages[1:]))[os.sysconf("SC_PAGESIZE")] == 99


@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_tracepoint_fields_reach_perf(root, output):
    root.run("sh", "-c", f"tacho record -e sched:sched_process_exec,cpu-clock -o {output} "
             "/bin/true > piped")
    text = perf(root, "script", "-i", "piped" if output == "-" else output)
    assert "filename=/bin/true" in text


def test_an_event_that_cannot_be_had_is_left_out(sh):
    many = ",".join(f"mem:{0x1000 + 8 * i:#x}:w" for i in range(20))
    assert "is left out" in sh.tacho("record", "-e", f"cpu-clock,{many}", "true").stderr


def test_nothing_to_sample_fails_before_the_command_runs(user):
    if user.sees_kernel:
        pytest.skip("this user may sample the kernel")
    done = user.tacho("record", "-e", "cpu-clock:k", "touch", "ran", status=125)
    assert "perf_event_paranoid" in done.stderr
    assert os.listdir(user.folder) == []


def test_pipe_is_read_by_perf_and_tacho(anyone):
    program = " ".join(map(str, work(anyone, "split", 60)))
    done = anyone.run("sh", "-c", f"tacho record -o - sh -c 'echo noise; {program}' > piped")
    assert "noise" in done.stderr
    with open(anyone.folder / "piped") as piped:
        perfs = under(perf_stacks(anyone, "-i", "-", stdin=piped), "split", "alpha")
    assert under(stacks(anyone, "-i", "piped"), "split", "alpha") == perfs > 0


def test_compression_changes_only_the_size(sh):
    per_sample = {}
    for level in ["-z", "0"], ["-z"], ["-z9"]:
        messages = record(sh, *level, "-F", 5000, *work(sh, "split", 60))
        assert sum(perf_stacks(sh).values()) == written(messages)
        per_sample[level[-1]] = (sh.folder / "perf.data").stat().st_size / written(messages)
    assert per_sample["0"] > 2 * max(per_sample["-z"], per_sample["-z9"])


def test_attach_finds_mappings_and_names(anyone):
    with anyone.start(*work(anyone, "cue", 90)) as target:
        target.stdout.readline()
        recorder = start_record(anyone, "-p", target.pid)
        wait_until((anyone.folder / "perf.data").exists)
        cue(target)
    recorder.communicate(timeout=60)
    assert recorder.returncode == 0
    found = under(stacks(anyone), "on_cue", "split", "alpha", "burn")
    assert found == under(perf_stacks(anyone), "on_cue", "split", "alpha", "burn") > 20
    assert {stack[0] for stack in stacks(anyone)} == {"record_work"}


def test_a_command_is_named_before_its_exec_renames_it(sh):
    record(sh, *work(sh, "split", 5))
    assert "PERF_RECORD_COMM: record_work:" in perf(sh, "script", "--show-task-events")


def test_all_cpus(root):
    record(root, "-a", *work(root, "split", 90))
    counts = stacks(root)
    assert under(counts, "main", "split", "alpha", "burn") > 20
    assert sum(counts.values()) == len(perf(root, "script", "-G", "-F", "tid").splitlines())


def test_kernel_functions_have_names(root):
    record(root, "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=2000")
    assert under(stacks(root), "vfs_read") == under(perf_stacks(root), "vfs_read") > 0


def test_an_exec_cuts_no_stack(root):
    with open("/proc/kallsyms") as symbols:
        if " begin_new_exec\n" not in symbols.read():
            pytest.skip("this kernel has no function begin_new_exec")
    record(root, "-F", 4000, *["env"] * 200, "true")
    in_exec = [stack for stack in stacks(root) if "begin_new_exec" in stack]
    assert in_exec and not [stack for stack in in_exec if "[truncated]" in stack]


def test_warns_of_unsampled_kernel_time(user):
    if user.sees_kernel:
        pytest.skip("this user may sample the kernel")
    messages = record(user, "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=80")
    assert number(r"(\d+)% is missing", messages) > 80
    assert "spent in the kernel" in messages and "perf_event_paranoid" in messages
    assert "is missing" in user.tacho("report").stderr


def test_warns_of_processes_shorter_than_the_period(sh):
    messages = record(sh, "-F", 99, "sh", "-c", "for i in $(seq 400); do /bin/true; done")
    assert re.search(r"is missing.* 401 processes and threads.*Raise -F", messages)


@pytest.mark.alone
def test_no_warning_where_samples_cover_the_run(anyone):
    messages = record(anyone, *work(anyone, "split", 150))
    assert "is missing" not in messages and written(messages) == pytest.approx(150, rel=0.25)


def test_frequency_above_the_limit_is_lowered(sh):
    assert "perf_event_max_sample_rate" in record(sh, "-F", 10**9, "true")
    assert "perf_event_max_sample_rate" in record(sh, "-e", f"page-faults/freq={10**9}/", "true")
    assert "perf_event_max_sample_rate" not in record(sh, "-F", "max", "true")


def test_period_below_the_clocks_shortest_is_raised(sh):
    messages = record(sh, "-c", 1000, "--call-graph", "none", *work(sh, "split", 10))
    assert "every 10,000 ns" in messages
    assert stats(sh)["period"] == 10000 * written(messages) > 0


def off_cpu_samples(shell):
    text = perf(shell, "script", "--no-inline", "-F", "event,period,ip,sym")
    return [(int(block.split()[0]), block) for block in text.split("\n\n") if "offcpu" in block]


def test_off_cpu_weighs_waits_by_their_length(root):
    done = root.tacho("record", "--off-cpu", *work(root, "naps", 50))
    long, short = done.stdout.split()
    for name, least, took in ("long_nap", 100e6, long), ("short_nap", 50e6, short):
        waited = sum(ns for ns, stack in off_cpu_samples(root) if name in stack and "main" in stack)
        assert 0.9 * least <= waited <= int(took)
    assert not any("burn" in stack for _, stack in off_cpu_samples(root))


def test_a_process_that_has_ended_is_not_waiting(root):
    record(root, "-a", "--off-cpu", "sh", "-c", "cp /bin/sleep gone; ./gone 0.01 & exec sleep 0.3")
    counts = stacks(root, "-e", "offcpu-time", "--comms", "gone")
    assert under(counts, "do_exit") == 0 < sum(counts.values())


def test_off_cpu_needs_every_cpu(root):
    with open("/sys/devices/system/cpu/online") as file:
        online = file.read().strip()
    record(root, "--off-cpu", "-C", online, "true")
    if not online.isdigit():
        refusal = record(root, "--off-cpu", "-C", min(os.sched_getaffinity(0)), "true", status=2)
        assert "--off-cpu needs every CPU" in refusal and "Leave out -C" in refusal


def waits(shell):
    """When each began and ended, in nanoseconds."""
    text = perf(shell, "script", "-G", "--ns", "-F", "time,period,event")
    return [(int(s + ns) - int(length), int(s + ns))
            for s, ns, length in re.findall(r"(\d+)\.(\d{9}): +(\d+) +offcpu", text)]


@pytest.mark.parametrize("mode", ["main", "all"])
def test_no_wait_is_made_of_two_that_the_gate_cut(anyone, mode):
    done = anyone.tacho("record", "--off-cpu", f"--prctl={mode}", *work(anyone, "gated-naps", 30))
    closed, found = int(done.stdout), waits(anyone)
    assert not [(start, end) for start, end in found if start < closed < end]
    assert {end < closed for _, end in found} == {True, False}


def test_off_cpu_does_not_double_the_switch_records(anyone):
    record(anyone, "--off-cpu", "--switch-events", *work(anyone, "naps", 5))
    ways = re.findall(r"SWITCH (IN|OUT)", perf(anyone, "script", "--show-switch-events"))
    assert len(ways) >= 4 and all(a != b for a, b in zip(ways, ways[1:]))


@pytest.mark.alone
@pytest.mark.parametrize("gate", ["", "-D -1 --prctl=main", "-D -1"])
def test_a_wait_that_only_the_timeout_ends_is_kept(anyone, gate):
    record(anyone, "--off-cpu", *gate.split(), "--timeout", 500, *work(anyone, "hang", 0),
           status=143)
    assert stats(anyone)["events"][1]["period"] == pytest.approx(500e6, abs=200e6)


@pytest.mark.alone
@pytest.mark.parametrize("windows, open_ms", [("0-300,800-9000", 500), ("0-800", 800),
                                              ("400-9000", 600)])
def test_a_wait_is_cut_to_when_the_gate_is_open(anyone, windows, open_ms):
    record(anyone, "--off-cpu", "-D", windows, "--timeout", 1000, "sleep", 60, status=143)
    assert stats(anyone)["events"][1]["period"] == pytest.approx(open_ms * 1e6, abs=100e6)
    counts = stacks(anyone, "-e", "offcpu-time", "--show-total-period")
    asleep = sum(ns for stack, ns in counts.items() if "nanosleep" in "".join(stack))
    assert asleep == pytest.approx(open_ms * 1e6, abs=100e6)


def test_off_cpu_without_privilege_is_by_thread(user):
    if user.sees_kernel:
        pytest.skip("this user may sample the kernel")
    done = user.tacho("record", "--off-cpu", *work(user, "naps", 50))
    assert "by thread, without stacks" in done.stderr
    assert "For the stacks alone: sudo sysctl" in " ".join(done.stderr.split())
    assert stats(user)["events"][1]["name"] == "offcpu-time"
    assert stats(user)["events"][1]["period"] >= 0.9 * 150e6


@pytest.mark.parametrize("name", ["beta", "record_work:beta", "only_inlined"])
def test_function_keeps_only_what_is_under_it(user, name):
    messages = record(user, "--function", name, *work(user, "split", 90))
    counts = stacks(user)
    assert under(counts, "main", "split", "beta") == sum(counts.values()) > 10
    assert number(r"kept [\d,]+ of ([\d,]+)", messages) > 2 * written(messages)


@pytest.mark.parametrize("name", ["spin", "spin<int>", "tagged", "tagged[abi:v2]"])
def test_function_takes_the_cpp_names_that_stat_takes(sh, name):
    sh.need("c++")
    (sh.folder / "names.cpp").write_text("""
        namespace app {
        volatile int sink;
        template <class T> void spin(T n) { while (n--) sink = n; }
        [[gnu::abi_tag("v2")]] void tagged() { spin(100000000); }
        }
        int main() { app::tagged(); }""")
    sh.run("c++", "-o", "names", "names.cpp")
    kept = written(record(sh, "--function", name, "./names"))
    assert sum(count for stack, count in stacks(sh).items() if "spin" in stack[-1]) > 0.9 * kept > 9


@pytest.mark.parametrize("symbol, kept", [("pkg.part.0", True), ("pkg.Solve", False)])
def test_function_takes_in_its_pieces_but_not_a_go_package(sh, symbol, kept):
    sh.need("cc")
    (sh.folder / "dots.c").write_text(f"""
        void pkg(void) {{}}
        void spin(void) __asm__("{symbol}");
        void spin(void) {{ for (volatile int i = 0; i < 100000000; i++) continue; }}
        int main(void) {{ spin(); }}""")
    sh.run("cc", "-o", "dots", "dots.c")
    assert (written(record(sh, "--function", "pkg", "./dots")) > 0) == kept


def test_function_goes_by_any_alias_and_explains_an_ifunc(anyone):
    anyone.need("cc")
    (anyone.folder / "names.c").write_text("""
        static volatile char pages[100][65536];
        void touch(void) { for (int i = 0; i < 100; i++) pages[i][32768] = 1; }
        void __touch(void) __attribute__((alias("touch")));
        static void (*pick(void))(void) { return touch; }
        void picked(void) __attribute__((ifunc("pick")));
        int main(void) { prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); picked(); }""")
    anyone.run("cc", "-include", "sys/prctl.h", "-o", "names", "names.c")
    said = {name: anyone.tacho("record", "-e", "page-faults", "-c", 1, "--call-graph", "fp",
                               "--function", name, "./names").stderr
            for name in ("touch", "__touch", "picked")}
    assert written(said["touch"]) == written(said["__touch"]) == 100
    assert "same code" not in said["touch"] and "same code as touch" in said["__touch"]
    assert "several versions of picked" in said["picked"] and "briefly" not in said["picked"]


def test_function_that_is_missing_or_never_runs(sh):
    messages = record(sh, "--function", "alphaa", *work(sh, "split", 5), status=125)
    assert re.search(r"has a function alphaa.*\balpha\b", messages)
    assert "No sample fell under naps" in record(sh, "--function", "naps", *work(sh, "split", 5))


def test_regions_do_not_trouble_perf(anyone):
    messages = record(anyone, anyone.workload("regions"), "loops", 5000000)
    assert sum(perf_stacks(anyone).values()) == written(messages)
    inner, outer = (stats(anyone, "--region", name)["samples"] for name in ("inner", "outer"))
    assert 0 < inner < outer <= written(messages)


@pytest.mark.parametrize("spared", [0, 8, 64])
def test_overwritten_region_memory_leaves_a_good_recording(sh, spared):
    messages = record(sh, sh.workload("regions"), "scribble", spared)
    assert "overwritten the memory" in messages
    assert not re.search(r"edges?\s+w\w+\s+lost|[\d,]{15}", messages)
    assert stats(sh)["samples"] == written(messages)


def test_ranks_do_not_overwrite_each_other(sh):
    for rank in "01":
        job = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": "2"}
        record(sh, *work(sh, "split", 20), env=job)
        record(sh, "-o", "r%r", "true", env=job)
    assert sorted(os.listdir(sh.folder)) == ["perf.0.data", "perf.1.data", "r0", "r1"]
    rows = json.loads(sh.tacho("report", "--sort", "rank", "--format", "json", "perf.0.data",
                               "perf.1.data").stdout)["rows"]
    assert sorted(str(row["rank"]) for row in rows) == ["0", "1"]


def test_exit_status_is_passed_on(sh):
    record(sh, "-gN", "-k", "mono", "sh", "-c", "exit 7", status=7)
    assert record(sh, "-q", "sh", "-c", "kill -USR1 $$", status=138) == ""


@pytest.mark.parametrize("words, status, says", [
    ("-g dwarf true", 127, "did you mean --call-graph dwarf"),
    ("--call-graph drawf true", 2, "not one of"),
    ("--call-graph dwarf,70000 true", 2, "from 1 to 65528"),
    ("-F 99 -c 5 true", 2, "cannot go together"),
    ("-F 0 true", 2, "-F"),
    ("-m 3X true", 2, "neither"),
    ("-m 2G true", 2, "at most 1G"),
    ("-z 23 true", 2, "level"),
    ("-k realtime true", 2, "CLOCK_MONOTONIC"),
    ("-I true", 2, "perf's -I"),
    ("--function f --call-graph none true", 2, "needs stacks"),
    ("-e page-fualts true", 2, "page-faults"),
    ("-e duration_time true", 125, "not sampled"),
    ("", 2, "nothing to measure"),
])
def test_bad_usage(sh, words, status, says):
    assert says in sh.tacho("record", *words.split(), status=status).stderr
    assert os.listdir(sh.folder) == []
