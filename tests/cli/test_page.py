"""The page in Chromium, used with a mouse and a keyboard."""

import json
import re

import chromium
import pytest
from pages import CONTROL, SHIFT, Page
from recordings import MS, Recording, report, waits_recording
from viewers import HOSTILE, HOSTILE_THREAD, export, hostile_recording, known_recording, number

COMPLAINTS = {"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
              "Page.javascriptDialogOpening"}


@pytest.fixture(scope="module")
def browser():
    if not chromium.PROGRAM:
        pytest.skip("chromium is not installed: ./dev deps viewers")
    with chromium.Chromium() as running:
        yield running


@pytest.fixture
def blank(browser):
    """Whatever a test does on a page, the page must neither complain nor fetch anything."""
    page = Page(browser)
    yield page
    assert [e for e in page.events(*COMPLAINTS) if "willReadFrequently" not in str(e)] == []
    requests = [event["request"]["url"] for event in page.events("Network.requestWillBeSent")]
    assert [url for url in requests if not url.startswith("data:")] == [
        browser.evaluate("location.href").partition("#")[0]]


@pytest.fixture
def page(blank, reader):
    return blank.open(export(reader, known_recording(), "html"))


def test_it_opens_on_the_whole_profile(page):
    assert page.text("#title") == "./app --fast"
    assert page.texts("#notes li") == ["Mind the gap."]
    assert page.text("#amount") == "1.00 s in 1,000 samples"
    assert list(page.shares().items()) == [
        ("dot", (55, 55)), ("exp", (25, 25)), ("parse", (20, 20)), ("main", (0, 100)),
        ("solve", (0, 70)), ("load", (0, 20)), ("save", (0, 10))]
    assert [page.at(across, 2) for across in (0.1, 0.25, 0.6)] == [
        ("load", "20.00%"), ("save", "10.00%"), ("solve", "70.00%")]
    assert "700 ms700 samples" in page.text("#tooltip")


def test_a_click_zooms_and_one_above_goes_back(page):
    page.click_box(0.6, 2)
    assert page.texts("#narrowing button") == ["Zoom: solve"]
    assert page.at(0.1, 3) == ("dot", "45.00%")
    assert page.at(0.7, 4) == ("exp", "25.00%")
    assert "solve" in page.text("tr.current")
    page.click_box(0.5, 0)
    assert page.at(0.1, 3) == ("parse", "20.00%")


def test_the_keyboard_walks_and_zooms(page):
    page.each("#flame", "e.focus()")
    page.press("ArrowDown", "ArrowDown")
    assert page.status() == ("solve", "70.00%")
    page.press("ArrowLeft", "Enter")
    assert page.texts("#narrowing button") == ["Zoom: save"]
    page.press("Backspace")
    assert page.texts("#narrowing button") == ["Zoom: main"]
    page.press("ArrowDown", "f")
    assert page.texts("#narrowing button") == ["Callees of dot"]
    page.press("Escape")
    assert page.texts("#narrowing button") == []


def test_inverted_it_starts_from_the_sampled_functions(page):
    page.press("i")
    assert [page.at(across, 1) for across in (0.3, 0.6, 0.9)] == [
        ("dot", "55.00%"), ("exp", "25.00%"), ("parse", "20.00%")]
    assert [page.at(across, 2) for across in (0.05, 0.3)] == [
        ("save", "10.00%"), ("solve", "45.00%")]


@pytest.mark.parametrize("query, found, summary", [
    ("SOLVE", {"solve"}, "1 function, 70.00%"),
    ("/^(dot|solve)$/", {"dot", "solve"}, "2 functions, 80.00%"),
    ("/(/", set(), "0 functions, 0.00%"),
])
def test_search_counts_each_sample_once(page, query, found, summary):
    page.search(query)
    assert page.text("#matched") == summary
    assert set(page.table()) == found
    assert page.colour(0.1, 2)[3] < 128
    assert (page.colour(0.6, 2)[3] == 255) == ("solve" in found)
    page.press("Escape")
    assert len(page.table()) == 7


