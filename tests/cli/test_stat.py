"""What tacho stat counts, how it shows it, and what it says when it cannot."""

import csv
import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from stat_tools import event, faults, in_one_run, named, notes, order, saved, start_stat, stat

FAULTS = ["-e", "page-faults"]
PMUS = Path("/sys/bus/event_source/devices")
HAS_PMU = any(pmu.name.startswith(("cpu", "arm")) for pmu in PMUS.iterdir())
without_pmu = pytest.mark.skipif(HAS_PMU, reason="this machine has hardware counters")

SQL = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000) "
       "select count(distinct i * 7919 % 100003) from n")
MAKEFILE = "all: a b\na b:\n\techo 'int f(void) { return 1; }' | cc -xc -c - -o /dev/null\n"


@pytest.mark.parametrize("command", [["sqlite3", ":memory:", SQL], ["make", "-j2"],
                                     ["zstd", "-T2", "-c", "-o", "/dev/null", "numbers"]],
                         ids=lambda command: command[0])
def test_real_programs_count_as_under_perf(anyone, command):
    anyone.need("perf", command[0])
    (anyone.folder / "Makefile").write_text(MAKEFILE)
    (anyone.folder / "numbers").write_text("\n".join(map(str, range(500000))))
    anyone.run(*command)
    perfs = anyone.run("perf", "stat", "-x,", *FAULTS, *command).stderr.splitlines()[-1]
    assert faults(stat(anyone, *FAULTS, *command)) == pytest.approx(int(perfs.split(",")[0]), 0.1)


def test_the_document_has_the_promised_fields(anyone):
    result = stat(anyone, "sh", "-c", "echo out; echo err >&2")
    assert (result["process"].stdout, result["process"].stderr) == ("out\n", "err\n")
    assert (result["schema"], result["exit_status"]) == (1, 0)
    assert result["command"] == ["sh", "-c", "echo out; echo err >&2"]
    assert result["elapsed_ns"] > 0 and result["peak_bytes"] > 0 and result["regions"] == []
    clock = event(result, "task-clock")
    assert (clock["status"], clock["unit"]) == ("counted", "ns")
    assert clock["value"] == clock["raw"] > 0 and clock["enabled_ns"] == clock["running_ns"] > 0
    assert result["metrics"]
    for each in result["events"]:
        assert (each["value"] is None) == (each["status"] not in ("counted", "scaled"))


def test_peak_memory(sh):
    result = stat(sh, "-n", sh.workload("gate_orders"), input="touch 10000\n")
    assert result["events"] == []
    assert 0 <= result["peak_bytes"] - 10000 * os.sysconf("SC_PAGESIZE") < 30e6


def test_context_switches_are_true_or_denied(user):
    sleeps = ["sh", "-c", "for i in 1 2 3 4 5; do sleep 0.001; done"]
    whole = stat(user, "-e", "context-switches", *sleeps)
    assert event(whole, "context-switches")["value"] >= 10
    if user.sees_kernel:
        return
    assert "rusage" in notes(whole)
    part = stat(user, "-D", "1", "-e", "context-switches,cpu-migrations,task-clock", *sleeps)
    assert [each["status"] for each in part["events"][:2]] == ["denied", "denied"]
    assert "perf_event_paranoid" in notes(part)


def test_a_plain_run_has_no_note(anyone):
    assert "note:" not in anyone.tacho("stat", "sh", "-c", "true | cat").stderr
    asked = anyone.tacho("stat", "-e", "task-clock,cpu-migrations", "true").stderr
    assert ("note: cpu-migrations" in asked) != anyone.sees_kernel


def test_a_kernel_event_in_user_mode_is_explained(anyone):
    text = notes(stat(anyone, "-e", "{cs,page-faults}:u,migrations:u", "sleep", "0.001"))
    assert text.count("is always 0") == 2


@pytest.mark.parametrize("name, noted", [("task-clock:u", True), ("cpu-clock:u", True),
                                         ("task-clock", False)])
def test_a_clock_that_ignores_its_modifier_says_so(anyone, name, noted):
    assert ("is all CPU time" in notes(stat(anyone, "-e", name, "true"))) == noted


def test_a_tracepoint_without_kernel_mode_is_explained(root):
    result = stat(root, "-e", "sched:sched_switch:u", "sleep", "0.001")
    assert "others fire in the kernel" in notes(result)


