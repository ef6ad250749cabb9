"""er_label --import: files as people save them, and what it refuses."""

import gzip

import pytest

from support.labelled import Labelled

CLEAN = "label,start,stop,comment\nget,1.5,2.25,café\nset,2,1234.5,\nget,1.75,3,\n"
CLEAN_LISTING = """\
get: 2 intervals  # café
  1  00:01.500  00:02.250    750 ms
  2  00:01.750  00:03        1.25 s
set: 1 interval
  1  00:02      20:34.500    1232 s
"""
SEMICOLONS = CLEAN.replace(",", ";")
BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}

SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "grouped by points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "grouped by spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\u202f234"),
    "grouped by commas": CLEAN.replace("1234.5", '"1,234.50"'),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": 'label,"start",stop,comment\n"get","1,5","2,25","café"\nset,2,1234.5\nget,1.75,3',
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").replace(",", "\t").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 unmarked": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip, in two members": gzip.compress(CLEAN[:40].encode()) + gzip.compress(CLEAN[40:].encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'Load test, 5" disks: start and stop times\nRun 7;;\n\n' + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "remarks": "# " + CLEAN + "# done, 3 rows\n",
    "joined files": CLEAN.replace("set,", "\ufefflabel,start,stop,comment\nset,"),
    "order, case and extra columns":
        ',STOP,url,Comment,Label,end,Start,min_latency\n0,2.25,"/a,b",café,get,x,1.5,9\n'
        '1,1234.5,"/""c""\nd",,set,y,2,9\n2,3,/e,,GET,z,1.75,9\n',
    "durations": "label,start,stop,duration,comment\nget,1.5,,750ms,café\n"
                 "set,,1234.5,1232.5,\nget,1.75,3,1.25,\n",
}


@pytest.fixture
def run(box):
    return Labelled(box)


def load(run, content, *arguments, **options):
    run.box.write("log.csv", content)
    return run.label("--import", "log.csv", *arguments, **options)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_gives_the_same_labels_however_it_was_saved(run, form):
    assert load(run, SAVED_FORMS[form]).stderr == ""
    assert run.listing() == CLEAN_LISTING


# Each is 75.25 seconds after 2026-01-01 00:00:00 UTC, read in a zone one hour east.
@pytest.mark.parametrize("heading, start", [
    ("start", "75.25"),
    ("start", "1:15.25"),
    ("start", "00:01:15,25"),
    ("start", "75250 ms"),
    ("start", "7.525e1"),
    ("start_ms", "75250"),
    ("Start time (ns)", "75250000000"),
    ("startTimeMs", "1767225675250"),
    ("start", "1767225675.25"),
    ("start", "1767225675250"),
    ("start", "1767225675250000"),
    ("start", "1767225675250000000"),
    ("start", "1.76722567525e+18"),
    ("begin", "1,767,225,675,250"),
    ("start", "2026-01-01T00:01:15.25Z"),
    ("start", "2026-01-01t05:31:15,250+05:30"),
    ("start", "2025-12-31T16:01:15.250-0800"),
    ("start", "2026-01-01 02:01:15.25+02"),
    ("start", "20260101T000115.25Z"),
    ("start", "2026-01-01 00:01:15.25 UTC"),
    ("start", "2026-01-01 02:01:15.25 +0200 EET"),
    ("start", "2026-01-01T01:01:15.25"),
    ("start_utc", "2026-01-01T00:01:15.25"),
    ("start", "[01/Jan/2026:00:01:15.250 +0000]"),
    ("start", "01.01.2026 01:01:15,25"),
    ("start", "12/31/2025 7:01:15.25 PM -05:00"),
])
def test_forms_of_time(run, heading, start):
    result = load(run, f"{heading}\tduration\n{start}\t1\n", "-n", "a", env=BERLIN)
    assert (run.intervals(), result.stderr) == ({"a": [(75.25, 76.25)]}, "")


def test_nanoseconds_of_an_epoch_value_are_exact(run):
    load(run, "label,start,stop\na,1767225601.000000001,1767225601000000003\n")
    assert "00:01.000000001  00:01.000000003" in run.listing()


@pytest.mark.parametrize("date", ["02/01/2026", "01/02/2026"])
def test_the_experiments_date_decides_between_day_and_month(run, date):
    load(run, f"label,start,duration\na,{date} 00:00:00,1\n")
    assert run.intervals() == {"a": [(86400, 86401)]}