def test_the_timeline_shows_when_the_matches_ran(page):
    def is_purple(across):
        red, green, blue, _ = page.pixel("#tracks canvas", across, 12)
        return red > 2 * green and blue > 2 * green

    page.search("exp")
    assert [is_purple(across) for across in (0.1, 0.5, 0.8, 0.95)] == [False, False, True, False]


def test_the_table_sorts_and_leads_to_callees_and_callers(page):
    page.click("th button", "Function")
    assert list(page.table()) == ["dot", "exp", "load", "main", "parse", "save", "solve"]
    page.click("th button", "Total")
    assert list(page.table())[:3] == ["main", "solve", "dot"]
    page.click("tr[data-function]", "solve")
    assert [page.at(0.1, 0), page.at(0.1, 1)] == [("solve", "70.00%"), ("dot", "45.00%")]
    page.click("tr[data-function]", "dot")
    page.click("#bottom-up")
    assert [page.at(0.1, 1), page.at(0.9, 1)] == [("save", "10.00%"), ("solve", "45.00%")]


def test_a_time_range_filters_the_graph_and_the_table(page):
    page.drag(page.point("#tracks", 0.85), page.point("#tracks", 0.7))
    assert page.samples() == pytest.approx(150, abs=2)
    assert page.shares() == {"exp": (100, 100), "main": (0, 100), "solve": (0, 100)}
    assert page.at(0.1, 4) == ("exp", "100.00%")

    page.click("#filters button", "Zoom in")
    assert page.texts("#axis span")[0] in ("700 ms", "720 ms")
    page.drag(page.point("#tracks", 0.2), page.point("#tracks", 0.4))
    assert page.samples() == pytest.approx(30, abs=2)
    page.click("#filters button", "All the time")
    assert page.samples() == 1000


def test_the_keyboard_chooses_a_time_range(page):
    page.each("#tracks", "e.focus()")
    page.press("ArrowRight", "ArrowRight", "ArrowRight")
    assert page.shares()["parse"] == pytest.approx((100, 100))
    page.press("ArrowRight", "ArrowRight", modifiers=SHIFT)
    assert page.shares()["parse"] == pytest.approx((50, 50), abs=1)


def test_threads_filter(page):
    page.click("#lane-names button", "loader")
    assert set(page.table()) == {"main", "load", "parse"}
    page.click("#lane-names button", "solver")
    assert page.samples() == 800
    page.click("#lane-names button", "loader", modifiers=CONTROL)
    assert page.samples() == 1000


def test_regions_are_bands_and_filter(page):
    def bands(across):
        return [page.pixel("#tracks canvas", across, down, index=1)[3] > 0 for down in (-26, -13)]

    assert [bands(0.1), bands(0.5), bands(0.8)] == [[False, False], [True, False], [True, True]]
    page.click("#regions button", "step")
    assert page.samples() == 700
    page.click("#regions button", "inner")
    assert page.samples() == 250


def test_another_event_can_be_chosen(page):
    page.choose_event(1)
    assert page.text("#amount") == "15 events in 5 samples"
    assert page.shares()["parse"] == (80, 80)


def test_another_event_keeps_the_thread_even_if_it_has_none(page):
    page.click("#lane-names button", "loader")
    page.choose_event(1)
    assert page.samples() == 0
    assert page.texts("#lane-names [aria-pressed=true]") == ["loader110%"]
    page.choose_event(0)
    assert page.samples() == 200


def test_a_band_has_a_label_and_can_be_clicked(page):
    def band(across, level):
        return page.point("#tracks canvas:nth-of-type(2)", across, down=20 + 13 * level + 6)

    page.mouse("mouseMoved", band(0.8, 1))
    assert page.each("#tracks", "e.title") == ["inner"]
    assert {"step", "inner"} <= set(page.drawn_texts())
    for across, level, samples in (0.8, 1, 250), (0.8, 0, 700), (0.5, 0, 1000), (0.1, 0, 1000):
        page.drag(band(across, level), band(across, level))
        assert page.samples() == samples


