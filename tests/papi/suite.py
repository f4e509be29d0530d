"""PAPI's own tests, built unchanged from Debian's papi-examples, on its libpapi and on ours.

usage: ./dev test-papi [-m MACHINE] [-t SECONDS] [--quick | --debian | --failed] [FOLDER/NAME...]

Debian's outcomes are kept in build-papi/, and ours is run on the tests that Debian's passes.
"""
import argparse
import collections
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SOURCES = Path("/usr/share/doc/papi-examples/examples")
FOLDERS = ["validation_tests", "ctests", "ftests"]
# What the Makefiles take from a file that the package lacks.
HELPERS = {"DOLOOPS": "do_loops", "CLOCKCORE": "clockcore", "TESTCYCLES": "busy_work",
           "TESTFLOPS": "flops_testcode", "TESTINS": "instructions_testcode"}
TOOLS = ["papi_avail", "papi_command_line", "papi_cost"]

# Short ones that must pass: anywhere, and with a PMU.
QUICK = [*(f"ctests/{name}" for name in "all_native_events code2name disable_component "
           "failed_events fork2 forkexec2 get_event_component hwinfo version".split()),
         "ftests/avail", "ftests/strtest"]
QUICK_WITH_PMU = [*(f"ctests/{name}" for name in "derived describe johnmay2 overflow_twoevents "
                    "zero_flip".split()), "ftests/zeronamed", "tools/run"]
RUN_EACH = PROJECT / "tests/papi/run_each.sh"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def make(suite: Path, folder: str, *arguments: str) -> str:
    """Failures are left to show as missing programs: the package lacks a few sources."""
    libpapi = output_of("cc", "-print-file-name=libpapi.so")
    helpers = [f"{variable}={suite}/testlib/{name}.o" for variable, name in HELPERS.items()]
    return subprocess.run(["make", "-sk", "-C", suite / folder, f"datadir={suite}",
                           f"PAPILIB={libpapi}", *helpers, *arguments],
                          capture_output=True, text=True).stdout


def lay_out(suite: Path) -> None:
    """The Makefiles expect to build beside the sources, so those are linked in."""
    for folder in ["testlib", *FOLDERS]:
        (suite / folder).mkdir(parents=True, exist_ok=True)
        for source in (SOURCES / folder).iterdir():
            if not (suite / folder / source.name).exists():
                (suite / folder / source.name).symlink_to(source)
    (suite / "tools").mkdir(exist_ok=True)
    shutil.copy(PROJECT / "tests/papi/tools.sh", suite / "tools/run")
    for tool in TOOLS:
        shutil.copy(f"/usr/bin/{tool}", suite / "tools")
    if not (suite / "testlib/libtestlib.a").exists():
        subprocess.run("cc -O1 -w -c test_utils.c clockcore.c ../validation_tests/busy_work.c "
                       "../validation_tests/flops_testcode.c "
                       "../validation_tests/instructions_testcode.c -I. && "
                       "cc -O0 -w -c do_loops.c && "
                       "gfortran -O1 -w -I/usr/include -ffixed-line-length-132 -c ftests_util.F && "
                       "ar rc libtestlib.a test_utils.o ftests_util.o",
                       shell=True, check=True, cwd=suite / "testlib")


def every_test(suite: Path) -> list[str]:
    return sorted({f"{folder}/{name}" for folder in FOLDERS
                   for name in make(suite, folder, "--eval=all-names: ; @echo $(ALL)",
                                    "all-names").split()})


def build(suite: Path, tests: list[str]) -> list[str]:
    """Builds the tests, or all of them, and returns those that PAPI itself would run."""
    lay_out(suite)
    tests = tests or every_test(suite)
    for folder in FOLDERS:
        names = [test.split("/")[1] for test in tests if test.startswith(folder + "/")]
        if names:
            make(suite, folder, *names)
    excluded = (SOURCES / "run_tests_exclude.txt").read_text().split()
    return [test for test in tests if test not in excluded and (suite / test).exists()]


