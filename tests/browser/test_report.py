"""Reports, opened in headless Chromium, show the numbers of their results."""

import filecmp
import os
import shutil

import numpy as np
import pytest
import xarray as xr

import jaxgrn as jg
from jaxgrn.browser import networks, sweeps
from jaxgrn.data.edge_files import write_edges

MARKUP = "</script><b>x"
LINK = '<a href="x">&amp;%{x}</a>'
GENES = [MARKUP, LINK, "G1", "G10", "β-cat", "flat<i>"]
SCORES = ["iw", "nw", "es", "ers"]
K = [0.1, 1, 10]
CUSTOM = {
    "motif": jg.Motif(["A->C", "B->C", "C->D", "D->E"], name=MARKUP),
    "gate": jg.Gate([[0, 1], [1, 0]], name="xor"),
    "profile": jg.Profile([0, 2], jumps=[1, 4], name="late"),
}


@pytest.fixture(scope="module")
def chromium():
    names = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    found = os.environ.get("JAXGRN_CHROMIUM") or next(
        filter(None, map(shutil.which, names)), None
    )
    if not found:
        pytest.skip("no Chromium: put it on PATH, or set JAXGRN_CHROMIUM")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=found, args=["--disable-gpu"]
        )
        yield browser
        browser.close()


class Page:
    """An open report. Each action waits until the drawing is done."""

    def __init__(self, tab):
        self.tab = tab

    def __call__(self, action, *args, **options):
        getattr(self.tab, action)(*args, **options)
        self.tab.wait_for_selector("body[aria-busy=false]")

    def choose(self, **labels):
        for menu, label in labels.items():
            self("select_option", f"#{menu}", label=label)

    def text(self, selector):
        return self.tab.text_content(selector)

    def traces(self, chart):
        return self.tab.eval_on_selector(f"#{chart}", "chart => chart.data")

    def rows(self, table):
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        return self.tab.eval_on_selector_all(f"#{table} tbody tr:not([hidden])", cells)

    def point_at(self, selector, x=0.5, y=0.5):
        """Hover at shares of an element's size. Plotly's clicks follow its hovers."""
        self.tab.locator(selector).first.scroll_into_view_if_needed()
        box = self.tab.locator(selector).first.bounding_box()
        self.tab.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        self.tab.wait_for_selector(".hovertext")

    def click(self):
        self.tab.mouse.down()
        self.tab.mouse.up()
        self.tab.wait_for_selector("body[aria-busy=false]")


@pytest.fixture
def show(chromium, tmp_path):
    """Opens a result's report, which must log no error and request nothing."""
    tab = chromium.new_page(viewport={"width": 1400, "height": 1200}, offline=True)
    file, problems = tmp_path / "report.html", []
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("console", lambda line: line.type == "error" and problems.append(line.text))
    tab.on("request", lambda request: problems.append(request.url))

    def opened(result):
        jg.report(result, file)
        page = Page(tab)
        page("goto", file.as_uri())
        return page

    yield opened
    tab.close()
    local = file.as_uri(), "data:", "blob:"
    assert [p for p in problems if not str(p).startswith(local)] == []


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    study = jg.Study(
        methods={MARKUP: "correlation"},
        motifs=["FF", CUSTOM["motif"]],
        gates=["OR", CUSTOM["gate"]],
        stimulated="A",
        profiles=["step", CUSTOM["profile"]],
        k=K,
        noise=[0, 0.2],
        intervals="first",
        hidden_node=True,
        n_nulls=10,
    )
    folder = tmp_path_factory.mktemp("sweep") / "store"
    jg.sweep(study, folder, seed=3, progress=False)
    return folder


@pytest.fixture(scope="module")
def result():
    values = np.random.default_rng(0).normal(size=(40, len(GENES)))
    values[:, 1] += 3 * values[:, 0]
    values[:, 3] -= 2 * values[:, 2]
    values[:, -1] = 1
    data = jg.Expression(values, GENES)
    return jg.confidence(data, "correlation", n_nulls=199, progress=False)