def test_a_renamed_thread_is_one_row(blank, reader):
    recording = Recording()
    recording.thread(10, "main")
    recording.sample("wait", count=10)
    for name, count in ("starting", 5), ("worker", 25):
        recording.thread(11, name, pid=10)
        recording.sample(name, count=count, tid=11)
    page = blank.open(export(reader, recording, "html"))
    assert page.texts("#lane-names button") == [
        "All threads", "starting → worker1175%", "main1025%"]
    page.click("#lane-names button", "worker")
    assert page.samples() == 30


def test_a_range_as_shown_gives_report_the_same_samples(blank, reader):
    recording = Recording()
    for i in range(2000):
        recording.sample(f"f{i % 7}")
        recording.time -= 999700  # several in each microsecond
    page = blank.open(export(reader, recording, "html"))
    page.drag(page.point("#tracks", 0.317), page.point("#tracks", 0.733))
    assert page.samples() == report(reader, "--time", page.range())["samples"] > 800
    page.type_range("30us,60us")
    assert page.samples() == report(reader, "--time", "30us,60us")["samples"] == 101


def test_a_range_can_be_typed(page):
    for typed, shown, samples in [
            ("200.5ms,300.5ms", "200.5ms,300.5ms", 100), (" 0.1 S to 150 ms", "100ms,150ms", 51),
            ("10-20ms", "10ms,20ms", 11), (",10%", "0ms,99.9ms", 100),
            ("899.5ms,", "899.5ms,999.001ms", 100)]:
        page.type_range(typed)
        assert (page.range(), page.samples()) == (shown, samples)
    for typed, fault in ("1,2", "Write two"), ("2ms,1ms", "ends before"), ("5s,", "spans only"):
        page.type_range(typed)
        assert fault in page.text("#range-fault") and page.samples() == 100
    page.type_range(" ")
    assert (page.text("#range-fault"), page.samples()) == ("", 1000)


@pytest.mark.parametrize("options, told", [
    ("--time 200ms,1.5s", "--time 0.2s,1.5s"),
    ("--comms solver --region step --symbols dot,exp --tid 11,10 --cpu 0-1 --time 10%/3",
     "--comms solver --tid 10,11 --cpu 0-1 --symbols dot,exp --time 20%,30% --region step"),
])
def test_a_filtered_page_says_so(blank, reader, options, told):
    page = blank.open(export(reader, known_recording(), "html", *options.split()))
    assert page.each("#filtered", "e.hidden") == [False]
    assert page.text("#filtered code") == told
    assert page.samples() == report(reader, *told.split())["events"][0]["samples"]
    assert told in export(reader, known_recording(), "svg", *options.split()).read_text()


def test_the_callers_of_a_recursive_function_are_those_of_report(blank, reader):
    recording = Recording()
    recording.sample("main;walk;left;walk;leaf", count=60)
    recording.sample("main;walk;left;walk;left;walk", count=30)
    recording.sample("main;walk;right;walk", count=10)
    recording.sample("main;other", count=100)
    page = blank.open(export(reader, recording, "html"))
    page.click("tr[data-function]", "walk")
    page.press("i")
    told = re.findall(r"([\d.]+%)[ │├└]+(\w+)", reader.tacho("report", "--callers", "walk").stdout)
    places = [(0.5, 0), (0.5, 1), (0.5, 2), (0.7, 3), (0.1, 3), (0.1, 4), (0.1, 5), (0.95, 1),
              (0.95, 2), (0.95, 3)]
    assert [page.at(*place) for place in places] == [(name, share) for share, name in told]
    assert told[:2] == [("50.00%", "walk"), ("45.00%", "left")]


