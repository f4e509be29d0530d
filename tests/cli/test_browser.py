"""tacho report --tui, through a terminal, on recordings whose every share is known."""

import json
import os
import re
import signal

import pytest

from record_tools import record, work
from recordings import Recording
from terminal import Terminal

TABLE = ["+ 40.00% 60.00% solve app", "+ 30.00% 30.00% memcpy libc.so"]


@pytest.fixture
def terminal(reader):
    recording = Recording(events=("cpu-clock", "page-faults"))
    recording.thread(100, "app")
    recording.thread(101, "worker", pid=100)
    recording.begin("request")
    recording.sample("main;solve;solve", 40)
    recording.end("request")
    recording.sample("main;solve;libc.so`memcpy", 20)
    recording.sample("main;parse;libc.so`memcpy", 10)
    recording.sample("main", 5)
    recording.sample("start;work", 25, tid=101)
    recording.sample("main;touch", 3, event="page-faults", period=1)
    recording.note("Mind the gap.")
    recording.save(reader.folder / "perf.data")
    with Terminal(reader) as terminal:
        yield terminal


@pytest.fixture
def browser(terminal):
    terminal.start("tacho", "report", "--tui", before="NO_COLOR=1")
    terminal.shows(*TABLE)
    return terminal


def test_rows_unfold_into_callers_and_callees(browser):
    browser.press("Down", "Enter")
    browser.shows("- 30.00% 30.00% memcpy libc.so", "20.00% + ← solve app", "10.00% + ← parse app")
    browser.press("Down", "Right")
    browser.shows("20.00% - ← solve app", "20.00% ← main app", "10.00% + ← parse app")
    browser.press("C")
    browser.shows(*TABLE)


def test_a_recursive_function_has_the_shares_of_callers_and_callees(browser):
    browser.press("e")
    browser.shows("- 40.00% 60.00% solve app", "40.00% - ← solve app", "40.00% ← main app",
                  "20.00% ← main app", "40.00% → solve app", "20.00% → memcpy libc.so")


def test_search(browser):
    browser.press("/", "P", "a", "x")
    browser.shows("No row fits.")
    browser.press("BSpace", "Enter")
    browser.shows("Self Total Function Binary", "+ 0.00% 10.00% parse app", "")
    browser.press("Escape")
    browser.shows(*TABLE)


def test_sorting(browser):
    browser.press("o")
    browser.shows("+ 5.00% 75.00% main app", "+ 40.00% 60.00% solve app")
    browser.press("s")
    browser.shows("+ 70.00% 100.00% app", "+ 30.00% 30.00% libc.so")
    browser.press("s", "Down", "Enter")
    browser.shows("+ 75.00% 75.00% app", "- 25.00% 25.00% worker", "25.00% + → start")
    browser.press("s", "s")
    browser.shows("+ 60.00% 60.00% [no region]", "+ 40.00% 40.00% request")
    browser.press("s", "o")
    browser.shows(*TABLE)


@pytest.mark.parametrize("keys, heading, row, back", [
    (["t", "Down", "Enter"], "25 samples.*; tid 101 worker", "+ 100.00% 100.00% work app", "t"),
    (["Down", "d"], "30 samples.*; dso libc.so", "+ 0.00% 66.67% solve app", "Escape"),
    (["r", "Down", "Enter"], "40 samples.*; region request", "+ 100.00% 100.00% solve app", "Left"),
    (["Tab"], "page-faults: 3 samples", "+ 100.00% 100.00% touch app", "BTab"),
])
def test_zooms_and_events(browser, keys, heading, row, back):
    browser.press(*keys)
    browser.wait_for(heading)
    browser.shows(row)
    browser.press(back)
    browser.shows(*TABLE)


