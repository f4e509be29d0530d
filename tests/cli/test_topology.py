"""--per-core, --per-die, --per-socket and --per-node, beside perf."""

import json
import os

import pytest

from stat_tools import event, stat

UNITS = ["core", "die", "socket", "node"]


@pytest.mark.parametrize("unit", UNITS)
def test_units_add_up_to_the_whole(root, unit):
    result = stat(root, "-a", f"--per-{unit}", "-r", 2, "-e", "cpu-clock", "sleep", 0.02)
    assert {part["kind"] for part in result["parts"]} == {unit}
    assert sum(part["cpus"] for part in result["parts"]) == os.cpu_count()
    assert sum(event(part, "cpu-clock")["value"] for part in result["parts"]) == pytest.approx(
        event(result, "cpu-clock")["value"])


@pytest.mark.parametrize("unit", UNITS)
def test_the_layouts_are_perfs(root, unit):
    root.need("perf")

    def lines(program, *words):
        done = root.run(program, "stat", "-a", f"--per-{unit}", "-e", "cs", *words, "true")
        return [line for line in done.stderr.splitlines() if "cs" in line]

    def layouts(program):
        return ([line.split()[:2] + line.split()[3:4] for line in lines(program)
                 if line.split()[0] != "all"],
                [line.split(",")[:2] + line.split(",")[3:5] for line in lines(program, "-x,")],
                [list(json.loads(line).items())[:2] for line in lines(program, "-j")])

    assert layouts("tacho") == layouts("perf")


@pytest.mark.parametrize("words, message", [
    (["--per-socket"], "need -a"), (["-a", "-A", "--per-core"], "choose one of")])
def test_misfits_are_refused(reader, words, message):
    assert message in reader.tacho("stat", *words, "true", status=2).stderr