def test_inlined_functions_are_marked(blank, sh):
    sh.tacho("record", "-e", "page-faults:u", "-c", 1, sh.workload("report_lines"))
    sh.tacho("report", "--symbols", "holder,innermost", "-o", "out.html")
    page = blank.open(sh.folder / "out.html")
    assert page.texts("td .inlined") == ["innermost", "wrapper"]
    assert {"holder", "wrapper (inlined)", "innermost (inlined)"} <= set(page.drawn_texts())


def code_shares(page):
    """{the line of source above an instruction: that instruction's share}"""
    shares, source = {}, ""
    for kind, share, words in page.each(
            "#code .line", "[e.classList[1], e.firstChild.textContent, e.lastChild.textContent]"):
        if kind == "source":
            source = words
        elif share:
            shares[source.partition("/* ")[2]] = share
    return shares


def test_code_comes_on_request_and_follows_the_selection(blank, sh):
    sh.tacho("record", "-e", "page-faults:u", "-c", 1, sh.workload("report_lines"))
    sh.tacho("report", "-o", "plain.html")
    assert "300 faults" not in (sh.folder / "plain.html").read_text()
    assert "only as a page" in sh.tacho("report", "--with-code", status=2).stderr
    sh.tacho("report", "--with-code", "-o", "code.html")
    page = blank.open(sh.folder / "code.html")
    page.click(".to-code")
    assert page.address() == "code=innermost"
    assert page.text("#code h2 b") == "holder" and "in 400 samples" in page.text("#code h2")
    assert code_shares(page) == {"300 faults */": "75.00%", "100 faults */": "25.00%"}
    assert [text.split(": ")[1] for text in page.texts(".line.loop")] == ["75.00%", "25.00%"]

    script = sh.tacho("script", "--ns", "-G", "-F", "time,ip,sym", "--no-inline").stdout
    times = [(number(line), "holder" in line) for line in script.splitlines()]
    late = [time for time, is_held in times if is_held][320] - times[0][0]
    page.type_range(f"{late:.6f}s,")
    assert code_shares(page) == {"100 faults */": "100.00%"}
    page.press("Escape", "Escape")
    page.click("th button", "Total")
    page.click("tr[data-function]", "wrapper")
    page.press("a")
    assert page.address() == "callees=wrapper&code=wrapper&sort=total"
    assert len(code_shares(page)) == 2


def test_code_that_is_not_at_hand_says_why(blank, reader):
    page = blank.open(export(reader, hostile_recording(), "html", "--with-code"))
    page.press("a")
    assert "no instructions: the file is gone" in page.text("#code h2")
    assert page.text("#code h2 b") in HOSTILE.values() and page.texts("img") == []
    assert page.texts("#code .share") == ["100.00%"]
    page.click("tr[data-function]", "main")
    assert "main: The page has the code of" in page.text("#code")


def test_no_figure_is_cut(page):
    assert "100.00%" in page.texts("td")
    assert not any(page.each("td:not(.text)", "e.scrollWidth > e.clientWidth"))
    assert page.each("#filtered", "e.hidden") == [True]


def test_keys_act_on_what_was_highlighted_last(page):
    page.each("body", "void (navigator.clipboard.writeText = (text) => (window.copied = text))")

    def copied():
        page.press("c")
        return page.browser.evaluate("window.copied")

    page.mouse("mouseMoved", page.point("tr[data-function]", containing="parse"))
    assert copied() == "parse"
    page.at(0.6, 2)
    assert copied() == "solve"
    page.each("#rows", "e.focus()")
    page.press("ArrowDown", "ArrowDown")
    assert copied() == "exp"
    page.press("f")
    assert page.texts("#narrowing button") == ["Callees of exp"]


def test_enter_goes_to_a_match(blank, reader):
    recording = Recording()
    recording.sample([f"f{i}" for i in range(100)] + ["deep_hit"], count=3000)
    recording.sample("g;near_hit", count=1000)
    recording.sample("g;rare;needle")
    page = blank.open(export(reader, recording, "html"))
    page.search("hit")
    page.press("Enter")
    assert page.status()[0] == "deep_hit" and page.each("#flame", "e.scrollTop")[0] > 1000
    page.press("n")
    assert page.status()[0] == "near_hit" and page.each("#flame", "e.scrollTop")[0] <= 40
    page.search("needle")
    page.press("Enter")
    assert page.status()[0] == "needle"
    assert page.texts("#narrowing button") == ["Zoom: needle"]