def test_intervals_promise_no_context_switches_from_rusage(user):
    if user.sees_kernel:
        pytest.skip("this user may count the kernel")
    text = user.tacho("stat", "-I", 10, "-e", "context-switches,task-clock", "true").stderr
    assert "context-switches: it happens in the kernel" in text and "rusage" not in text
    user.tacho("stat", "-I", 10, "-e", "context-switches", "true", status=125)


@without_pmu
def test_a_group_keeps_what_can_be_counted(anyone):
    result = stat(anyone, "-e", "{task-clock,cycles},{instructions,page-faults}", "true")
    assert [each["status"] for each in result["events"]] == [
        "counted", "unsupported", "unsupported", "counted"]
    assert "cycles, instructions: " in notes(result) and "PMU" in notes(result)


@without_pmu
def test_nothing_measurable_is_a_failure_that_runs_and_spoils_nothing(anyone):
    anyone.run("sh", "-c", "echo earlier >result")
    done = anyone.tacho("stat", "-e", "cycles", "-o", "result", "touch", "ran", status=125)
    assert "PMU" in done.stderr
    assert os.listdir(anyone.folder) == ["result"]
    assert (anyone.folder / "result").read_text() == "earlier\n"


def test_an_event_that_fails_in_a_later_run_is_explained(root):
    if not (PMUS / "msr").exists():
        pytest.skip("this machine has no msr PMU")
    result = stat(root, "--no-multiplex", "-e", "{msr/tsc/,msr/tsc/},{msr/event=99/}", "true")
    assert [each["status"] for each in result["events"]] == ["counted", "counted", "unsupported"]
    assert "in 2 runs" in notes(result) and "msr/event=99/: " in notes(result)


def test_a_misspelled_event_gets_a_caret(reader):
    text = reader.tacho("stat", "-e", "task-clock,page-fualts", "true", status=2).stderr
    assert "did you mean page-faults" in text.lower()
    written, caret = [line for line in text.splitlines() if "task-clock," in line or "^" in line]
    assert caret.index("^") == written.index("page-fualts")


@pytest.mark.alone
def test_tool_events(sh):
    result = stat(sh, "-e", "duration_time,user_time,system_time", "sleep", "0.02")
    assert event(result, "duration_time")["value"] == result["elapsed_ns"] >= 20e6
    assert event(result, "user_time")["value"] == result["user_ns"]
    gated = stat(sh, "-D", "1", "-e", "duration_time,user_time", "sleep", "0.2")
    assert event(gated, "duration_time")["value"] < gated["elapsed_ns"]
    assert event(gated, "user_time")["value"] is None


def test_detail_adds_cache_events(sh):
    once, twice = (len(stat(sh, flag, *FAULTS, "true")["events"]) for flag in ("-d", "-dd"))
    assert (once, twice) == (5, 11)


def test_repeats_give_the_mean_and_its_standard_error(sh):
    script = 'echo >>runs; exec "$0" main $(wc -l <runs)000'
    result = stat(sh, "-r", 3, "-D", "-1", *FAULTS, "sh", "-c", script, sh.workload("gate_pages"))
    assert result["runs"] == 3 and abs(faults(result) - 2000) <= 2
    assert event(result, "page-faults")["spread"] == pytest.approx(1000 / 3**0.5 / 2000, 0.01)


def test_a_region_that_few_repeats_enter_keeps_its_counts(sh):
    script = 'mkdir once 2>/dev/null && "$0" 0 300; true'
    text = sh.tacho("stat", "-r", 3, *FAULTS, "sh", "-c", script,
                    sh.workload("compare_pages")).stderr
    row, = [line.split() for line in text.splitlines() if line.startswith("  solve")]
    assert row[:3] == ["solve", "0.33", "page-faults"] and abs(float(row[3]) - 100) <= 1