def numbers(cells):
    return [float(cell.replace("\N{EN DASH}", "nan")) for cell in cells]


def assert_landscapes(page, scores, tolerance):
    for name in SCORES:
        (heatmap,) = page.traces(name)
        expected = scores[name].squeeze().transpose("k_b", "k_a")
        assert np.isfinite(expected).any()
        shown = np.array(heatmap["z"], float)
        np.testing.assert_allclose(shown, expected, rtol=0, atol=tolerance)


def test_a_sweep_shows_the_chosen_landscapes_and_the_clicked_point(show, store):
    page, where = show(store), {name: part.name for name, part in CUSTOM.items()}
    assert "stimulus (HN)" in page.text("#courses .legend")
    page.choose(**where, noise="0.2", edge="C → D")
    scores = jg.load(store).sel(where | {"noise": 0.2})
    assert_landscapes(page, scores.sel(source="C", target="D"), 1e-5)
    assert page.text("#edge-title") == f"C → D a true edge of {MARKUP}"
    assert page.text("#method") == MARKUP
    (ers,) = page.traces("ers")
    assert (ers["zmin"], ers["zmax"]) == (0, 1)
    assert [0.5, "#f7f7f7"] in ers["colorscale"]

    page.point_at("#es .nsewdrag", 5 / 6, 5 / 6)
    page.click()
    point, rows = scores.sel(k_a=10, k_b=0.1).squeeze(), page.rows("scores")
    assert len(rows) == 30
    for edge, _, *cells in rows:
        source, target = edge.split(" → ")
        expected = [point[name].sel(source=source, target=target) for name in SCORES]
        np.testing.assert_allclose(numbers(cells), expected, atol=6e-4)
    true = {edge.replace(" → ", "->") for edge, mark, *_ in rows if mark}
    assert true == {*CUSTOM["motif"].edges, "HN->A"}

    traces = page.traces("courses")
    for mode, noise in ("lines", 0), ("markers", 0.2):
        y = jg.simulate(**CUSTOM, stimulated="A", k_a=10, k_b=0.1, noise=noise, seed=3)
        shown = [trace["y"] for trace in traces if trace["mode"] == mode]
        np.testing.assert_allclose(np.transpose(shown), y, atol=1e-4)
    seen = np.corrcoef(np.array(shown)[2:4, :11])[0, 1]  # So the method saw the marks.
    assert abs(seen) == pytest.approx(point.iw.loc["C", "D"].item(), abs=1e-4)
    assert "custom profile" in page.text("#courses-note")


def test_a_large_sweep_is_rounded_and_says_so(show, store, monkeypatch):
    """Two of each factor, with unrelated scores, so that any mix-up shows."""
    monkeypatch.setattr(sweeps, "MAX_FINE_VALUES", 0)
    more = {
        "method": ["one", "two"],
        "stimulated": ["A", "B"],
        "hidden_node": [False, True],
        "interval": ["first", "full"],
    }
    sweep = jg.load(store).drop_vars("trajectory").isel(k_a=[0, 2])
    sweep = sweep.isel(dict.fromkeys(more, np.zeros(2, int))).assign_coords(more)
    rng = np.random.default_rng(0)
    for name in SCORES:
        sweep[name] = sweep[name].copy(data=rng.random(sweep[name].shape))
    sweep["done"] = sweep["done"] & (sweep["noise"] > 0)
    page = show(sweep)
    where = {"method": "two", "stimulated": "B", "interval": "full", "gate": "xor"}
    page.choose(**where, edge="E → B")
    where |= {"motif": "FF", "profile": "step", "noise": 0, "hidden_node": False}
    assert_landscapes(page, sweep.sel(where | {"source": "E", "target": "B"}), 0.0025)
    assert len(page.rows("scores")) == 20
    assert "0.005," in page.text("#rounding")
    assert "50% is done" in page.text("#unfinished")
    assert "no trajectories" in page.text("#courses-note")