def two_sides(reader):
    """Before runs for 400 ms, and after for 100."""
    for name, count in ("a", 200), ("b", 50):
        recording = Recording()
        for tid, thread in (10, "reader"), (11, "writer"):
            recording.thread(tid, f"{thread}-{name}", pid=10)
            recording.sample(["main", thread], count=count, tid=tid)
        recording.save(reader.folder / name)
    reader.tacho("diff", "a", "b", "-o", "diff.html")
    return reader.folder / "diff.html"


def test_a_side_without_samples_is_not_compared(blank, reader):
    page = blank.open(two_sides(reader), "time=300ms,350ms")
    for _ in "shares", "amounts":
        assert page.table()["writer"] == ["–", "100.00%", "–", "–"]
        assert page.at(0.5, 2) == ("writer", "100.00% → –")
        assert page.text("#amount").endswith("0 samples: nothing to compare")
        assert "noise" not in page.text("#tooltip") + page.text("#legend")
        page.press("a")


def test_plain_clicks_choose_a_thread_on_each_side(blank, reader):
    page = blank.open(two_sides(reader))
    for name in "reader-a", "reader-b", "writer-b":
        page.click("#lane-names button", name)
    assert page.texts("#filters button") == ["Before: reader-a", "After: writer-b"]
    assert page.table()["writer"][:3] == ["+100.00", "0.00%", "100.00%"]
    assert not any(page.each("td:not(.text)", "e.scrollWidth > e.clientWidth"))
    assert page.address() == "tid=before:10,after:11"


def everything(page):
    return (page.text("#amount"), page.range(), page.text("#status"), list(page.table().items()),
            page.texts(".chip, #axis span, [aria-pressed=true], th[aria-sort]"),
            page.each("#search, #event", "e.value"))


def test_a_link_gives_the_numbers_of_report(blank, reader):
    path = export(reader, known_recording(), "html")
    page = blank.open(path, "time=600ms,950ms&tid=10&region=step&callers=exp")
    told = report(reader, "--time", "600ms,950ms", "--tid", "10", "--region", "step")
    assert page.samples() == told["samples"] == 300
    assert page.table() == {
        row["symbol"]: [f"{100 * row[f'{part}_samples'] / 300:.2f}%" for part in ("self", "total")]
        for row in told["rows"]}
    assert [page.at(0.5, depth) for depth in (0, 1)] == [("exp", "83.33%"), ("solve", "83.33%")]


def test_each_step_can_be_linked_to_and_taken_back(blank, reader):
    path = export(reader, known_recording(), "html")
    page = blank.open(path)
    steps = [
        lambda: page.drag(page.point("#tracks", 0.13), page.point("#tracks", 0.94)),
        lambda: page.click("#filters button", "Zoom in"),
        lambda: page.click("#lane-names button", "solver"),
        lambda: page.click("#regions button", "step"),
        lambda: page.click("th button", "Total"),
        lambda: page.click("th button", "Total"),
        lambda: page.click("tr[data-function]", "main"),
        lambda: page.click_box(0.1, 2),
        lambda: page.press("i"),
        lambda: (page.search("d"), page.browser.call("Input.insertText", text="o")),
        lambda: page.choose_event(1),
    ]
    seen = []
    for step in steps:
        seen.append((page.address(), everything(page)))
        step()
        page.mouse("mouseMoved", page.point("#title"))
    seen.append((page.address(), everything(page)))
    assert len({address for address, _ in seen}) == len(seen)
    for earlier in reversed(seen[:-1]):
        page.back()
        assert (page.address(), everything(page)) == earlier
    for address, shown in seen[8], seen[-1]:
        assert everything(page.open(path, address)) == shown