def judge(status: int, said: str) -> str:
    if status == 137:
        return "late"
    if status or "FAILED" in said:
        return "fail"
    return "pass" if "PASSED" in said else "skip" if "SKIPPED" in said else "fail"


def run(suite: Path, tests: Iterable[str], libraries: Path | None, seconds: int,
        machine: str | None = None) -> Iterator[tuple[str, str, str]]:
    """Each test, its outcome and what it said. No folder of libraries means Debian's."""
    command = ["sh", str(RUN_EACH), str(suite), str(libraries or ""), str(seconds), *tests]
    if machine:
        guest = PROJECT / "tests/vm/guest.sh"
        paths = [path for path in (suite, RUN_EACH, guest, libraries) if path]
        command = [str(PROJECT / "scripts/pmu-vm"), "run", machine, "-t", "14400",
                   *(f"-x{path}" for path in paths), "--", "sh", str(guest), "/", "run", *command]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as runner:
        test = said = ""
        for line in runner.stdout or []:
            if mark := re.fullmatch(r"@begin (\S+)\n", line):
                test, said = mark[1], ""
            elif mark := re.fullmatch(r"@end (\d+)\n", line):
                yield test, judge(int(mark[1]), said), said
            else:
                said += line


def kept_outcomes(record: Path) -> dict[str, str]:
    lines = record.read_text().splitlines() if record.exists() else []
    return {line.split()[0]: line.split()[1] for line in lines}


def run_and_keep(record: Path, suite: Path, tests: list[str], libraries: Path | None,
                 options: argparse.Namespace) -> set[str]:
    """Returns the tests that passed."""
    passed = set()
    for test, outcome, said in run(suite, tests, libraries, options.t, options.m) if tests else []:
        with record.open("a") as file:
            print(test, outcome, file=file)
        print(f"{record.stem:18} {test:40} {outcome}", flush=True)
        if outcome == "pass":
            passed.add(test)
        elif libraries:
            print(said, flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("-m", metavar="MACHINE", help="an emulated PMU, such as skylake")
    parser.add_argument("-t", metavar="SECONDS", type=int, default=30, help="for each test")
    parser.add_argument("--quick", action="store_true", help="a few short ones, on ours alone")
    parser.add_argument("--debian", action="store_true", help="run only Debian's libpapi")
    parser.add_argument("--failed", action="store_true", help="leave out what ours has passed")
    parser.add_argument("tests", nargs="*")
    options = parser.parse_args()

    kept = PROJECT / "build-papi"
    suite = kept / "suite"
    if options.m and (obstacle := output_of(PROJECT / "scripts/pmu-vm", "obstacle", options.m)):
        print(f"test-pmu: skipped {options.m}: {obstacle}")
        return 0
    if options.m:
        output_of(PROJECT / "scripts/pmu-vm", "prepare", options.m, "libpapi-dev", "libgfortran5",
                  "libgomp1")
    theirs, ours = (kept / f"{who}-{options.m or 'host'}.txt" for who in ("debian", "tacho"))
    if options.quick:
        build(suite, wanted := QUICK_WITH_PMU if options.m else QUICK)
    else:
        tests = build(suite, options.tests)
        run_and_keep(theirs, suite, [test for test in tests if test not in kept_outcomes(theirs)],
                     None, options)
        print("Debian's:", dict(collections.Counter(map(kept_outcomes(theirs).get, tests))))
        wanted = [test for test in tests if kept_outcomes(theirs).get(test) == "pass"]
    if options.debian:
        return 0

    passed = {test for test in wanted if options.failed and kept_outcomes(ours).get(test) == "pass"}
    built = PROJECT / os.environ.get("TACHO_BUILD_DIR", "build")
    with tempfile.TemporaryDirectory(dir=kept) as libraries:  # all that a guest needs of the build
        for library in [next(built.glob("stand-ins/libpapi.so.*")), built / "libtacho.so.0"]:
            shutil.copy(library, libraries)
        passed |= run_and_keep(ours, suite, [test for test in wanted if test not in passed],
                               Path(libraries), options)
    missed = [test for test in wanted if test not in passed]
    print(f"ours passes {len(passed)} of those {len(wanted)}", *missed, sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