@pytest.mark.parametrize("name", ["solve:calls", "solve:page-faults"])
def test_a_mean_is_not_rounded_to_0(sh, name):
    script = in_one_run(2, f"{sh.workload('compare_pages')} 0 1", "true")
    words = ["-r", 8, *FAULTS, "--budget", f"{name}<=0", "sh", "-c", script]
    solve, = stat(sh, *words, status=3)["regions"]
    assert solve["calls"] == 1 / 8 and faults(solve) == event(solve, "page-faults")["max"] / 8
    mean = solve["calls"] if name == "solve:calls" else faults(solve)
    reread = sh.tacho("compare", "--budget", f"{name}<=0", "stat.json", status=3)
    assert f"is {mean:.3f}." in reread.stderr
    (sh.folder / "runs").unlink()
    assert "0.125000,,solve:calls," in sh.tacho("stat", "-x,", *words, status=3).stderr


def test_repeats_keep_one_note_of_each_kind(sh):
    script = in_one_run(2, "true", f"{sh.workload('compare_pages')} 0 10")
    result = stat(sh, "-r", 4, "-D", -1, *FAULTS, "sh", "-c", script)
    assert event(result, "page-faults")["status"] == "not-counted"
    assert "In run 2: Nothing was measured" in notes(result)
    assert "In run 1, and likewise in 2 more: Measured " in notes(result)
    assert notes(result).count("Measured ") == 1


def test_a_failing_repeat_is_not_hidden(sh):
    result = stat(sh, "-r", 3, *FAULTS, "sh", "-c", "mkdir once 2>/dev/null && exit 5; true",
                  status=5)
    assert "failed in 1 of the 3 runs" in notes(result)


def test_intervals_add_up_to_the_whole(sh):
    result = stat(sh, "-I", 20, *FAULTS, "sh", "-c", '"$0" 900; sleep 0.1; "$0" 900',
                  sh.workload("gate_orders"), input="")
    intervals = result["intervals"]
    assert sum(faults(each) or 0 for each in intervals) == faults(result) > 1800
    assert sum(each["elapsed_ns"] for each in intervals) == result["elapsed_ns"]


def test_an_interval_count_ends_the_run(sh):
    done = sh.tacho("stat", "-x,", "-I", 10, "--interval-count", 3, *FAULTS, "sleep", 1000,
                    status=143)
    times = [float(row[0]) for row in csv.reader(done.stderr.splitlines())]
    assert len(times) == 3 and times == sorted(times) and times[0] >= 0.01


def test_each_thread_of_a_command(anyone):
    result = stat(anyone, "--per-thread", *FAULTS, anyone.workload("gate_orders"),
                  input="thread 1000\nthread 2000\n")
    main, first, second = result["parts"]
    assert main["name"].startswith("gate_orders-") and faults(main) < 500
    assert 1000 <= faults(first) < 1020 and 2000 <= faults(second) < 2020
    assert abs(sum(map(faults, result["parts"])) - faults(result)) <= 5


def test_each_thread_follows_the_gate(sh):
    result = stat(sh, "--per-thread", "-D", "-1", *FAULTS, sh.workload("gate_pages"), "thread", 777)
    assert abs(faults(result["parts"][1]) - 777) <= 2


def test_each_thread_of_a_running_process(sh):
    program = sh.start(sh.workload("gate_orders"))
    order(program, "waiters 3")
    tacho = start_stat(sh, "--per-thread", *FAULTS, "-p", program.pid, "sh", "-c", "echo; read x")
    tacho.stdout.readline()
    order(program, "release")
    tacho.communicate("\n")
    program.communicate()
    assert [10 <= faults(part) < 20 for part in saved(sh)["parts"][1:]] == [True] * 3


def test_each_cpu(root):
    cpu = max(os.sched_getaffinity(0))
    result = stat(root, "-a", "-A", *FAULTS, "taskset", "-c", cpu, root.workload("gate_orders"),
                  input="touch 5000\n")
    assert len(result["parts"]) == os.cpu_count()
    assert faults(named(result["parts"], f"CPU{cpu}")) >= 5000
    assert sum(map(faults, result["parts"])) == faults(result)


@pytest.mark.alone
def test_lines_have_perfs_fields(sh):
    words = ["-D", "-1", "-e", "task-clock,page-faults", sh.workload("gate_pages"), "main", 500]
    clock, touched = csv.reader(sh.tacho("stat", "-x;", *words).stderr.splitlines(), delimiter=";")
    assert len(clock) == len(touched) == 7
    assert clock[1:3] == ["msec", "task-clock"] and clock[4] == "100.00"
    assert float(clock[0]) * 1e6 == pytest.approx(int(clock[3]), 0.2)
    assert abs(int(touched[0]) - 500) <= 2
    _, line = map(json.loads, sh.tacho("stat", "-j", *words).stderr.splitlines())
    assert abs(float(line["counter-value"]) - 500) <= 2
    assert (line["event"], line["pcnt-running"]) == ("page-faults", 100)