def test_any_name_comes_back_from_the_address(blank, reader):
    page = blank.open(export(reader, hostile_recording(), "html"))
    for i in range(len(HOSTILE)):
        page.each("#regions button", f"e === e.parentNode.children[{i}] && e.click()")
        page.click_box(0.5, 2)
        address, shown = page.address(), page.texts(".undo, #regions [aria-pressed=true]")
        assert address.isascii() and not set(address) & set("<>\"' #")
        page.navigate("location.hash = ''")
        page.navigate(f"location.hash = '{address}'")
        assert page.texts(".undo, #regions [aria-pressed=true]") == shown
        assert shown[1] == f"Zoom: {shown[0]}" and page.text("#strays").endswith(": ")


def test_functions_of_one_name_are_told_apart(blank, reader):
    recording = Recording()
    recording.sample("liba.so`init", count=1)
    recording.sample("libb.so`init", count=3)
    page = blank.open(export(reader, recording, "html"), "callees=init@libb.so")
    assert page.status() == ("init", "75.00%")


def test_what_the_page_lacks_is_told_as_text(blank, reader):
    page = blank.open(export(reader, known_recording(), "html"),
                      "tid=11&callers=%3Cimg+src%3Dx%3E&time=soon&constructor=%&event=cycles")
    assert page.samples() == 200 and page.texts("img") == []
    assert page.each("#strays", "e.hidden") == [False]
    assert page.text("#strays").endswith(
        ": callers=<img src=x>, time=soon, constructor=%, event=cycles")


def test_light_and_dark(page):
    def brightness():
        return number(page.each("body", "getComputedStyle(e).backgroundColor")[0])

    light_box = page.colour(0.5, 1)
    assert brightness() > 200
    page.press("t")
    assert brightness() < 50 and sum(page.colour(0.5, 1)) < sum(light_box)


def test_a_diff_is_red_and_blue_and_agrees_with_the_terminal(blank, reader):
    for name, counts in ("a", (490, 10, 200, 0, 300)), ("b", (95, 5, 200, 200, 0)):
        recording = Recording()
        for function, count in zip(("faster", "few", "same", "new", "gone"), counts):
            recording.sample(["main", function], count=count)
        recording.save(reader.folder / name)
    reader.tacho("diff", "a", "b", "--format", "html", "-o", "diff.html")
    page = blank.open(reader.folder / "diff.html")
    rows = json.loads(reader.tacho("diff", "a", "b", "--format", "json").stdout)["rows"]
    shown = page.table()
    assert list(shown)[0] == rows[0]["symbol"] == "new"
    assert {name for name, cells in shown.items() if "~" in cells[0]} == {
        row["symbol"] for row in rows if row["self_is_noise"]} == {"few", "main"}
    assert page.shares()["faster"] == (-30, 49, 19, -30)
    assert page.at(0.4, 2) == ("gone", "30.00% → 0.00%")

    def redness(across):
        red, _, blue, _ = page.colour(across, 2)
        return red - blue

    assert redness(0.3) < -30 and redness(0.65) > 30 and redness(0.95) > 30
    page.press("a")
    assert page.table()["same"][:3] == ["~ +0.00", "20.00%", "20.00%"] and redness(0.95) == 0


def test_hostile_names_stay_text(blank, reader):
    path = export(reader, hostile_recording(), "html")
    assert not re.search("[^\t\n -~]", path.read_text())
    page = blank.open(path)
    assert page.samples() == 10 * len(HOSTILE)
    assert set(page.table()) == {"main", *HOSTILE.values()}
    assert set(page.texts("#regions button")) == set(HOSTILE.values())
    assert page.text("#lane-names span") == HOSTILE_THREAD
    assert page.text("#title") == page.text("#event option") == "".join(HOSTILE.values())
    for i in range(len(HOSTILE)):
        name, _ = page.at((i + 0.5) / len(HOSTILE), 2)
        assert page.text("#tooltip .name") == name
    assert len(page.texts("script, img")) == 2


