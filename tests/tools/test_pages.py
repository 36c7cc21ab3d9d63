"""The HTML of each command, in a real browser."""

import os
import shlex

import pytest
from browser import chromium
from samples import SIZES, ibstat, nccl, save, table
from traces import save_job
from tutti_command import FULL, needs_root, tutti

pytestmark = needs_root


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    def open_page(arguments, width=1200):
        page = tmp_path / "page.html"
        done = tutti(f"{arguments} --output {page}")
        assert done.returncode < 2, done.stderr
        browser.open(page, width)
        assert [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")] == [
            page.as_uri()
        ]
        assert browser.seen("Log.entryAdded") == []
        assert browser.evaluate("document.body.firstElementChild.querySelector('h1') !== null")
        assert browser.evaluate("document.documentElement.scrollWidth") <= width

    return open_page


@pytest.mark.parametrize("width", [1200, 400])
def test_every_command_has_a_page(browser, show, tmp_path, width):
    log = save(tmp_path, "job.log", nccl("node02", "WARN", "Cuda failure 'out of memory'"))
    for arguments, verdict, sections in [
        ("bench all_reduce --ranks 2 --device cpu -b 8 -e 1M -f 8", "Passed", ["curves", "runs"]),
        ("plan all_reduce --nodes 4", "Passed", ["curves", "forecast"]),
        (f"status {os.getpid()}", "Passed", []),
        (f"explain {log}", "Failed", ["findings", "facts", "hosts"]),
        (f"report {save(tmp_path, 'run.log', table(rows=4))}", "Failed", ["findings", "curves", "runs"]),
        (
            f"trace {save_job(tmp_path / 'job', [9000, 20000])}",
            "Passed with warnings",
            ["findings", "facts", "time", "traces"],
        ),
        (
            f"doctor {save(tmp_path, 'saved', ibstat({}, {'Rate': 100}))}",
            "Passed with warnings",
            ["findings", "ports", "checks"],
        ),
    ]:
        show(arguments, width)
        assert browser.texts("h1") == [verdict]
        assert browser.evaluate("[...document.querySelectorAll('section')].map(each => each.className)") == [
            *sections,
            "details",
        ]


def test_a_curve_is_drawn_where_its_axis_says(browser, show, tmp_path):
    show(f"report {save(tmp_path, 'run.log', table(busbw=lambda size: min(size / 2**20, 30)))}")
    middle = "(each => { const box = each.getBoundingClientRect(); return box.top + box.height / 2 })"
    plot = "document.querySelector('figure')"
    last_point = browser.evaluate(f"{middle}([...{plot}.querySelectorAll('circle')].pop())")
    label = browser.evaluate(
        f"{middle}([...{plot}.querySelectorAll('text')].find(each => each.textContent == '30'))"
    )
    assert last_point == pytest.approx(label, abs=3)


def test_500_nodes(browser, show, tmp_path):
    def run(one, other):
        busbw = 20 if 137 in (one, other) or (one, other) == (400, 410) else 40
        return table((f"node{one}", f"node{other}"), busbw, SIZES[-2:])

    partners = 499 if FULL else 20
    for one in range(499):
        save(
            tmp_path,
            f"runs/{one}.log",
            "".join(run(one, other) for other in range(one + 1, min(one + 1 + partners, 500))),
        )
    show(f"report {tmp_path / 'runs'}")
    assert browser.texts("article h3 small") == ["node137", "node400 - node410"]
    assert browser.texts(".map .bad text") == ["node137"] * 2
    assert browser.texts(".map .ring") == ["node400 and node410: slow, 20 GB/s"]
    boxes = (
        "[...document.querySelectorAll('.host text:first-child')].map(each => each.getBoundingClientRect())"
    )
    spans = sorted(browser.evaluate(f"{boxes}.map(box => [box.top, box.bottom])"))
    assert all(upper[1] <= lower[0] + 1 for upper, lower in zip(spans, spans[1:], strict=False))
    assert browser.evaluate("document.documentElement.scrollHeight") < 3000
    assert browser.evaluate("document.querySelectorAll('*').length") < 25_000


@pytest.mark.parametrize(
    "busbw, shown", [(0.00123, "<0.01"), (0.0123, "0.01"), (0.456, "0.46"), (45.67, "45.7"), (1234, "1234")]
)
def test_a_figure_fits_its_cell_of_the_map(browser, show, tmp_path, busbw, shown):
    runs = "".join(table((f"node{n}", f"node{(n + 1) % 3}"), busbw) for n in range(3))
    show(f"report {save(tmp_path, 'pairs.log', runs)}")
    assert browser.texts(".map .on-light") == [shown] * 6
    figure, cell = (
        browser.evaluate(f"document.querySelector('.map .{kind}').getBBox().width")
        for kind in ("on-light", "cell")
    )
    assert figure < cell


@pytest.mark.parametrize("width", [1200, 400])
def test_the_sweeps_of_validate_have_error_bars(browser, show, tmp_path, width):
    config = save(tmp_path, "small.yaml", "sizes: {largest: 64K}")
    show(f"validate --quick --device cpu --steps collectives --config {config}", width)
    assert browser.texts(".legend li") == ["2 ranks, default"]
    assert len(browser.texts(".curve .spread")) == len(browser.texts(".curve circle")) > 0


def test_names_from_input_stay_text(browser, show, tmp_path):
    hosts = ["<img/src=x>", "\"'><script>1</script>", "&amp;"]
    content = "".join(table((hosts[n], hosts[n - 1]), 10 if n else 40) for n in range(3))
    show(f"report {shlex.quote(str(save(tmp_path, '<b>.log', content)))}")
    assert browser.evaluate("document.querySelectorAll('img, script').length") == 0
    assert sorted(browser.texts(".host text:first-child")) == sorted(hosts)
    assert any("<b>.log" in each for each in browser.texts("pre"))
