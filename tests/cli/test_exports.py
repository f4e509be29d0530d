"""--format svg, pprof and firefox hold the recording's every sample, under harmless names."""

import json
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from recordings import Recording, folded
from viewers import (HOSTILE, HOSTILE_THREAD, KNOWN_STACKS, export, hostile_recording,
                     known_recording, number, pprof, pprof_stacks)

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE_STACKS = {("main", name): 10 for name in HOSTILE.values()}


def split(stacks):
    return {tuple(stack.split(";")): count for stack, count in stacks.items()}


def svg_stacks(path):
    """Rebuilds the stacks from where the boxes lie."""
    boxes = []
    for group in ElementTree.parse(path).iter(f"{SVG}g"):
        name, samples = re.match(r"(.*) \(([\d,]+) samples?, ", group[0].text).groups()
        x, y, width = (float(group[1].get(key)) for key in ("x", "y", "width"))
        boxes.append((y, x, width, name, int(number(samples))))
    stacks = Counter()
    for y, x, width, name, samples in boxes[1:]:
        assert width == pytest.approx(boxes[0][2] * samples / boxes[0][4], abs=1.1)
        stack = tuple(box[3] for box in boxes[1:]
                      if box[0] <= y and box[1] <= x + width / 2 <= box[1] + box[2])
        stacks[stack] += samples
        stacks[stack[:-1]] -= samples
    return dict(+stacks)


def test_svg_boxes_lie_as_the_stacks_do(reader):
    path = export(reader, known_recording(), "svg")
    assert svg_stacks(path) == split(KNOWN_STACKS)
    assert "Mind the gap." in path.read_text()


def test_svg_keeps_hostile_names_text(reader):
    path = export(reader, hostile_recording(), "svg")
    assert svg_stacks(path) == HOSTILE_STACKS
    assert {element.tag[len(SVG):] for element in ElementTree.parse(path).iter()} == {
        "svg", "g", "rect", "text", "title"}


def test_svg_replaces_what_xml_cannot_hold(reader):
    recording = Recording()
    recording.sample("a\uffffb\ufffe")
    assert svg_stacks(export(reader, recording, "svg")) == {("a\ufffdb\ufffd",): 1}


def test_pprof_reads_the_same_totals_of_each_event(reader):
    path = export(reader, known_recording(), "pprof")
    assert pprof_stacks(reader, path, "-sample_index=samples") == split(KNOWN_STACKS)
    assert pprof_stacks(reader, path, "-unit=ms") == split(KNOWN_STACKS)
    assert pprof_stacks(reader, path, "-sample_index=page-faults") == split(
        {"main;load;parse": 12, "main;solve": 3})
    assert pprof_stacks(reader, path, "-sample_index=page-faults_samples") == split(
        {"main;load;parse": 4, "main;solve": 1})


def test_pprof_filters_by_label_and_shows_the_notes(reader):
    path = export(reader, known_recording(), "pprof")
    stacks = {"comm=loader": "main;load;parse", "region=inner": "main;solve;solve;exp"}
    for label, stack in stacks.items():
        assert pprof_stacks(reader, path, "-sample_index=samples", f"-tagfocus={label}") == split(
            {stack: KNOWN_STACKS[stack]})
    assert {"File: app", "Mind the gap."} <= set(pprof(reader, path, "-top").splitlines())


def test_pprof_keeps_hostile_names_text(reader):
    path = export(reader, hostile_recording(), "pprof")
    assert pprof_stacks(reader, path, "-sample_index=samples") == HOSTILE_STACKS
    everything = pprof(reader, path, "-raw")
    assert HOSTILE_THREAD in everything and "\x1b" not in everything


def test_pprof_has_the_inlines_and_lines_of_a_real_recording(sh):
    sh.tacho("record", "-e", "cpu-clock", "-F", "4000", sh.built("examples/phases"))
    sh.tacho("report", "--format", "pprof", "-o", "out.pb.gz")
    stacks = pprof_stacks(sh, "out.pb.gz", "-sample_index=samples")
    assert sum(stacks.values()) == sum(folded(sh).values())
    assert any("bsearch (inline)" in stack and "contains" in stack for stack in stacks)
    assert re.search(r"compare_keys \S*phases\.c:\d+", pprof(sh, "out.pb.gz", "-top", "-lines"))