def test_thousands_of_threads_and_a_deep_stack(blank, reader):
    recording = Recording()
    recording.sample([f"f{i}" for i in range(3000)], count=1000)
    for tid in range(1000, 3000):
        recording.thread(tid, "worker", pid=100)
        recording.sample("idle", tid=tid)
    page = blank.open(export(reader, recording, "html"))
    page.click("#lane-names button", "app")
    page.each("#flame", "e.scrollTop = 2500 * 20")
    assert page.at(0.5, 0) == ("f2499", "100.00%")
    page.each("#lane-names :last-child", "e.tagName == 'BUTTON' && e.click()")
    assert page.samples() == 2000 - 62


@pytest.mark.parametrize("period", [127, 128, 2**15, 2**31 - 1, 2**31, 2**40])
def test_periods_of_every_width(blank, reader, period):
    recording = Recording(["page-faults"])
    recording.sample("main", count=2, period=period)
    page = blank.open(export(reader, recording, "html"))
    assert page.text("#amount") == f"{2 * period:,} events in 2 samples"


def test_a_browser_that_has_only_atob(blank, reader):
    script = blank.browser.call("Page.addScriptToEvaluateOnNewDocument",
                                source="delete Uint8Array.fromBase64")
    page = blank.open(export(reader, known_recording(), "html"))
    blank.browser.call("Page.removeScriptToEvaluateOnNewDocument", **script)
    assert page.samples() == 1000


def test_a_recording_of_one_sample_or_none(blank, reader):
    recording = Recording()
    assert blank.open(export(reader, recording, "html")).samples() == 0
    blank.press("i", "f", "Escape")
    recording.sample("main")
    assert blank.open(export(reader, recording, "html")).at(0.5, 1) == ("main", "100.00%")


def test_a_page_that_was_cut_short_says_so(browser, reader):
    path = export(reader, known_recording(), "html")
    path.write_bytes(path.read_bytes()[:-100])
    assert "Check that the file is whole" in Page(browser).open(path).text("#failure")


def test_a_wait_lasts_and_is_clipped_as_in_report(blank, reader):
    path = export(reader, waits_recording(), "html")
    waits_recording().save(reader.folder / "perf.data")
    page = blank.open(path)
    assert page.text("#states") == "on a CPUrunnableblocked"
    lane = [i for i, name in enumerate(page.texts("#lane-names button")) if "app" in name][0]
    colours = [page.pixel("#tracks canvas", at, -4, lane) for at in (0.1, 0.3, 0.6, 0.9, 0.99)]
    assert colours[1] == colours[2] == colours[3] and all(colour[3] for colour in colours)
    assert len(set(map(tuple, colours))) == 3

    for span, whole in ("1s,1.2s", 400), ("300.5ms,500ms", 398.5), ("1.9s,1.96s", 120):
        page.type_range(span)
        found = report(reader, "-e", "wall-time", "--time", span)
        assert found["period"] == whole * MS
        assert page.shares() == {
            row["symbol"]: pytest.approx((row["self_percent"], row["total_percent"]), abs=0.01)
            for row in found["rows"]}


def test_folded_stacks_have_threads_but_no_times(blank, reader):
    (reader.folder / "p.folded").write_text("app;_start;solve 30\nhelper;_start;load 10\n")
    reader.tacho("report", "p.folded", "-o", "p.html")
    page = blank.open(reader.folder / "p.html")
    assert page.text("#amount") == "40 samples"
    assert page.each("#range, #tracks, #axis", "e.offsetWidth") == [0, 0, 0]
    page.click("#lane-names button", "helper")
    assert page.shares() == {"load": (100, 100), "_start": (0, 100)}


def test_sums_do_not_pass_for_samples(blank, reader):
    (reader.folder / "p.folded").write_text("main;solve 3000000\nmain;load 1000000\n")
    reader.tacho("report", "p.folded", "-o", "p.html")
    page = blank.open(reader.folder / "p.html")
    assert (page.text("#amount"), page.shares()["solve"]) == ("4,000,000", (75, 75))
