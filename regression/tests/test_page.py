"""The page of --html, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from regression.graph_builder import GraphBuilder
from regression.language.encoder_decoder import EncoderDecoder
from regression.language.synthetic import Decoder
from regression.runner import EXAMPLE, firmware

PLOT_RANGES = """() => [...document.querySelectorAll('#timeline .plot')]
    .map((plot) => plot.layout.xaxis.range.map(Math.round))"""
HOSTILE_NAMES = [
    "</script><b>",
    "=1+1",
    '<!--<script> <a href="x">&amp;%{y}',
    "<img src=x onerror=alert(1)>",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is missing; scripts/test installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, vnpu, tmp_path):
    """Runs a command with --html and opens the page, which must ask for nothing and log nothing."""
    page = browser.new_page(viewport={"width": 1400, "height": 2200}, offline=True)
    path = tmp_path / "report.html"
    complaints = []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what.message))
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.on("request", lambda request: complaints.append(request.url))

    def run(*arguments):
        report = vnpu.report(*arguments, "--html", path)
        page.goto(path.as_uri())
        return page, report

    yield run
    page.close()
    assert [each for each in complaints if each != path.as_uri()] == []


def column(page, heading):
    index = page.locator("#layers th").all_inner_texts().index(heading)
    return page.locator(f"#layers td:nth-child({index + 1})").all_inner_texts()


def timeline_area(page):
    page.locator("#timeline").scroll_into_view_if_needed()
    return page.locator("#timeline .nsewdrag").first.bounding_box()


def sections(page):
    return page.evaluate("() => [...document.querySelectorAll('section')].map(({id}) => id)")


def test_a_run_that_spills_is_drawn_sorted_and_zoomed(show, model_file):
    g = GraphBuilder()
    stem = g.relu(g.conv3x3(g.input(1, 3, 64, 64), 32))
    inner = g.conv(g.node("Softmax", g.conv3x3(stem, 48), axis=2), 32)
    g.finish(g.node("Add", stem, inner)).save(model_file)
    page, report = show("run", model_file, "--mode", "timing", "--set", "vtcm.size=256KiB")
    assert sections(page) == [
        *("figures", "diagnosis", "waterfall", "costliest", "peak", "roofline", "estimate"),
        *("timeline", "layers", "operators", "modules", "spills", "energy", "details"),
    ]
    expect(page.locator(".finding").first).to_contain_text(report["diagnosis"][0]["cause"][1:])
    bars = page.evaluate("() => document.querySelector('#waterfall .plot').data[0].x")
    assert bars[0] == report["roofline"]["layer_cycles"]
    assert sum(bars[:-1]) == bars[-1] == report["cycles"]
    in_convolutions = sum(each["cycles"] for each in report["layers"] if each["macs"])
    expect(page.locator("#operators")).to_contain_text(f"Conv3{in_convolutions:,}")
    expect(page.locator("#energy")).to_contain_text("not checked against silicon")
    expect(page.locator("#peak")).to_contain_text(f"work{report['matrix_utilisation']:.1%}")
    expect(page.locator("#roofline .scatterlayer .point")).to_have_count(len(report["layers"]) + 1)
    drawn = page.evaluate("""() => [...new Set(document.querySelectorAll('#timeline .plot')[1]
        .data[0].z.flatMap((row) => [...row]))].map((z) => data.timeline.contents[z >> 1])""")
    assert {"weights", "result", "spilled", "filled"} <= set(drawn)

    cycles = [layer["cycles"] for layer in report["layers"]]
    assert column(page, "cycles") == [f"{each:,}" for each in sorted(cycles, reverse=True)]
    for descending in (True, False):
        page.locator("#layers").get_by_role("button", name="cycles", exact=True).click()
        assert column(page, "cycles") == [f"{n:,}" for n in sorted(cycles, reverse=descending)]
    page.get_by_role("searchbox").fill("softmax")
    assert {name[:7] for name in column(page, "ONNX name")} == {"Softmax"}

    whole = [[0, report["cycles"]]] * 3
    assert page.evaluate(PLOT_RANGES) == whole
    area = timeline_area(page)
    page.mouse.move(area["x"] + area["width"] / 4, area["y"] + 50)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] / 2, area["y"] + 50, steps=3)
    page.mouse.up()
    quarter = pytest.approx([report["cycles"] / 4, report["cycles"] / 2], rel=0.02)
    assert page.evaluate(PLOT_RANGES) == [quarter] * 3
    page.get_by_role("button", name="All", exact=True).click()
    assert page.evaluate(PLOT_RANGES) == whole
    page.locator("#layers tbody tr").first.click()
    assert page.evaluate(PLOT_RANGES) != whole


def test_the_page_says_how_far_to_trust_the_latency(show):
    page, report = show("estimate", EXAMPLE)
    assert report["trust"]["statement"] in page.inner_text("#trust")


def test_jobs_whose_outputs_differ_raise_an_alert(show):
    page, _ = show("run", EXAMPLE, "--target=quad", "--side-by-side=2")
    expect(page.locator(".alert")).to_have_count(0)
    page.evaluate("() => addHeading({...data.report, side_by_side: {same_outputs: false}})")
    expect(page.locator(".alert")).to_contain_text("different outputs")


def test_an_encoder_decoder(show, tmp_path):
    folder = EncoderDecoder(layers=1).save(tmp_path / "export")
    page, _ = show("generate", folder, "--prompt-length=8", "--max-tokens=3", "--mode=timing")
    assert {"diagnosis-encoder", "peak-encoder"} <= set(sections(page))
    assert {"encoder", "cross-attention"} <= set(column(page, "phase"))
    expect(page.locator("#figures")).to_contain_text("Cross-attention cache")
    assert "NaN" not in page.inner_text("body")


def test_a_language_model_on_several_cores(show, model_file):
    options = ("--prompt-length=8", "--max-tokens=3", "--context=64", "--mode=timing")
    four = ("--target=quad", "--disable=fewer-cores")
    page, report = show("generate", Decoder().save(model_file), *options, *four)
    assert sections(page) == [
        *("figures", "diagnosis-tokens", "waterfall-tokens", "costliest-tokens"),
        *("diagnosis-prompt", "waterfall-prompt", "costliest-prompt"),
        *("peak-prompt", "peak-tokens", "roofline", "contexts", "timeline"),
        *("layers", "operators", "modules", "details"),
    ]
    assert "NaN" not in page.inner_text("body")
    drawn = page.evaluate("() => document.querySelector('#contexts .plot').data.at(-1).y")
    assert drawn == [point["tokens_per_s"] for point in report["by_context"]]
    assert set(column(page, "phase")) == {"prompt", "tokens", "longer contexts"}
    expect(page.locator("#timeline")).to_contain_text("core 3 sequencer")
    vtcm = "() => document.querySelectorAll('#timeline .plot')[1].data[0].z.join()"
    first = page.evaluate(vtcm)
    page.get_by_label("core").select_option("core 3")
    assert page.evaluate(vtcm) != first


def test_names_stay_text(show, tmp_path):
    g = GraphBuilder()
    x = g.input(1, 32, 16, 16)
    for _ in HOSTILE_NAMES:
        x = g.conv3x3(x, 32)
    case = g.finish(x)
    for node, name in zip(case.model.graph.node, HOSTILE_NAMES, strict=True):
        node.name = name
    page, _ = show("run", case.save(tmp_path / "<i>&lt;.onnx"), "--mode", "timing")

    assert page.title() == page.inner_text("h1") == "<i>&lt;.onnx on sm8650"
    assert set(HOSTILE_NAMES) <= set(column(page, "ONNX name"))
    names = page.evaluate("() => data.report.layers.map(({name}) => name)")
    for name in HOSTILE_NAMES:
        page.evaluate(
            """(pointNumber) => Plotly.Fx.hover(document.querySelectorAll('#estimate .plot')[1],
                [{curveNumber: 1, pointNumber}])""",
            names.index(name),
        )
        expect(page.locator("#estimate .hovertext")).to_contain_text(name)
    area = timeline_area(page)
    page.mouse.move(area["x"] + area["width"] / 2, area["y"] + 10)
    assert page.inner_text(".tooltip").split("\n")[0] in HOSTILE_NAMES
    assert page.locator("img, a[href], body > b, td b").count() == 0


@pytest.mark.parametrize(
    ("command", "parts"),
    [
        (["estimate"], ["roofline", "estimate", "layers", "operators", "modules"]),
        (["estimate", "--roofline"], ["roofline", "layers", "operators", "modules"]),
        (["run", "--mode", "functional"], ["layers"]),
    ],
)
def test_without_a_timed_run_there_is_no_timeline(show, command, parts):
    page, _ = show(*command, EXAMPLE)
    assert sections(page) == ["figures", *parts, "details"]


def test_layers_are_added_up_by_module(show, model_file):
    g = GraphBuilder()
    x = g.input(1, 32, 16, 16)
    names = ["/stem/Conv", "/body/body.0/Conv", "/body/body.0/Conv_1", "/body/body.1/Conv"]
    for _ in names:
        x = g.conv3x3(x, 32)
    case = g.finish(x)
    for node, name in zip(case.model.graph.node, names, strict=True):
        node.name = name
    page, report = show("run", case.save(model_file), "--mode", "timing")
    cycles = {layer["name"]: layer["cycles"] for layer in report["layers"]}
    for depth, module, members in [("1", "body", names[1:]), ("2", "body/body.0", names[1:3])]:
        page.get_by_label("depth").select_option(depth)
        total = sum(cycles[name] for name in members)
        expect(page.locator("#modules")).to_contain_text(f"{module}{len(members)}{total:,}")


def test_a_sweep_rings_its_pareto_front(browser, vnpu):
    text = vnpu.succeed("sweep", EXAMPLE, "--output-dir", vnpu.folder, "--vary=ddr.channels=1..32")
    page = browser.new_page(offline=True)
    page.goto((vnpu.folder / "sweep.html").as_uri())
    traces = page.locator("#pareto .scatterlayer .trace")
    expect(traces.first.locator(".point")).to_have_count(6)
    expect(traces.last.locator(".point")).to_have_count(text.count(" *"))
    page.close()


def test_a_drivers_run_is_drawn_with_its_findings_and_coverage(show):
    page, report = show("boot", firmware("mistake_empty_descriptor"))
    assert sections(page) == ["figures", "findings", "timeline", "interrupts", "coverage"]
    expect(page.locator("#findings")).to_contain_text(report["findings"][0]["fix"])
    whole = page.evaluate(PLOT_RANGES)
    page.get_by_text("Device at work").click()
    assert page.evaluate(PLOT_RANGES)[0][0] > whole[0][0]
    fields = report["coverage"]["fields"]
    expect(page.locator("#coverage tbody tr")).to_have_count(len(fields))
    page.locator("#coverage select").select_option(index=1)
    lacking = [field for field in fields if field["missing_values"] or not field["exercised"]]
    expect(page.locator("#coverage tbody tr")).to_have_count(len(lacking))