def test_boxes_of_the_flame_graph_are_as_wide_as_their_shares(browser):
    def boxes():
        return [[(box[1].strip(), len(box[0])) for box in re.finditer(r"\[(.*?)\]", line)]
                for line in browser.screen().splitlines()[2:6]]

    browser.press("g")
    browser.wait_until(lambda _: boxes() == [
        [("all", 80)], [("main", 60), ("start", 20)], [("solve", 48), ("parse", 8), ("work", 20)],
        [("solve", 32), ("memcpy", 16), ("memcpy", 8), ]])
    browser.press("Down", "Down", "Right", "Enter")
    browser.shows("10.00% parse in app")
    browser.wait_until(lambda _: boxes()[1:] == [[("main", 80)], [("parse", 80)], [("memcpy", 80)]])
    browser.press("I")
    browser.wait_until(lambda _: boxes()[1][:2] == [("solve", 32), ("memcpy", 24)])


def test_notes_and_keys_fit(browser):
    browser.wait_for(r"1 note \(n\)$")
    browser.press("n")
    browser.shows("Mind the gap.")
    browser.press("q", "?")
    browser.shows("q go back, or quit")
    assert "…" not in browser.screen()


def test_it_follows_a_resize(browser):
    for columns, rows in (3, 1), (20, 4), (120, 40):
        browser.tmux("resize-window", "-x", columns, "-y", rows)
        browser.press("g", "Down", "g", "Enter", "Enter")
    browser.wait_until(lambda text: text.split("\n")[39].endswith("q quit"))
    browser.shows(*TABLE)
    assert len(browser.screen().splitlines()[1]) == 120


def test_colour_is_left_out_on_request(terminal):
    for before, has_colour in ("", True), ("NO_COLOR=1", False):
        terminal.start("tacho", "report", "--tui", before=f"clear; {before}")
        terminal.shows(*TABLE)
        assert bool(re.search(r"\x1b\[(\d+;)*[34][0-8][;m]", terminal.screen("-e"))) == has_colour
        terminal.press("q")
        terminal.ends_with(0)


def test_names_stay_text_and_keep_their_columns(reader):
    recording = Recording(command="./app \x1b[2J")
    for count, name in (5, "計算" * 40), (3, "\x1b]0;x\x07%s\n"), (2, "é計算"):
        recording.sample([name], count)
    recording.save(reader.folder / "perf.data")
    with Terminal(reader) as terminal:
        terminal.start("tacho", "report", "--tui")
        terminal.shows(r"+ 30.00% 30.00% \x1b]0;x\x07%s\x0a app", "+ 20.00% 20.00% é計算 app")
        screen = terminal.screen().splitlines()
        assert screen[0] == r"./app \x1b[2J  9.00 ms" and "…" in screen[3]
        assert len({len(re.sub("[計算]", "xx", line)) for line in screen[3:6]}) == 1
        terminal.press("/", "é", "計")
        terminal.shows("Self Total Function Binary", "+ 20.00% 20.00% é計算 app")


def test_a_long_table_scrolls_and_a_deep_stack_stays_in_sight(reader):
    recording = Recording()
    recording.sample([f"f{depth}" for depth in range(300)])
    recording.save(reader.folder / "perf.data")
    with Terminal(reader) as terminal:
        terminal.start("tacho", "report", "--tui")
        terminal.wait_for("f299 app")
        terminal.press("End")
        terminal.wait_for("f99 app\n\\? keys")
        terminal.press("Home", "e", *["Down"] * 299)
        terminal.shows("100.00% - ← f1 app", "100.00% ← f0 app")


def test_keys_come_from_the_terminal_when_the_recording_is_piped(terminal):
    terminal.start("tacho", "report", "--tui", "-i", "-", before="cat perf.data |")
    terminal.shows(*TABLE)
    terminal.press("q")
    terminal.ends_with(0)


@pytest.mark.parametrize("how, status", [("q", 0), ("C-c", 0), *(
    (number, 128 + number) for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT,
                                          signal.SIGUSR1, signal.SIGABRT, signal.SIGRTMIN))])
def test_the_terminal_is_given_back(browser, how, status):
    assert not browser.is_given_back()
    browser.press(how) if isinstance(how, str) else os.kill(browser.pid(), how)
    browser.ends_with(status)


