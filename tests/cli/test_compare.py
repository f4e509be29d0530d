"""tacho compare and budgets. No test depends on how long anything takes."""

import json
import os
import pty
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from stat_tools import in_one_run, notes
from viewers import known_recording, read_terminal

VERSION_1 = Path(__file__).parent.parent / "formats" / "stat-1.json"


def compare(sh, *words, **more):
    return json.loads(sh.tacho("compare", "--format", "json", *words, **more).stdout)


def metric(document, command, name):
    metrics = document["commands"][command]["metrics"]
    return next(m for m in metrics if m["name"] in (name, name + ":u"))


@pytest.fixture
def pages(programs, reader):
    return reader.workload("compare_pages").name


def test_each_command_is_judged_against_the_first(anyone, pages):
    result = compare(anyone, "--runs", 8, f"{pages} 0 1000", f"{pages} 0 2000", f"{pages} 0 500")
    assert result["schema"] == 1
    assert [c["runs"] for c in result["commands"]] == [8, 8, 8]
    assert result["commands"][1]["command"] == f"{pages} 0 2000"
    names = [m["name"] for m in result["commands"][0]["metrics"]]
    assert names[:3] == ["wall-time", "cpu-time", "peak-memory"]
    assert all("change" not in m for m in result["commands"][0]["metrics"])

    faults = metric(result, 1, "solve:page-faults")
    assert faults["median"] == pytest.approx(2000, abs=2) and faults["region"] == "solve"
    assert 1.98 < faults["change"]["low"] <= faults["change"]["ratio"]
    assert faults["change"]["ratio"] <= faults["change"]["high"] < 2.02
    assert faults["change"]["verdict"] == "worse"
    assert metric(result, 2, "page-faults")["change"]["verdict"] == "better"
    assert metric(result, 2, "solve:calls")["change"]["verdict"] == "same"


def test_a_run_inherits_nothing_from_earlier_ones(anyone, pages):
    look = "echo $0 ${ONLY_A-} $(ls /proc/self/fd) >> seen"
    compare(anyone, "-r", 3, "-w", 0, f"ONLY_A=set sh -c '{look}' A", f"sh -c '{look}' B")
    seen = Counter((anyone.folder / "seen").read_text().splitlines())
    assert seen == {"A set 0 1 2 3": 3, "B 0 1 2 3": 3}


def test_every_run_is_counted_as_stat_counts_it(anyone, pages):
    alone = json.loads(anyone.tacho("stat", "-r", 3, "-e", "page-faults", "--format", "json",
                                    pages, 0, 1000).stderr)["events"][0]["value"]
    result = compare(anyone, "-r", 5, f"{pages} 0 1000", f"{pages} 0 4000", f"{pages} 0 1000")
    assert [metric(result, command, "page-faults")["median"] for command in range(3)] == (
        pytest.approx([alone, alone + 3000, alone], abs=15))
    assert metric(result, 2, "peak-memory")["change"]["ratio"] == pytest.approx(1, abs=0.2)


def test_the_gate_leaves_out_start_up(sh, pages):
    result = compare(sh, "-r", 5, "-D", -1, f"{pages} 0 1000", f"{pages} 3000 1000")
    assert metric(result, 1, "page-faults")["change"]["ratio"] == pytest.approx(1, abs=0.02)
    assert metric(result, 1, "wall-time")["median"] > 0
    assert metric(result, 1, "cpu-time")["median"] == metric(result, 1, "task-clock")["median"]


def test_a_note_of_any_run_is_kept(sh, pages):
    script = in_one_run(3, "true", f"{pages} 0 10")
    text = notes(compare(sh, "-r", 4, "-w", 0, "-D", -1, "--shell", script, f"{pages} 0 10"))
    assert f"In run 3 of {script}: Nothing was measured" in text
    assert text.count("Measured ") == 2


def test_a_run_that_skips_a_region_counts_as_0_there(sh, pages):
    result = compare(sh, "-r", 5, "-w", 0, "--budget", "solve:page-faults<=+10%", "--shell",
                     in_one_run(3, f"{pages} 0 1000", "true"), f"{pages} 0 1000", status=3)
    for name in "solve:calls", "solve:wall-time", "solve:page-faults":
        assert metric(result, 0, name)["median"] == 0
    assert metric(result, 1, "solve:page-faults")["change"]["verdict"] == "worse"
    assert 'entered "solve" in 1 of its 5 runs' in notes(result)


