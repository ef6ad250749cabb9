"""The texts of imported intervals, in the labels view, in filters, in `why` and at the prompt."""

import pytest

from support.synthetic import synthesize

MS = 1_000_000
SEARCH = 'GET /search/[a-z]+ "x"'


def serve(text, time, function, settings=""):
    quoted = text.replace('"', '\\"')
    return (f"open req\nrun {time} main;{function}\n"
            f'close req text="{quoted}" {settings}\nblock 1ms\n')


def shop(settings=""):
    """Ten rounds of twenty requests, of which one search is slow."""
    return ("stream traits=states\nrepeat 10\nrepeat 19\n" +
            serve("GET /cart", "2ms", "cart", settings) + "done\n" +
            serve(SEARCH, "50ms", "search", settings) + "done\n")


@pytest.fixture
def experiment(box):
    return synthesize(box, shop() + serve("GET /cart", "9ms", "cart") + "label req 0 0.001\n")


def by_text(box, experiment, *options):
    return [[row[key] for key in "text count sum_ns p50_ns p99_ns max_ns".split()]
            for row in box.report(experiment, "--view", "labels", "--by", "text", *options)["rows"]]


def test_each_text_has_its_percentiles(box, experiment):
    assert by_text(box, experiment, "--label", "req") == [
        [SEARCH, 10, 500 * MS, 50 * MS, 50 * MS, 50 * MS],
        ["GET /cart", 191, 389 * MS, 2 * MS, 2 * MS, 9 * MS],
        [None, 1, MS, MS, MS, MS]]
    assert [row[:2] for row in by_text(box, experiment, "-f", "time in 1ms..108ms")] == [
        [SEARCH, 1], ["GET /cart", 18]]


@pytest.mark.parametrize("view, by", [("functions", "text"), ("labels", "pid")])
def test_by_text_and_the_labels_view_go_only_with_each_other(box, experiment, view, by):
    said = box.run("hotspan", "report", experiment, "--view", view, "--by", by).stderr
    assert f"--by has no effect on the {view} view" in said


@pytest.mark.parametrize("options, samples", [
    (["-f", 'req[~ "search"]'], 500),
    (["-f", r'req[~ "\[a-z]\+ \"x\"$"] && stack ~ main'], 500),
    (["-f", "req[ ~ '^[A-Z]+ /c' ]"], 389),
    (["-f", "!req[~search]"], 389),
    (["--include", 'req[~ "[,s]earch"]'], 500),
    (["-f", 'req[~ "POST"]'], 0),
])
def test_a_filter_selects_intervals_by_text(box, experiment, options, samples):
    assert box.report(experiment, *options)["info"]["samples"] == samples


@pytest.mark.parametrize("expression", ["req[~]", 'req[~ "a" b]', 'req[~ "a]', 'req[~ "("]'])
def test_a_malformed_text_selector_is_refused(box, experiment, expression):
    assert "column" in box.run("hotspan", "report", experiment, "-f", expression, status=2).stderr


MARKED = f'Of the slow ones, 10 are "{SEARCH}", against none of the 100 typical.'


@pytest.mark.parametrize("settings, placed", [("", True), ("resolution=1000000000", False)])
def test_why_names_the_text_of_the_slow_ones_even_with_coarse_times(box, settings, placed):
    why = box.report(synthesize(box, shop(settings)), "--view", "why")
    assert why["headline"].endswith(MARKED)
    assert why["enough_data"] == ("in search" in why["headline"]) == placed
    assert why["texts"] == [{"text": SEARCH, "slow_count": 10, "typical_count": 0},
                            {"text": "GET /cart", "slow_count": 0, "typical_count": 100}]


@pytest.mark.parametrize("resolution, expression, warned", [
    (1000 * MS, "req", True), (10 * MS, 'req[~ "cart"]', True),
    (10 * MS, 'req[~ "search"]', False)])
def test_a_filter_on_intervals_shorter_than_a_tick_warns(box, resolution, expression, warned):
    report = box.report(synthesize(box, shop(f"resolution={resolution}")), "-f", expression)
    assert any("Coarse times" in warning for warning in report["info"]["warnings"]) == warned


def test_why_names_no_text_that_is_as_common_among_the_typical(box):
    requests = "".join(serve(f"GET /{n % 3}", "50ms" if n % 20 == 0 else "2ms", "work")
                       for n in range(200))
    why = box.report(synthesize(box, "stream traits=states\n" + requests), "--view", "why")
    assert len(why["texts"]) == 3 and "GET" not in why["headline"]


def test_why_can_take_a_text_for_the_slow_group(box, experiment):
    assert box.report(experiment, "--view", "why", "--slow", "~ search")["slow_count"] == 10


def test_an_import_at_the_prompt_can_be_undone(box):
    name = synthesize(box, "run 3s main")
    box.write("log", "start,took,url\n1,250,/a?b\n")
    script = "import req log --field duration=took:ms\nlabels req --by text\nundo\nlabels\n"
    result = box.run("hotspan", "shell", name, input=script)
    listed, _, after = result.stdout.partition("/a\n")
    assert "250 ms" in listed and "No labels yet" in after