@pytest.mark.parametrize("heading, duration, seconds", [
    ("duration", "1.5", 1.5),
    ("duration", "1.500", 1.5),
    ("duration", "1,500", 1.5),
    ("duration", "5e-05", 0.00005),
    ("duration", "0", 0),
    ("duration", "1,5 ms", 0.0015),
    ("duration", "20µs", 0.00002),
    ("duration", "1m30.5s", 90.5),
    ("duration", "PT1M30.5S", 90.5),
    ("duration", "1:30", 90),
    ("duration_ms", "250", 0.25),
    ("Duration [us]", "250", 0.00025),
    ("DURATION IN MILLISECONDS", "250", 0.25),
    ("duration_ms", "2s", 2),
    ("latency_ms", "250", 0.25),
])
def test_forms_of_duration(run, heading, duration, seconds):
    load(run, f"label;start;{heading}\na;0;{duration}\n")
    assert run.intervals() == {"a": [(0, seconds)]}


@pytest.mark.parametrize("others, arguments, seconds", [
    ("0,5", [], 1.25),
    ("1,000.5", [], 1250),
    ("1", ["--decimal", "comma"], 1.25),
    ("1", ["--decimal", "point"], 1250),
])
def test_other_numbers_or_an_option_settle_the_decimal_mark(run, others, arguments, seconds):
    load(run, f"label\tstart\tstop\na\t0\t1,250\nb\t0\t{others}\n", *arguments)
    assert run.intervals()["a"] == [(0, seconds)]


GOOD = "label,start,stop\na,1,2\n"
REFUSALS = [
    ("", "it is empty"),
    ("a,1,2\n", "line 1: there is no header"),
    ("Run 7\nlabel,start,sotp\na,1,2\n", 'line 2: the header must name two of start, stop and '
                                         'duration, not "sotp"; did you mean "stop"?'),
    ("start,stop\n1,2\n", "line 1: the header names no label column"),
    ("label,start,stop,Start\na,1,2,3\n", 'line 1: another column means the same as "start"'),
    ("label,start,stop\n,(s),(s)\na,1,2\n", "line 2: start: a unit belongs in the header"),
    (GOOD + "\n\nb,4,3\n", "line 5: the stop, 3, is before the start, 4"),
    (GOOD + "b,3\n", "line 3: stop: there is no value"),
    (GOOD + "b,NaN,4\n", "line 3: start: there is no value"),
    (GOOD + "#REF!,3,4\n", 'line 3: "#REF!" cannot name a label'),
    (GOOD + ",3,4\n", "line 3: the label is empty"),
    (GOOD + "GET /,3,4\n", 'line 3: "GET /" cannot name a label'),
    (GOOD + "b,soon,4\n", 'line 3: start: "soon" is not a time'),
    (GOOD + "b,-3,4\n", 'line 3: start: "-3" is negative'),
    (GOOD + "b,3,1:60\n", 'line 3: stop: time "1:60": seconds must be below 60'),
    (GOOD + "b,3,1e999\n", 'line 3: stop: "1e999" is too large'),
    (GOOD + "b,3,1.2.3\n", "line 3: stop: 1.2.3 is not a number"),
    (GOOD + "b,3,5,4,5\n", "line 3: the row has 5 cells and the header names 3"),
    (GOOD + 'b,3,"4\nc,5,6\n', "line 3: a quotation mark opens a cell and none closes it"),
    (GOOD + 'b,1,"1,250"\n', 'line 3: stop: in 1,250, "," may mark decimals or thousands'),
    ("label;start;stop\na;0,5;1.250\n", 'line 2: stop: in 1.250, "." may mark decimals'),
    (GOOD + "b,3,4\nTotal,4,6\n", "line 4: this row is the sum of the others"),
    (GOOD + "b,3,\0\n", "line 3 holds a zero byte"),
    (GOOD + "b,3,1.76723E+12\n", 'line 3: stop: "1.76723E+12" has lost its last digits'),
    (GOOD + "b,3,1500000000\n", "over a year from the experiment; name its unit"),
    (GOOD + "b,3,46023.5\n", "looks like a spreadsheet's number for a date"),
    (GOOD + "b,3,2026-02-30T00:00:00Z\n", "names no real date"),
    (GOOD + "b,3,2026-01-02\n", "is not a date with a time"),
    (GOOD + "b,3,1/2/2026 0:05\n", "is not a date with a time to the second"),
    (GOOD + "b,3,05/06/2026 00:00:00\n", "the day or the month may come first"),
    (GOOD + "b,3,2026-10-25T02:30:00\n", "occurs twice when the clocks change"),
    (GOOD + "b,3,2026-03-29T02:30:00\n", "is skipped when the clocks change"),
    ("label,start,duration\na,2026-01-01 00:00:01,1\n", "read as local time, so set TZ"),
    ("label,start,duration\na,1,-1\n", 'line 2: duration: "-1" is negative'),
    ("label,start,duration\na,1,3 ticks\n", 'line 2: duration: "3 ticks" is not a duration'),
    ("label,start,elapsed\na,1,30\n", "line 2: elapsed: 30 has no unit"),
    ("label,start,stop,duration\na,1,1.5,500\n", "line 2: the duration is 500 s, but start and"),
    ("label,start,stop,tid\na,1,2,worker-1\n", 'line 2: tid: "worker-1" is not the number of a'),
    ("label,start,stop,pid\na,1,2,7.5\n", 'line 2: pid: "7.5" is not the number of a process'),
    (GOOD.encode("utf-16")[:-1], "line 2 cannot be read as UTF-16LE"),
    (gzip.compress(GOOD.encode(), mtime=0)[:-4], "its compressed data is cut short"),
    (GOOD + "b" + "," * 20000, "line 3: the row has more than 16384 cells"),
]