def test_a_region_of_one_side_only_is_unknown_with_a_cause(sh, pages):
    result = compare(sh, "-r", 2, "true", f"{pages} 0 10")
    assert metric(result, 0, "solve:calls")["median"] is None
    assert [note for note in result["notes"] if "region" in note] == ['true has no region "solve".']


def test_an_event_of_one_side_only_is_unknown_with_a_cause(sh):
    sh.tacho("stat", "-e", "page-faults,minor-faults", "--format", "json", "-o", "two.json", "true")
    result = compare(sh, "-r", 2, "-e", "page-faults", "two.json", "true")
    assert metric(result, 1, "minor-faults")["median"] is None
    assert "true has no total of minor-faults. Give every side the same -e." in result["notes"]


def test_a_program_that_measured_itself_is_said_to_lack_its_start(sh, pages):
    sh.run("env", "TACHO_OUTPUT=own.json", pages, 0, 10)
    unlike = "only after it had loaded libtacho"
    assert f"own.json was measured {unlike}" in notes(compare(sh, "-r", 2, "own.json", "true"))
    assert unlike not in notes(compare(sh, "own.json", "own.json"))
    checked = sh.tacho("stat", "--baseline", "own.json", "--budget", "page-faults<=+1M", "true")
    assert f"throughout, and own.json {unlike}" in " ".join(checked.stderr.split())


def test_commands_take_turns_each_after_its_preparation(sh):
    sh.tacho("compare", "--shell", "--warmup", 1, "--runs", 2, "--prepare", "printf a >>log",
             "--prepare", "printf b >>log", "printf A >>log", "printf B >>log")
    assert (sh.folder / "log").read_text() == "aAbB" + "bBaA" + "aAbB"


def test_there_is_no_shell_unless_asked(sh):
    done = sh.tacho("compare", "-r", 1, "touch 'a b' c\\ d \"é\\\"\" $HOME*", "true")
    assert {path.name for path in sh.folder.iterdir()} == {"a b", "c d", 'é"', "$HOME*"}
    assert "nothing is expanded" in done.stdout
    assert "--shell" in sh.tacho("compare", "echo a > file", "true", status=2).stderr
    assert "never closed" in sh.tacho("compare", "echo 'a", "true", status=2).stderr
    assert "empty" in sh.tacho("compare", " ", "true", status=2).stderr


def test_a_failing_command_stops_the_run_and_shows_why(sh):
    failing = "sh -c 'echo run >>log; echo out; printf \"it broke\\033[2J\" >&2; exit 7'"
    (sh.folder / "out").write_text("kept")
    done = sh.tacho("compare", "-o", "out", "sh -c 'echo harmless >&2'", failing, status=7)
    assert "| it broke\\x1b[2J\n" in done.stderr and "harmless" not in done.stderr
    assert (sh.folder / "log").read_text() == "run\n"
    assert (sh.folder / "out").read_text() == "kept"
    assert "status 7" in sh.tacho("compare", "-r", 2, "--ignore-failure", "true", failing).stdout
    assert "no-such" in sh.tacho("compare", "true", "no-such-command", status=127).stderr
    assert "| oops" in sh.tacho("compare", "--prepare", "echo oops >&2; exit 4", "true", "true",
                                status=4).stderr


def test_ctrl_c_shows_the_rounds_so_far(sh):
    log = sh.folder / "log"
    with sh.start("tacho", "compare", "--runs", 100000, "sh -c 'echo >>log'", "true") as process:
        while process.poll() is None and (not log.exists() or log.stat().st_size < 5):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "wall-time" in output and "Interrupted after" in output