def test_a_slice_holds_the_same_data_with_or_without_its_dimensions(store, tmp_path):
    where = {"motif": "FF", "gate": "OR", "noise": 0.2, "k_b": 1, "source": "A"}
    sweep, lists = jg.load(store), {dim: [level] for dim, level in where.items()}
    jg.report(sweep.sel(where), tmp_path / "scalars.html")
    jg.report(sweep.sel(lists), tmp_path / "lists.html")
    assert filecmp.cmp(
        tmp_path / "scalars.html", tmp_path / "lists.html", shallow=False
    )


def test_a_saved_result_is_shown_in_full(show, result, tmp_path):
    jg.save(result, tmp_path / "result.nc")
    page = show(tmp_path / "result.nc")  # Once, since opening is most of the cost.
    check_the_table_sorts_and_searches(page, result)
    check_the_null_checks(page, result)
    check_the_network_follows_the_threshold_and_names_stay_text(page, result)


def check_the_table_sorts_and_searches(page, result):
    table = jg.edge_table(result)
    rows = page.rows("table")
    assert [row[:2] for row in rows] == table[["source", "target"]].values.tolist()
    for place, name in (2, "iw"), (4, "nw"), (5, "es"), (6, "ers"), (7, "p"), (8, "q"):
        shown = numbers(row[place] for row in rows)
        np.testing.assert_allclose(shown, table[name], atol=6e-4)
    assert [row[3] == "+" for row in rows] == list(table.sign > 0)
    assert [bool(row[9]) for row in rows] == list(table.selected)

    for descending in True, False:
        page("click", "th >> text=NW")
        shown = numbers(row[4] for row in page.rows("table"))
        assert shown == sorted(shown, reverse=descending)
    for query, count in ("g1", 14), ('"G1"', 8), ("<b>", 8), ("absent", 0):
        page("fill", "#search", query)
        assert len(page.rows("table")) == count


def check_the_null_checks(page, result):
    table = jg.edge_table(result)
    bins = np.ceil(np.rint(table.p * 200) / 10).astype(int) - 1
    bars, chance = page.traces("histogram")
    assert bars["y"] == list(np.bincount(bins, minlength=20))
    np.testing.assert_allclose(chance["y"], 1)
    (dots,) = page.traces("dots")
    assert sorted(zip(dots["x"], dots["y"], strict=True)) == sorted(
        zip(table.nw, table.iw, strict=True)
    )
    assert f"is {result.iw_nw_correlation:#.2g}." in page.text("#dots-note")
    assert "resolve is 0.005" in page.text("#histogram-note")
    assert page.text("#flat p") == "flat<i>"