@pytest.mark.parametrize("content, cause", REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_what_is_wrong_or_ambiguous_is_refused_and_nothing_is_stored(run, content, cause):
    result = load(run, content, status=None, env=BERLIN)
    assert result.returncode in (1, 2)
    assert "cannot import log.csv: " in result.stderr and cause in result.stderr
    assert run.journal() == b""


def test_a_missing_file_is_named(run):
    assert "none.csv: it cannot be read" in run.label("--import", "none.csv", status=1).stderr


def test_a_label_may_be_called_total(run):
    load(run, "label,start,stop\nparse,0,2\nrender,2,3\ntotal,0,3\n")
    assert run.intervals()["total"] == [(0, 3)]


def test_intervals_may_be_confined_to_a_process_or_thread(run):
    load(run, "label,start,stop,PID,TID\na,1,2,4312,\na,2,3,,4313.0\na,3,4,7,8\na,4,5,-,NA\n")
    confined = [line.split()[5:] for line in run.listing().splitlines()[1:]]
    assert confined == [["pid", "4312"], ["tid", "4313"], ["pid", "7", "tid", "8"], []]


def test_standard_input_with_a_name_and_comments(run):
    log = 'label\tstart\tstop\tcomment\nGET /\t1\t2\tok\nPUT /\t2\t3\t"x" failed\nGET /\t3\t4\tok\n'
    result = run.label("-n", "http", "-C", "run 7:", "--import", "-", input=log)
    assert run.listing().startswith('http: 3 intervals  # run 7: ok "x" failed\n')
    assert "the label column is not used" in result.stderr


def test_imported_intervals_bypass_pairing(run):
    run.label("-n", "a", "-t", "start=1")
    load(run, "label,start,stop\na,2,5\na,2,5\n")
    assert run.label("-n", "a", "-t", "stop=9").stderr == ""
    assert run.intervals() == {"a": [(1, 9), (2, 5), (2, 5)]}


def test_what_lies_outside_the_experiment_gets_a_warning(run):
    result = load(run, "label,start,duration\na,1767225590,1\na,1767225599,3\na,1767236400,1\n")
    assert run.intervals() == {"a": [(0, 2), (10800, 10801)]}
    for warning in ("is left out", "is cut at time zero", "past the end"):
        assert warning in result.stderr


def test_a_hundred_thousand_overlapping_intervals_import_and_filter(box):
    run = Labelled(box, description="run 20s main")
    load(run, "label,start,duration\n" + "".join(f"req,{n}00us,5\n" for n in range(100_000)[::-1]))
    assert run.listing().startswith("req: 100,000 intervals\n       1  00:00  ")
    assert box.report(run.name, "--include", "req")["info"]["samples"] == 15_000