def test_only_a_terminal_gets_a_progress_bar(sh):
    assert sh.tacho("compare", "-r", 2, "true", "true").stderr == ""
    ours, theirs = pty.openpty()
    with sh.start("tacho", "compare", "-r", 2, "true", "true", stderr=theirs,
                  env={"TERM": "xterm"}) as process:
        process.communicate(timeout=60)
    os.close(theirs)
    shown = read_terminal(ours)
    assert "░ 0/6" in shown and shown.endswith("\r\033[K")


@pytest.mark.parametrize("trap", ["", "trap '' PIPE;"])
@pytest.mark.parametrize("command", [
    "compare -r 1 true true", "compare saved.json saved.json", "merge saved.json",
    "stat -o - true", "stat -o - -I 5 sleep 1000", "stat -o - -x, -I 5 sleep 1000",
    "record -q -e cpu-clock -o - true", "report -q", "script", "diff -q perf.data perf.data",
    "list software", "--help",
])
def test_a_closed_pipe_ends_every_command_as_sigpipe_would(sh, trap, command):
    shutil.copy(VERSION_1, sh.folder / "saved.json")
    known_recording().save(sh.folder / "perf.data")
    reading, writing = os.pipe()
    os.close(reading)
    with sh.start("sh", "-c", f"{trap} tacho {command}; echo $? >&2", stdout=writing) as process:
        os.close(writing)
        said = process.communicate(timeout=120)[1]
    assert [line for line in said.splitlines() if not line.startswith("note: ")] == ["141"]


@pytest.mark.parametrize("path, fd, redirection", [
    ("/dev/stdout", 1, ">"), ("/dev/stderr", 2, ">>"), ("/dev/fd/7", 7, ">")])
@pytest.mark.parametrize("command, written", [
    ("tacho stat -o {} true", b"page-faults"), ("tacho merge -o {} saved.json", b"page-faults"),
    ("tacho compare -o {} saved.json", b"page-faults"), ("tacho report -q -o {}", b"%"),
    ("tacho script -o {}", b":"), ("tacho diff -q -o {} perf.data perf.data", b"\n"),
    ("tacho record -q -e cpu-clock -o {} true", b"PERFILE2"),
    ("TACHO_OUTPUT={} compare_pages 0 1", b"solve"),
])
def test_output_to_a_descriptor_adds_to_its_log(sh, pages, command, written, path, fd, redirection):
    shutil.copy(VERSION_1, sh.folder / "saved.json")
    known_recording().save(sh.folder / "perf.data")
    sh.run("sh", "-ec", f"exec {fd}{redirection}log; echo first >&{fd}; {command.format(path)}; "
           f"echo last >&{fd}")
    log = (sh.folder / "log").read_bytes()
    assert log.startswith(b"first\n") and log.endswith(b"last\n") and written in log[6:-5]


def test_markdown_keeps_names_as_text(reader):
    saved = json.loads(VERSION_1.read_text())
    saved["regions"][0]["name"] = "a|<b>\n"
    (reader.folder / "<a>.json").write_text(json.dumps(saved))
    lines = reader.tacho("compare", "--format", "markdown", "<a>.json", "<a>.json").stdout
    assert lines.startswith("    A: <a>.json (saved, 10 runs)\n")
    assert "| median of | A | B | B/A | 95% interval | verdict |\n" in lines
    assert "| a\\|\\<b\\>\\\\x0a:calls | 25 | 25 | 1.000 |" in lines


def test_saved_results_stand_in_for_commands(sh, pages):
    for name, count in ("old.json", 1000), ("new", 1500):
        sh.tacho("stat", "-r", 5, "--format", "json", "-o", name, pages, 0, count)
    for second in "new", f"{pages} 0 1500":
        result = compare(sh, "-r", 5, "old.json", second)
        for name in "page-faults", "solve:page-faults":
            assert metric(result, 1, name)["change"]["verdict"] == "worse"
        assert metric(result, 1, name)["change"]["ratio"] == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("options", [["-e", "page-faults"], ["-e", "task-clock", "-D", -1]])