def test_it_can_be_suspended(browser):
    browser.press("C-z")
    browser.ends_with(128 + signal.SIGTSTP)
    browser.enter("fg")
    browser.shows(*TABLE)
    browser.press("Down", "Enter")
    browser.shows("20.00% + ← solve app")


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal"])
def test_a_terminal_that_cannot_be_drawn_on(terminal, kind):
    (terminal.shell.folder / "leaks").write_text("leak:new_prescr\n")  # of a newterm() that fails
    terminal.start("tacho", "report", "--tui",
                   before=f"TERM={kind} LSAN_OPTIONS=suppressions=leaks:print_suppressions=0")
    terminal.wait_for(f"cannot draw on a terminal of the type '{kind}'")
    terminal.ends_with(1)


def test_other_commands_do_not_load_ncurses(sh):
    for command in "stat", "record":
        loaded = sh.tacho(command, "true", env={"LD_DEBUG": "files"}).stderr
        assert "libelf" in loaded and "curses" not in loaded and "tinfo" not in loaded


def test_annotating_shows_what_tacho_annotate_does(sh):
    record(sh, *work(sh, "split", 300))
    burn = json.loads(sh.tacho("annotate", "burn", "--format", "json").stdout)["functions"][0]
    hottest = max(burn["instructions"], key=lambda instruction: instruction["self_samples"])
    share = 100 * hottest["self_samples"] / sum(i["self_samples"] for i in burn["instructions"])
    line = rf"^{share:.2f}% {hottest['address'][2:]} .*{hottest['text'].split()[0]}"
    with Terminal(sh) as terminal:
        terminal.start("tacho", "report", "--tui")
        terminal.wait_for("burn")
        terminal.press("a")
        terminal.wait_for(line)
        terminal.wait_for(r"record_work.c:\d+ for \(volatile")
        terminal.tmux("resize-window", "-x", 40)
        terminal.wait_until(lambda text: "volatile" not in text)
        terminal.press("Right")
        terminal.wait_for("volatile")
        terminal.tmux("resize-window", "-x", 80)
        terminal.press("Left")
        terminal.wait_for(line)
        terminal.press("s")
        terminal.wait_until(lambda text: re.search(line, text, re.M) and "volatile" not in text)
        terminal.press("q", "/", "a", "l", "p", "h", "a", "Enter", "a")
        terminal.shows("No sample is in the own instructions of alpha.")
        terminal.press("q", "s", "a")
        terminal.shows("Choose a function to annotate.")


@pytest.mark.parametrize("command", ["report", "top"])
def test_a_binary_may_be_written_over_while_it_is_shown(sh, command):
    sh.run("cp", sh.workload("record_work"), "app")
    run = ["./app", "split", 200]
    if command == "report":
        record(sh, *run)
    with Terminal(sh) as terminal:
        terminal.start("tacho", command, "--tui", *(run if command == "top" else []))
        terminal.wait_for("ended$" if command == "top" else "burn")
        terminal.press("/", "b", "u", "r", "n", "Enter", "a")
        terminal.wait_for("volatile")
        (sh.folder / "app").write_bytes(b"")
        terminal.press("q", "a")
        terminal.wait_for(r"the file was\soverwritten")
        terminal.press("q", "q")
        terminal.ends_with(0)


def test_annotating_code_that_is_not_at_hand(browser):
    browser.press("a")
    browser.wait_for(r"^40.00% is in solve \(app\).*\n100.00% [\da-f]+$")


def test_folded_stacks_have_no_instructions(terminal, reader):
    (reader.folder / "p.folded").write_text("main;solve 3\nmain 1\n")
    terminal.start("tacho", "report", "--tui", "p.folded", before="NO_COLOR=1")
    terminal.wait_for(r"75.00% +75.00% +solve")
    terminal.press("a")
    terminal.wait_for("Only a perf.data tells of instructions")
