"""Which notes are shown, where, and in what order."""

import json

from record_tools import work
from test_merge import merge, save


def note_lines(text):
    return [line for line in text.splitlines() if line.startswith("note: ")]


def identified(*notes):
    return dict(notes=[text for _, _, text in notes],
                note_ids=[dict(weight=weight, key=key, subject="") for weight, key, _ in notes])


def test_a_run_in_which_nothing_went_wrong_has_none(anyone):
    anyone.need("sqlite3")
    query = ("with recursive c(x) as (select 1 union all select x + 1 from c where x < 600000) "
             "select sum(x) from c")
    assert not note_lines(anyone.tacho("record", "sqlite3", ":memory:", query).stderr)
    report = anyone.tacho("report")
    assert "sqlite3VdbeExec" in report.stdout and report.stderr == ""


def test_what_the_numbers_cover_is_in_the_heading(sh):
    recorded = sh.tacho("record", "-D", 20, *work(sh, "split", 150)).stderr
    assert "gated by --delay" in recorded and not note_lines(recorded)
    report = sh.tacho("report")
    heading, _ = report.stdout.split("\n\n", 1)
    assert "gated by --delay" in heading and report.stderr == ""
    assert any("gated by --delay" in note
               for note in json.loads(sh.tacho("report", "--format", "json").stdout)["notes"])
    counted = sh.tacho("stat", "-e", "task-clock", "-D", 20, *work(sh, "split", 150)).stderr
    assert counted.index("gated by --delay") < counted.index("task-clock")
    assert not note_lines(counted)


def test_quiet_keeps_what_is_incomplete_and_the_gravest_comes_first(sh):
    sh.tacho("record", "-z0", "-e", "cpu-clock,page-faults", *work(sh, "split", 150))
    whole = (sh.folder / "perf.data").read_bytes()
    (sh.folder / "cut.data").write_bytes(whole[:len(whole) * 2 // 3])
    notes = note_lines(sh.tacho("report", "--tree", "top", "cut.data").stderr)
    assert "cut short" in notes[0] and any("alone" in note for note in notes[1:])
    assert note_lines(sh.tacho("report", "-q", "--tree", "top", "cut.data").stderr) == notes[:1]
    assert "Nothing was measured" in sh.tacho("record", "-q", "-D", 60000, "true").stderr


def test_recordings_say_a_thing_once(sh):
    for name, delay in ("a.data", 60000), ("b.data", 70000):
        sh.tacho("record", "-o", name, "-D", delay, "true")
    notes = [note for note in note_lines(sh.tacho("report", "a.data", "b.data").stderr)
             if "Nothing was measured" in note]
    assert len(notes) == 1 and "In recording 1, and likewise in 1 more" in notes[0]


def test_ranks_are_merged_by_identity_and_not_by_words(reader):
    paths = [save(reader, 0, ranks=2, **identified(("detail", "plan", "Regrouped."),
                                                   ("caveat", "a", "Of 1 kind."),
                                                   ("incomplete", "lost", "One was lost."))),
             save(reader, 1, ranks=2, **identified(("caveat", "b", "Of 2 kind."),
                                                   ("incomplete", "lost", "Many are gone.")))]
    shown = ["In rank 0, and likewise in 1 more: One was lost.", "In rank 0: Of 1 kind.",
             "In rank 1: Of 2 kind."]
    assert merge(reader, *paths)[0]["notes"] == [*shown, "In rank 0: Regrouped."]
    assert note_lines(reader.tacho("merge", *paths).stdout) == ["note: " + note for note in shown]