def test_lines_show_no_zero_for_the_unknown(sh):
    assert sh.tacho("stat", "-x,", "-D", "-1", *FAULTS, "true").stderr.startswith("<not counted>,")


def test_a_name_with_the_separator_stays_one_field(sh):
    name = "software/config=2,config1=0/"
    row, = csv.reader(sh.tacho("stat", "-x,", "-e", name, "true").stderr.splitlines())
    assert row[2] == name


def on_a_terminal(shell, *words, env=None):
    ours, its = pty.openpty()
    process = shell.start("tacho", *words, stderr=its, env={"TERM": "xterm", **(env or {})})
    os.close(its)
    process.wait()
    return os.read(ours, 65536).decode()


def test_colour_only_on_a_terminal(sh):
    assert "\x1b[" in on_a_terminal(sh, "stat", "true", env={"NO_COLOR": ""})
    assert "\x1b" not in on_a_terminal(sh, "stat", "true", env={"NO_COLOR": "1"})
    assert "\x1b" not in sh.tacho("stat", "true", "\x1b[2J").stderr


def test_output_paths(anyone):
    anyone.tacho("stat", *FAULTS, "-o", "é à.txt", "true")
    anyone.tacho("stat", *FAULTS, "-o", "é à.txt", "--append", "true")
    assert (anyone.folder / "é à.txt").read_text().count("page-faults") == 2
    assert "page-faults" in anyone.tacho("stat", *FAULTS, "-o", "-", "true").stdout
    refused = anyone.tacho("stat", "-o", "no/where", "touch", "ran", status=125)
    assert "cannot write" in refused.stderr
    assert "No space" in anyone.tacho("stat", "-o", "/dev/full", "true", status=125).stderr
    assert not (anyone.folder / "ran").exists()


def test_a_planted_link_is_not_followed(root):
    (root.folder / "precious").write_text("mine")
    (root.folder / "result").symlink_to("precious")
    os.lchown(root.folder / "result", 65534, -1)
    assert "another user" in root.tacho("stat", "-o", "result", "true", status=125).stderr
    assert (root.folder / "precious").read_text() == "mine"


def test_a_full_disk_lets_the_command_finish(sh):
    done = sh.tacho("stat", "-I", 5, "-o", "/dev/full", "sh", "-c", "sleep 0.3; echo finished",
                    status=125)
    assert done.stdout == "finished\n" and "No space left" in done.stderr


def test_a_closed_pipe_ends_the_intervals(sh):
    tacho = sh.start("tacho", "stat", "-I", 5, "-o", "-", "sleep", 1000, stdin=subprocess.DEVNULL)
    tacho.stdout.close()
    assert tacho.wait(timeout=60) == 141


def test_a_comma_decimal_locale_changes_nothing(sh):
    sh.need("localedef")
    made = sh.run("localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8", status=None)
    if made.returncode:
        pytest.skip("the German locale's source is not installed")
    german = {"LOCPATH": str(sh.folder), "LC_ALL": "de_DE.UTF-8"}
    assert sh.run("/usr/bin/printf", "%.1f", "1", env=german).stdout == "1,0"
    row = sh.tacho("stat", "-x;", "-e", "task-clock", "true", env=german).stderr.split(";")
    assert float(row[0]) > 0 and row[4] == "100.00"
    assert stat(sh, "true", env=german)["metrics"]


@pytest.mark.parametrize("words, complaint", [
    (["-A"], "-A needs"), (["-r", "0"], "-r"), (["-r", "2", "-I", "5"], "cannot go with"),
    (["-x,", "-j"], "choose one"), (["--interval-count", "2"], "needs -I"),
    (["--per-cache"], "perf's --per-cache"), (["--per-thraed"], "--per-thread"),
    (["-r", "100001"], "up to"), (["-e", "page-faults/no-inherit/"], "-i does")])
def test_options_that_do_not_fit(reader, words, complaint):
    assert complaint in reader.tacho("stat", *words, "true", status=2).stderr