def test_every_saved_mean_has_its_error(sh, pages, options):
    script = f"{pages} 0 10; " + in_one_run(2, f"{pages} 0 10; {pages} 0 10", "true")
    sh.tacho("stat", "-r", 2, *options, "--format", "json", "-o", "a.json", "sh", "-c", script)
    solve, = json.loads((sh.folder / "a.json").read_text())["regions"]
    assert (solve["calls"], solve["calls_spread"]) == (2, 0.5)
    result = compare(sh, "a.json", "a.json")
    assert [m["name"] for m in result["commands"][1]["metrics"] if m["change"]["low"] is None] == []
    assert "without their error" not in notes(result)


def test_a_mean_saved_without_its_error_is_explained(reader):
    result = compare(reader, VERSION_1, VERSION_1)
    assert metric(result, 1, "solve:wall-time")["change"]["verdict"] == "inconclusive"
    assert "without their error" in notes(result)


def test_single_saved_runs_get_no_verdict(sh, pages):
    for name, count in ("old.json", 1000), ("new.json", 2000):
        sh.tacho("stat", "--format", "json", "-o", name, pages, 0, count)
    result = compare(sh, "old.json", "new.json")
    assert metric(result, 1, "solve:page-faults")["change"] == {
        "ratio": pytest.approx(2, abs=0.01), "low": None, "high": None, "verdict": "inconclusive"}
    assert any("stat -r" in note for note in result["notes"])


def test_a_result_saved_on_windows_reads_the_same(reader):
    (reader.folder / "saved.json").write_bytes(
        b"\xef\xbb\xbf" + VERSION_1.read_bytes().replace(b"\n", b"\r\n") + b"\r\n\r\n")
    result = compare(reader, VERSION_1, "saved.json")
    assert metric(result, 1, "wall-time")["median"] == 250000000
    assert metric(result, 1, "power/energy-pkg/")["median"] == pytest.approx(2.5)
    assert metric(result, 1, "page-faults")["change"]["verdict"] == "same"
    assert metric(result, 1, "cycles")["median"] is None


@pytest.mark.parametrize("text, message", [
    (b"", "is empty"),
    (b'{"schema": 1,\n "events": [}', "line 2, column 13"),
    ('{"schema": 1}'.encode("utf-16"), "UTF-16"),
    (b'{"schema": 2}', "newer tacho"),
    (b"[]", '"schema" must be'),
    (b'{"schema": 1, "elapsed_ns": -1, "events": []}', '"elapsed_ns" must be 0 or more'),
    (b'{"schema": 1, "elapsed_ns": 1, "events": [{"name": "a", "status": "counted"}]}', '"value"'),
    (b"[" * 100000, "depth"),
    (b"[" + b"0," * 4100000, "too large"),
], ids=range(9))
def test_a_bad_result_is_refused_with_its_cause(reader, text, message):
    (reader.folder / "bad.json").write_bytes(text)
    done = reader.tacho("compare", VERSION_1, "bad.json", status=1)
    assert "bad.json" in done.stderr and message in done.stderr


def test_budgets_on_stat(anyone, pages):
    anyone.tacho("stat", "--format", "json", "-o", "base.json", pages, 0, 1000)
    budgets = ["--baseline", "base.json", "--budget", "solve:page-faults<=+2%",
               "--budget", "page-faults<=1500"]
    anyone.tacho("stat", *budgets, pages, 0, 1015)
    done = anyone.tacho("stat", *budgets, pages, 0, 1030, status=3)
    assert "solve:page-faults<=+2% is broken" in done.stderr
    assert "page-faults<=1500" not in done.stderr


@pytest.mark.parametrize("command", [["stat", "-o", "-"], ["compare", "-r", 1]])
def test_a_doubtful_baseline_is_noted(sh, pages, command):
    def said(*options):
        words = [pages, 0, 10] if command[0] == "stat" else [f"{pages} 0 10"]
        return " ".join(sh.tacho(*command, *options, "--baseline", "base.json",
                                 "--budget", "page-faults<=+1M", *words).stdout.split())
    sh.tacho("stat", "--format", "json", "-o", "base.json", "true")
    assert "base.json" not in said()
    assert "only while the gate was open, and base.json throughout" in said("-D", -1)
    sh.tacho("stat", "--format", "json", "-o", "base.json", "false", status=1)
    assert "baseline base.json ended with status 1" in said()
    sh.tacho("stat", "--format", "json", "-o", "base.json", "--timeout", 20, "sleep", 60,
             status=143)
    assert "baseline base.json was ended before it had finished" in said()


