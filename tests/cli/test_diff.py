"""tacho diff."""

import csv
import io
import json
import random
import shutil

import pytest
from recordings import Recording


def save(shell, name, stacks, binary="app", event="cpu-clock", has_stacks=True):
    recording = Recording([event], stacks=has_stacks)
    for stack, count in stacks.items():
        recording.sample([frame if "`" in frame else f"{binary}`{frame}"
                          for frame in stack.split(";")], count)
    recording.save(shell.folder / name)


def diff(shell, *words):
    return json.loads(shell.tacho("diff", "--format", "json", *words).stdout)


def test_largest_change_first_and_noise_marked(reader):
    save(reader, "perf.data.old", {"main;sort": 500, "main;hash": 200, "main;io": 300}, "old")
    save(reader, "perf.data",
         {"main;sort": 400, "main;hash": 420, "main;io": 880, "main;new": 300}, "new")
    document = diff(reader)
    assert (document["before"]["samples"], document["after"]["samples"]) == (1000, 2000)
    assert [(row["symbol"], row["self_change"], row["self_is_noise"])
            for row in document["rows"]] == [
        ("sort", -30, False), ("new", 15, False), ("io", 14, False),
        ("hash", 1, True), ("main", 0, True)]
    table = [line.split()[:5] for line in reader.tacho("diff", "-q").stdout.splitlines()]
    assert table[0] == ["-30.00%", "50.00%", "20.00%", "-30.00%", "sort"]
    assert table[3] == ["~+1.00%", "20.00%", "21.00%", "~+1.00%", "hash"]
    rows = csv.DictReader(io.StringIO(reader.tacho("diff", "-t,", "--percent-limit", "20").stdout))
    assert [(row["symbol"], row["self_change"], row["after_self_samples"]) for row in rows] == [
        ("sort", "-30.0000", "400")]


def test_each_of_several_is_compared_with_the_first(reader):
    for name, hot in ("a", 100), ("b", 300), ("c", 900):
        save(reader, name, {"hot": hot, "cold": 1000 - hot})
    documents = diff(reader, "a", "b", "c")
    assert [each.pop("after_file") for each in documents] == ["b", "c"]
    assert documents == [diff(reader, "a", "b"), diff(reader, "a", "c")]
    rows = csv.DictReader(io.StringIO(reader.tacho("diff", "-t,", "a", "b", "c").stdout))
    assert [(row["after_file"], float(row["self_change"])) for row in rows
            if row["symbol"] == "hot"] == [("b", 20), ("c", 80)]
    assert reader.tacho("diff", "a", "b", "c").stdout == "\n".join(
        reader.tacho("diff", "a", later).stdout for later in "bc")


def test_two_draws_from_one_program_are_noise(reader):
    choose = random.Random(1)
    functions = [f"f{number}" for number in range(100)]
    for name in "a.data", "b.data":
        drawn = choose.choices(functions, [1 / (1 + rank) for rank in range(100)], k=5000)
        save(reader, name, {function: drawn.count(function) for function in functions})
    rows = diff(reader, "a.data", "b.data")["rows"]
    assert len(rows) == 100 and sum(not row["self_is_noise"] for row in rows) <= 1


def test_nothing_to_compare(reader):
    save(reader, "a.data", {"main": 1})
    save(reader, "b.data", {"main": 1}, event="page-faults")
    assert "no event has samples in both" in reader.tacho(
        "diff", "a.data", "b.data", status=1).stderr
    assert "b.data has no samples of cpu-clock" in reader.tacho(
        "diff", "-e", "cpu-clock", "a.data", "b.data", status=1).stderr
    assert "perf.data.old" in reader.tacho("diff", status=1).stderr
    reader.tacho("diff", "a.data", "a.data", "a.data", "-o", "diff.html", status=2)
    assert "--percent-limit does not apply" in reader.tacho(
        "diff", "-o", "diff.html", "--percent-limit", 1, status=2).stderr


def sides(document, of="self"):
    return {(row["symbol"], row["dso"]): (row[f"before_{of}_samples"], row[f"after_{of}_samples"])
            for row in document["rows"]}


def test_one_name_in_several_binaries(reader):
    save(reader, "perf.data.old", {"one.so`work": 10, "two.so`work": 30, "work": 5, "f": 1}, "old")
    save(reader, "perf.data", {"one.so`work": 30, "two.so`work": 10, "work": 7, "one.so`f": 2},
         "new")
    assert sides(diff(reader)) == {
        ("work", "one.so"): (10, 30), ("work", "two.so"): (30, 10), ("work", "old, new"): (5, 7),
        ("f", "old, one.so"): (1, 2)}
    assert sides(diff(reader, "--dsos", "two.so")) == {("work", "two.so"): (30, 10)}