# The Firefox Profiler's docs-developer/gecko-profile-format.md and src/types/gecko-profile.ts
# give these names, types and column orders.
NUMBER, NULL = (int, float), type(None)
GECKO_PROFILE = dict(meta=dict, libs=list, threads=list, pausedRanges=list, processes=list)
GECKO_META = dict(version=int, interval=NUMBER, startTime=NUMBER, shutdownTime=NULL, stackwalk=int,
                  debug=int, gcpoison=int, asyncstack=int, processType=int, categories=list,
                  markerSchema=list)
GECKO_THREAD = dict(name=str, processType=str, tid=int, pid=int, registerTime=NUMBER,
                    unregisterTime=NULL, stringTable=list)
GECKO_TABLES = dict(
    samples=dict(stack=int, time=NUMBER, eventDelay=NUMBER),
    markers=dict(name=int, startTime=NUMBER, endTime=NUMBER, phase=int, category=int, data=NULL),
    stackTable=dict(prefix=(int, NULL), frame=int),
    frameTable=dict(location=int, relevantForJS=bool, innerWindowID=NULL, implementation=NULL,
                    line=NULL, column=NULL, category=int, subcategory=int))


def check_types(values, types):
    for key, kind in types.items():
        assert isinstance(values[key], kind), key


def read_gecko(path):
    profile = json.loads(path.read_text())
    check_types(profile, GECKO_PROFILE)
    check_types(profile["meta"], GECKO_META)
    categories = profile["meta"]["categories"]
    assert profile["meta"]["version"] == 27 and "grey" in [entry["color"] for entry in categories]
    for thread in profile["threads"]:
        check_types(thread, GECKO_THREAD)
        for table, columns in GECKO_TABLES.items():
            assert thread[table]["schema"] == {name: i for i, name in enumerate(columns)}
            thread[table] = [dict(zip(columns, row)) for row in thread[table]["data"]]
            for row in thread[table]:
                check_types(row, columns)
        assert all((row["prefix"] or 0) < max(i, 1) for i, row in enumerate(thread["stackTable"]))
        assert all(categories[frame["category"]]["subcategories"][frame["subcategory"]]
                   for frame in thread["frameTable"])
        times = [sample["time"] for sample in thread["samples"]]
        assert times == sorted(times)
    return profile


def gecko_stacks(profile):
    stacks = Counter()
    for thread in profile["threads"]:
        for sample in thread["samples"]:
            names, stack = [], sample["stack"]
            while stack is not None:
                row = thread["stackTable"][stack]
                location = thread["stringTable"][thread["frameTable"][row["frame"]]["location"]]
                names.append(re.fullmatch(r"(.*) \(in [^)]*\)", location)[1])
                stack = row["prefix"]
            stacks[tuple(reversed(names))] += 1
    return stacks


def test_firefox_has_the_threads_stacks_and_regions(reader):
    profile = read_gecko(export(reader, known_recording(), "firefox"))
    assert gecko_stacks(profile) == split(KNOWN_STACKS)
    assert profile["meta"]["interval"] == 1
    threads = {thread["name"]: thread for thread in profile["threads"]}
    assert {name: (t["pid"], t["tid"], len(t["samples"])) for name, t in threads.items()} == {
        "solver": (10, 10, 800), "loader": (10, 11, 200)}
    assert threads["loader"]["processName"] == "solver"
    solver = threads["solver"]
    assert {solver["stringTable"][m["name"]]: (round(m["startTime"]), round(m["endTime"]))
            for m in solver["markers"]} == {"step": (200, 900), "inner": (650, 900)}


def test_firefox_keeps_hostile_names_text(reader):
    profile = read_gecko(export(reader, hostile_recording(), "firefox"))
    assert gecko_stacks(profile) == HOSTILE_STACKS
    assert [thread["name"] for thread in profile["threads"]] == [HOSTILE_THREAD]


def test_a_recording_without_samples_exports_as_empty(reader):
    assert svg_stacks(export(reader, Recording(), "svg")) == {}
    assert read_gecko(export(reader, Recording(), "firefox"))["threads"] == []
    assert pprof_stacks(reader, export(reader, Recording(), "pprof")) == {}