def test_a_budget_on_what_was_not_measured_fails(sh):
    done = sh.tacho("stat", "-e", "task-clock", "--budget", "page-faults<=1G", "true", status=3)
    assert "cannot be checked" in done.stderr
    done = sh.tacho("stat", "-D", -1, "--budget", "page-faults<=1G", "true", status=3)
    assert "was not counted" in done.stderr
    done = sh.tacho("compare", "-r", 2, "--budget", "solve:calls<=+1%", "true", "true", status=3)
    assert "cannot be checked" in done.stderr


@pytest.mark.parametrize("name", ["wall-time", "cpu-time"])
def test_a_gate_that_never_opened_is_given_as_the_cause(sh, name):
    budget = ["--budget", f"{name}<=1s"]
    live = sh.tacho("stat", "-r", 2, "-D", -1, "--metric", "s=duration_time", *budget,
                    "--format", "json", "-o", "a.json", "true", status=3)
    for done in live, sh.tacho("compare", *budget, "a.json", status=3):
        assert f"{name} is not known, as the gate never opened" in " ".join(done.stderr.split())
        assert "--prctl" not in done.stdout + done.stderr


def test_a_bad_budget_is_refused_before_anything_runs(sh):
    for budget in ["--budget", "page-faults<=+2%"], ["--budget", "page-faults"], \
                  ["--baseline", "none.json", "--budget", "page-faults<=+2%"]:
        sh.tacho("stat", *budget, "touch", "ran", status=2)
        sh.tacho("compare", *budget, "touch ran", status=2)
    assert not (sh.folder / "ran").exists()


def test_budgets_on_compare_count_from_the_first_command(sh, pages):
    small, large = f"{pages} 0 1000", f"{pages} 0 1100"
    sh.tacho("compare", "-r", 3, "--budget", "solve:page-faults<=+11%", small, large)
    done = sh.tacho("compare", "-r", 3, "--budget", "solve:page-faults<=+9%", small, large,
                    status=3)
    assert f"budget: {large}: solve:page-faults<=+9% is broken" in done.stderr
    assert "solve:page-faults" in done.stdout
    sh.tacho("stat", "--format", "json", "-o", "base.json", pages, 0, 500)
    done = sh.tacho("compare", "-r", 3, "--baseline", "base.json",
                    "--budget", "solve:page-faults<=+11%", small, large, status=3)
    assert done.stderr.count("is broken") == 2


def test_one_function_is_compared(root):
    spin = root.workload("compare_spin")
    result = compare(root, "-r", 2, "--function", "main", f"{spin} 1", f"{spin} 2")
    assert metric(result, 1, "main:calls")["median"] == 1


def test_each_run_reads_the_file_on_standard_input(sh):
    (sh.folder / "input").write_text("skipped\ndata\n")
    sh.run("sh", "-c", "{ read line; tacho compare -r 2 --prepare cat 'tee -a log'; cat >>log; } "
           "<input")
    assert (sh.folder / "log").read_text() == "data\n" * 4
    reading, writing = os.pipe()
    os.write(writing, b"data")
    assert "a pipe can be read only once" in notes(compare(sh, "-r", 1, "cat", stdin=reading))


def test_variables_may_be_set_before_a_command(sh):
    show = "sh -c 'echo \"$A $HOME $0\" >>log' B=1"
    sh.tacho("compare", "-r", 1, "-w", 0, f"A=1 A='x y' HOME=/ {show}", show)
    assert (sh.folder / "log").read_text() == f"x y / B=1\n {sh.folder} B=1\n"
    sh.tacho("compare", "PATH=/nowhere true", status=127)
    assert "empty" in sh.tacho("compare", "A=1", status=2).stderr


@pytest.mark.parametrize("number, run", [(2, "warm-up run 2 of 2"), (5, "in run 3 of 4")])
def test_the_run_that_failed_is_named(sh, number, run):
    assert run in sh.tacho("compare", "-w", 2, "-r", 4, "--shell",
                           in_one_run(number, "exit 7", "true"), status=7).stderr