@pytest.mark.parametrize("options", [[], ["--full-names"]])
def test_a_compilers_suffix_is_no_change(reader, options):
    go = {"main.part.Len": 6, "main.part.Less": 7}
    save(reader, "perf.data.old", {"a.llvm.123": 1, "b.constprop.0": 2, "b.constprop.1": 1, "c": 4,
                                   "_Z1dv.isra.0": 5, **go})
    save(reader, "perf.data", {"a.llvm.987": 1, "lib.so`b.constprop.2.isra.0": 3, "c;c.part.0": 3,
                               "c.cold": 1, "_Z1dv.isra.1": 5, "lib.so`e": 8, **go})
    expected = {("a", "app"): (1, 1), ("b", "app, lib.so"): (3, 3), ("c", "app"): (4, 4),
                ("d()" if options else "d", "app"): (5, 5), ("e", "lib.so"): (0, 8),
                ("main.part.Len", "app"): (6, 6), ("main.part.Less", "app"): (7, 7)}
    document = diff(reader, *options)
    assert sides(document) == sides(document, "total") == expected


@pytest.mark.parametrize("second", ["app", "renamed"])
def test_a_rebuild_invents_no_changes(sh, second):
    for name, workload in ("app", "report_lines_bare"), (second, "report_lines"):
        (sh.folder / "app").unlink(missing_ok=True)
        shutil.copy(sh.workload(workload), sh.folder / name)
        sh.tacho("record", "-e", "page-faults:u", "-c", 1, f"./{name}")
    for words in [], ["perf.data", "perf.data.old"], ["--symbols", "holder"]:
        document = diff(sh, *words)
        found = {symbol: counts for (symbol, _), counts in sides(document).items()}
        assert found["holder"] == (400, 400) and "innermost" not in found
        note, = (note for note in document["notes"] if "inlined" in note)
        assert note.startswith(f"{second} is compared without inlined functions")
    assert sides(diff(sh, "perf.data", "perf.data"))["innermost", second] == (300, 300)


def test_a_rebuild_is_blamed_for_missing_inlined_functions(sh):
    for workload in "report_lines_bare", "report_lines":
        (sh.folder / "app").unlink(missing_ok=True)
        shutil.copy(sh.workload(workload), sh.folder / "app")
        sh.tacho("record", "-e", "page-faults:u", "-c", 1, "./app")

    def said(*words, status=0):
        return " ".join(sh.tacho(*words, status=status).stderr.split())

    old, uneven = "perf.data.old", "Only some builds of app show their inlined functions"
    assert uneven in said("report", old, "perf.data")
    assert uneven not in said("report", old, "perf.data", "--no-inline")
    assert uneven not in said("report", "perf.data", "perf.data")
    cause = "Functions inlined in app cannot be seen: the file is now another build."
    assert cause in said("report", old, "--callers", "innermost", status=1)
    assert cause in said("report", old, "-S", "innermost")
    assert cause in said("diff", old, old, "-S", "innermost", status=1)
    refusal = said("diff", "-S", "innermost", status=1)
    assert "no sample of perf.data.old passes the filters" in refusal and "another build" in refusal


def test_filters_are_blamed_for_what_they_drop(reader):
    save(reader, "perf.data.old", {"main;a": 1, "main;b": 1})
    save(reader, "perf.data", {"main;a": 1, "main;c": 1})
    for words, message in [
        ("diff -S b", "no sample of perf.data passes the filters"),
        ("report --callers a --comms other", "no sample passes the filters"),
        ("report --callers a -S c", "no sample that passes the filters has a function named a"),
    ]:
        assert message in reader.tacho(*words.split(), status=1).stderr


def test_stacks_on_one_side_are_no_change(reader):
    save(reader, "perf.data.old", {"main;work": 100}, has_stacks=False)
    save(reader, "perf.data", {"main;work": 100})
    document = diff(reader)
    assert sides(document, "total") == {("work", "app"): (100, 100)}
    assert "without callers" in document["notes"][0]
    assert "Total" not in reader.tacho("diff").stdout
    piped = reader.run("sh", "-c", "cat perf.data | tacho diff perf.data.old -")
    assert "Only one side has call stacks" in piped.stderr