def check_the_network_follows_the_threshold_and_names_stay_text(page, result):
    def drawn():
        return [len(trace["x"]) // 3 for trace in page.traces("network")[:3]]

    assert page.text("#passing") == "4 edges have q ≤ 0.0500."
    assert drawn() == [2, 2, 0]
    labels = page.tab.locator("#network .textpoint").all_text_contents()
    assert sorted(labels) == sorted(GENES[:4])
    page.point_at("#network .trace:last-child .point", 0.5, 0.5)
    assert page.text("#network .hovertext") == MARKUP
    page.click()
    assert [MARKUP in row[:2] for row in page.rows("table")] == [True] * 8
    for chart, trace in ("network", 3), ("dots", 0):
        hover = (
            "(chart, t) => Plotly.Fx.hover(chart, [{curveNumber: t, pointNumber: 0}])"
        )
        page("eval_on_selector", f"#{chart}", hover, trace)
        page.tab.wait_for_selector(f"#{chart} .hovertext:has-text('→')")
        assert f"{MARKUP} → {LINK}" in page.text(f"#{chart} .hovertext")
    assert page.tab.locator("main a[*|href], main i, td b").count() == 0

    page.choose(ranking="IW")
    page("fill", "#threshold", "0.1")
    assert sum(drawn()) == (result.iw >= 0.1).sum()
    page("fill", "#slider", "0")
    assert sum(drawn()) == (result.iw == result.iw.max()).sum()


def test_an_edge_file_is_cut_to_its_best_rows(show, tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "MAX_ROWS", 30)
    rng, ends = np.random.default_rng(0), ("source", "target")
    p = 10 ** -rng.uniform(0, 200, (10, 10))
    scores = {"iw": rng.random(p.shape), "p": p, "q": p}
    scores |= dict.fromkeys(["nw", "es", "ers"], p * np.nan)
    table = jg.edge_table(
        xr.Dataset(
            {name: (ends, x) for name, x in scores.items()},
            {end: [f"{end}{i}" for i in range(10)] for end in ends},
        )
    )
    write_edges(table[::-1], tmp_path / "edges.tsv")
    page = show(tmp_path / "edges.tsv")
    assert "best 30 of the 100 edges" in page.text("#cut")
    assert page.text("#passing").startswith("At least 30 edges")
    assert sum(page.traces("histogram")[0]["y"]) == 100
    assert "no null weights" in page.text("main")
    assert "not recorded" in page.text("#run")
    page("click", "#next")
    rows, rest = page.rows("table"), table[20:30]
    assert [row[:2] for row in rows] == rest[list(ends)].values.tolist()
    np.testing.assert_allclose(numbers(row[4] for row in rows), rest.q, rtol=0.05)


def test_weights_alone_are_reported(result, tmp_path):
    jg.report(result.iw, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert '"scores": ["iw"]' in text
    assert "20 edges." in text
    assert "These edges have no p-values." in text


def test_bad_input_is_explained_and_nothing_is_written(result, store, tmp_path):
    gold, texts = tmp_path / "gold.tsv", tmp_path / "texts.tsv"
    gold.write_text("G1\tG2\t1\n")
    texts.write_text("source\ttarget\tiw\tp\nG1\tG2\t1\tsmall\n")
    sweep = jg.load(store)
    wide = sweep.isel(k_a=[0] * 1000, k_b=[0] * 1000)
    wide = wide.assign_coords(k_a=np.arange(1000), k_b=np.arange(1000))
    cases = [
        (tmp_path / "absent.nc", FileNotFoundError, "no result at"),
        (tmp_path, ValueError, "not a saved jaxgrn result"),
        (gold, ValueError, "no column 'iw'"),
        (texts, ValueError, "text among the numbers of 'p'"),
        (np.eye(3), TypeError, "not a ndarray"),
        (result.where(False), ValueError, "no edges"),
        (sweep.isel(gate=0, drop=True), ValueError, "lacks 'gate'"),
        (sweep.sel(source="A", target="A"), ValueError, "has no edge"),
        (wide, ValueError, "a slice at a time"),
        (sweep.isel(gate=[]), ValueError, "empty along 'gate'"),
    ]
    for given, error, message in cases:
        with pytest.raises(error, match=message):
            jg.report(given, tmp_path / "report.html")
    with pytest.raises(ValueError, match="Cannot write"):
        jg.report("absent.nc", tmp_path / "absent" / "report.html")
    with pytest.raises(ValueError, match="replace its own result"):
        jg.report(gold, gold)
    assert sorted(tmp_path.iterdir()) == [gold, texts]


def test_a_failure_keeps_the_old_report(store, tmp_path, monkeypatch):
    file = tmp_path / "report.html"
    file.write_text("old")
    monkeypatch.setattr(sweeps, "quantised", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        jg.report(store, file)
    assert [(f, f.read_text()) for f in tmp_path.iterdir()] == [(file, "old")]
