"""er_label --import of other tools' logs. The experiment began on 2026-01-01 at 00:00 UTC, which is
1767225600 as a Unix time."""

import gzip
import json
import os

import pytest

from support.labelled import Labelled

ZERO = 1767225600
BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


@pytest.fixture
def run(box):
    return Labelled(box, description="run 1ms main\nfinish 60")


def load(run, content, *arguments, **options):
    run.box.write("log", content)
    return run.label("-n", "req", "--import", "log", *arguments, **options)


def stored(run):
    """(start, stop, text) of each interval, in seconds."""
    (row,) = run.box.report(run.name, "--view", "labels")["rows"]
    return [(each["start_ns"] / 1e9, each["stop_ns"] / 1e9, each.get("text"))
            for each in row["intervals"]]


def access(second, tail, request="GET /cart?id=7"):
    return (f'10.0.0.1 - ann [01/Jan/2026:01:00:{second:02} +0100] "{request} HTTP/1.1" 200 612 '
            f'"-" "Mozilla/5.0 (X11) \\"0.999\\" 17" {tail}\n')


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def k6_point(metric, value):
    return {"metric": metric, "type": "Point",
            "data": {"time": "2026-01-01T01:00:10.75+01:00", "value": value,
                     "tags": {"method": "GET", "name": "http://shop/cart?id=7"}}}


CART, URL, SPAN = "GET /cart", "GET http://shop/cart", "checkout"

# In each, one request ran from 10.5 s to 10.75 s.
FORMATS = {
    "JMeter CSV": (
        "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,"
        "failureMessage,bytes,sentBytes,grpThreads,allThreads,URL,Latency,IdleTime,Connect\n"
        "1767225610500,250,checkout,200,OK,Users 1-1,text,true,,9,9,1,1,http://shop/,90,0,3\n",
        SPAN),
    "k6 CSV": (
        "metric_name,timestamp,metric_value,check,error,method,name,status,url,extra_tags\n"
        "vus,1767225610000000,1.000000,,,,,,,\n"
        "http_req_duration,1767225610750000,250.000000,,,GET,http://shop/cart?id=7,200,u,\n"
        "http_req_waiting,1767225610750000,240.000000,,,GET,http://shop/cart?id=7,200,u,\n", URL),
    "k6 JSON": (
        lines({"type": "Metric", "data": {"name": "http_reqs"}, "metric": "http_reqs"},
              k6_point("http_reqs", 1), k6_point("http_req_duration", 250.0),
              k6_point("http_req_waiting", 240.0)), URL),
    "a Locust request log": (
        "timestamp,request_type,name,response_time_ms,response_length,status_code,exception\r\n"
        "1767225610.5,GET,/cart?id=7,250.0,612,200,\r\n", CART),
    "vegeta CSV": (
        '1767225610500000000,200,250000000,0,2,"a, b",b2s=,,0,GET,http://shop/cart?id=7,QQ==\n',
        URL),
    "vegeta JSON": (
        lines({"attack": "", "seq": 0, "code": 200, "timestamp": "2026-01-01T00:00:10.5Z",
               "latency": 250000000, "bytes_out": 0, "bytes_in": 2, "error": "", "body": "b2s=",
               "method": "GET", "url": "http://ann:secret@shop/cart?id=7"}), URL),
    "a pgbench log": ("0 1 250000 2 1767225610 750000\n0 2 skipped 2 1767225611 5\n", "script 2"),
    "an access log of nginx or gunicorn": (access(10, "0.250 1767225610.750"), CART),
    "an access log of nginx or gunicorn, labelled": (
        access(10, '"10.123.4.5" urt="0.200" rt=0.250 t=1767225610.750'), CART),
    "an access log of nginx or gunicorn, changed": (
        access(5, "") + access(6, "0.100") + access(10, "0.250000 1767225610.750000"), CART),
    "an access log of Apache": (access(10, "250000 1767225610500000"), CART),
    "an access log of gunicorn": (access(10, "250000 1767225610.750000"), CART),
    "an access log of Envoy": (
        '[2026-01-01T00:00:10.500Z] "GET /cart?id=7 HTTP/2" 200 - 154 17 250 240 "10.0.35.28" '
        '"curl" "cc21d9b0" "shop" "10.0.2.1:80"\n', CART),
    "an access log of Envoy, in Istio": (
        '[2026-01-01T00:00:10.500Z] "GET /cart HTTP/1.1" 200 - via_upstream - "-" 0 5 250 240 "-" '
        '"curl" "84961386" "shop:8000" "10.44.1.27:80" outbound|8000||shop\n', CART),
    "a PostgreSQL log": (
        "2026-01-01 01:00:10.100 CET [100] ann@shop LOG:  statement: BEGIN\n"
        "2026-01-01 01:00:10.750 CET [100] ann@shop LOG:  duration: 250.000 ms  execute <unnamed>: "
        "SELECT a[1]\n\t  FROM t1 WHERE b = 'it''s' AND c = $1\n"
        "2026-01-01 01:00:10.750 CET [100] ann@shop DETAIL:  parameters: $1 = 'secret'\n",
        "SELECT a[?] FROM t1 WHERE b = ? AND c = $1"),
    "JSON": (lines({"start": 10.5, "duration_ms": 250, "id": 2**64 - 1}), None),
    "JSON, in an array": (
        json.dumps([{"startTime": 1767225610500, "endTime": 1767225610750, "name": SPAN}],
                   indent=1), SPAN),
    "JSON log messages": (
        "Listening on :80\n" + lines(
            {"time": "2026-01-01T00:00:01Z", "level": "info", "msg": "ready"},
            {"time": "2026-01-01T00:00:10.75Z", "level": "info", "latency": "250ms",
             "method": "GET", "path": "/cart"}) + '{"time": "2026-01-01T00:', CART),
    "nginx JSON": (
        lines({"msec": "1767225610.750", "request": "GET /cart?id=7 HTTP/1.1",
               "request_method": "GET", "request_time": "0.250"}), CART),
    "Envoy JSON": (
        lines({"start_time": "2026-01-01T00:00:10.500Z", "duration": 250, "method": "GET",
               "path": "/cart", "response_flags": "-"}), CART),
    "Caddy JSON": (
        lines({"level": "info", "ts": 1767225610.75, "duration": 0.25,
               "request": {"proto": "HTTP/2.0", "method": "GET", "uri": "/cart?id=7"}}), CART),
    "pino JSON": (
        lines({"level": 30, "time": 1767225610750, "pid": 100, "res": {"statusCode": 200},
               "req": {"method": "GET", "url": "/cart"}, "responseTime": 250}), CART),
    "OTLP JSON": (
        lines({"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": [
            {"traceId": "5b", "name": SPAN, "startTimeUnixNano": "1767225610500000000",
             "endTimeUnixNano": "1767225610750000000"}]}]}]}), SPAN),
    "Jaeger JSON": (
        json.dumps({"data": [{"traceID": "5b", "spans": [
            {"operationName": SPAN, "startTime": 1767225610500000, "duration": 250000}]}]},
            indent=2), SPAN),
    "Zipkin JSON": (
        json.dumps([[{"traceId": "5b", "id": "1", "name": "unfinished", "timestamp": 1767225610e6},
                     {"traceId": "5b", "id": "2", "name": SPAN, "timestamp": 1767225610500000,
                      "duration": 250000}]]), SPAN),
    "a Ninja log": (
        "# ninja log v5\n0\t90\t1767222000000000000\told.o\tab\n"
        "500\t750\t1767225610750000000\tmain.o\tcd\n500\t750\t1767225610750000000\tmain.d\tcd\n",
        "main.o"),
    "a Ninja log, since 1.12": (
        "# ninja log v6\n500\t750\t1767225610500000000\tmain.o\tcd\n", "main.o"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_log_is_read_as_its_tool_writes_it(run, name):
    content, text = FORMATS[name]
    said = load(run, content, env=BERLIN).stdout
    assert said.startswith(f"imported 1 interval, read as {name.partition(',')[0]}: ")
    assert stored(run) == [(10.5, 10.75, text)]


def test_a_gzipped_log_says_how_it_was_read(run):
    log = access(10, "0.250 1767225610.750 <100>") + "a stray line\n"
    assert load(run, gzip.compress(log.encode())).stdout == (
        "imported 1 interval, read as an access log of nginx or gunicorn: stop=unix_time, "
        "duration=duration:s, text=request, pid=pid; 1 line did not match\n")


HEY = ("response-time,DNS+dialup,DNS,Request-write,Response-delay,Response-read,status-code,"
       "offset\n"
       "0.2500,0.0005,0.0000,0.0001,0.2400,0.0002,200,0.0000\n"
       "1.0000,0.0005,0.0000,0.0001,0.9900,0.0002,200,0.5000\n")


def test_heys_log_is_placed_by_its_files_date_or_by_a_shift(run):
    assert "give --shift" in load(run, HEY, status=1).stderr
    os.utime(run.box.path / "log", (ZERO + 12, ZERO + 12))
    run.label("-n", "req", "--import", "log")
    run.label("-n", "req", "--import", "-", "--shift", "30", input=HEY)
    assert run.intervals() == {"req": [(10.5, 10.75), (11, 12), (30, 30.25), (30.5, 31.5)]}


def test_each_of_ninjas_builds_is_placed_by_most_of_its_dates(run):
    def step(start, end, written, name):
        return f"{start}\t{end}\t{written and (ZERO + written) * 10**9}\t{name}\t{name}\n"
    load(run, "# ninja log v5\n" + step(0, 1000, 6, "a") + step(0, 2000, 7, "b") +
         step(2000, 3000, -500, "unchanged") + step(3000, 4000, 0, "check") +
         step(0, 5000, 25, "c") + step(0, 1000, 41, "a"))
    assert stored(run) == [(5, 6, "a"), (5, 7, "b"), (7, 8, "unchanged"), (8, 9, "check"),
                           (20, 25, "c"), (40, 41, "a")]


def test_a_ninja_build_that_follows_another_at_once_is_told_from_it(run):
    load(run, "# ninja log v5\n0\t250\t1767225605250000000\ta\tab\n"
              "0\t250\t1767225605750000000\tb\tcd\n")
    assert stored(run) == [(5, 5.25, "a"), (5.5, 5.75, "b")]


@pytest.mark.parametrize("role", ["stop", "duration"])
def test_a_ninja_log_whose_dates_are_given_another_role_is_undated(run, role):
    log = "# ninja log v5\n0\t250\t1767225605250000000\ta\tab\n"
    options = ["--field", "start=start:ms", "--field", f"{role}=mtime:ns"]
    assert "which the log does not date" in load(run, log, *options, status=1).stderr


# A request of five seconds ends at 15, among short ones. Only the order shows which end is logged.
@pytest.mark.parametrize("stamp, role", [(10, "start"), (15, "stop")], ids=["Apache", "gunicorn"])
def test_the_order_of_an_access_log_shows_which_end_it_stamps(run, stamp, role):
    log = access(12, "900") + access(14, "900") + access(stamp, "5000000", "GET /slow")
    assert f": {role}=time, duration=duration:us" in load(run, log + access(16, "900")).stdout
    assert (10, 15, "GET /slow") in stored(run)


@pytest.mark.parametrize("content, cause, options, expected", [
    (access(15, "5000000"), "line 1: time may be when a request started (Apache) or when it stop",
     ["--field", "stop=time"], (10, 15)),
    (access(10, "250") + access(30, "3"),
     "line 1: duration: 250 has no unit; give --field duration",
     ["--field", "duration=duration:ms"], (10, 10.25)),
    ("timestamp,latency_ms\n1767225610.75,250\n", "give --field start=timestamp or --field stop=",
     ["--field", "stop=timestamp"], (10.5, 10.75)),
    ("start,duration\n1767225610500000,250000\n", "line 2: duration: 250000 has no unit",
     ["--field", "duration=duration:us"], (10.5, 10.75)),
    ("start,duration\n" + "".join(f"{n}.125,{n % 7 + 1}\n" for n in range(7, 12)),
     "do not look like seconds", ["--field", "duration=duration:ms"], (7.125, 7.126)),
    ("start,duration\n" + "".join(f"{n},62.5\n" for n in range(10, 20)),
     "do not look like seconds", ["--field", "duration=2:ms"], (10, 10.0625)),
    (lines({"start": 1767225610.5, "duration": 2.5}), "line 1: duration: 2.5 has no unit",
     ["--field", "duration=duration:s"], (10.5, 13)),
    (lines({"t": {"in": 10.5}, "wait": 250}), "the fields are t.in, wait",
     ["--field", "start=t.in", "--field", "duration=wait:ms"], (10.5, 10.75)),
    ("a 10.5 250\n", "line 1: there is no header",
     ["--field", "start=2", "--field", "duration=3:ms"], (10.5, 10.75)),
    ("I 00:10.75 job took 250\nI idle\n", "describe its lines with --pattern",
     ["--pattern", r"(?<stop>[\d:.]+) (?<text>\w+) took (?<duration_ms>\d+)"], (10.5, 10.75)),
    (access(10, "0.250 1767222010.750"), "by 59:49.250 or more; check that it is the log of this "
     "run; if its clock differs, give the difference, such as --shift 01:00:00",
     ["--shift", "01:00:00"], (10.5, 10.75)),
    (access(10, "0.250 1767232810.750"), "after the recording's end, by 01:59:10.500 or more",
     ["--shift", "-2h"], (10.5, 10.75)),
], ids=range(12))
def test_what_cannot_be_known_is_refused_until_an_option_settles_it(run, content, cause, options,
                                                                    expected):
    assert cause in load(run, content, status=1).stderr
    assert run.journal() == b""
    load(run, content, *options)
    assert run.intervals()["req"][0] == expected


@pytest.mark.parametrize("content, options, cause", [
    (access(10, "480 9120"), [], "an access log with no duration"),
    ("Type,Name,Request Count,Average Response Time\nGET,/,5,20\n", [], "Locust's statistics"),
    (lines(k6_point("vus", 1)), [], "holds no http_req_duration"),
    ('{\n "data": [\n  {"spans": [\n   {"startTime": 1,,\n', [], "line 4: it is not valid JSON"),
    ('{"data": [{"spans": [1,]}]}', [], "line 1 is not valid JSON"),
    (lines({"start": 1, "stop": 2}, {"start": "soon", "stop": 2}), [], 'line 2: start: "soon"'),
    (FORMATS["a PostgreSQL log"][0], [], "names a zone other than the local one; set TZ"),
    ("start,stop\n1,2\n", ["--field", "text=uri"], 'no field "uri"; the fields are start, stop'),
    ("1 2\n", ["--field", "begin=1"], "is not ROLE=NAME"),
    ("1 2\n", ["--pattern", "(?<start>"], "--pattern, at character 10: missing closing"),
    ("1 2\n", ["--pattern", "(?<start>x)(?<stop>y)"], "--pattern matches none of its lines"),
    ("1 2\n", ["--pattern", r"(?<start>\d)"], "name two of start, stop and duration"),
], ids=range(12))
def test_a_log_that_gives_no_intervals_is_an_error(run, content, options, cause):
    result = load(run, content, *options, status=None, env={"TZ": "UTC"})
    assert result.returncode in (1, 2) and cause in result.stderr
    assert run.journal() == b""


def test_a_field_overrides_one_role_and_the_format_gives_the_rest(run):
    load(run, FORMATS["JMeter CSV"][0], "--field", "stop=timeStamp", "--field", "text=URL")
    assert stored(run) == [(10.25, 10.5, "http://shop/")]


def test_half_a_last_line_of_a_running_tool_is_skipped(run):
    assert "1 line did not match" in load(run, FORMATS["JMeter CSV"][0] + "17672256").stdout
    assert stored(run) == [(10.5, 10.75, SPAN)]


def test_lines_above_the_first_row_of_a_table_with_no_header_are_counted(run):
    said = load(run, "?,2\n\n3,4\n", "--field", "start=1", "--field", "stop=2").stdout
    assert said.startswith("imported 1 interval") and "1 line did not match" in said


def test_a_damaged_line_of_json_is_named(run):
    log = '{"start": 1, "stop": 2,}\n{"start": 3, "stop": 4}\n'
    assert "line 1 is not valid JSON" in load(run, log).stderr
    assert run.intervals() == {"req": [(3, 4)]}


def test_jmeters_milliseconds_are_whole_also_after_a_spreadsheet(run):
    load(run, "timeStamp;elapsed;label;success\n1767225610000;1.250;a;true\n")
    assert run.intervals() == {"req": [(10, 11.25)]}


def test_a_log_is_cut_to_the_recording(run):
    log = "".join(access(0, f"0.250 {ZERO + stop}.750") for stop in (-5, 10, 70, 80))
    warnings = load(run, log).stderr
    assert "1 interval ends before" in warnings and "2 intervals start after" in warnings
    assert run.intervals() == {"req": [(10.5, 10.75)]}


def test_whole_seconds_are_remembered_and_lose_no_request_at_the_start(run):
    assert "$msec" in load(run, access(0, "0.250") + access(3, "0.250")).stderr
    assert run.intervals() == {"req": [(0, 0.25), (2.75, 3)]}
    assert b"\tresolution 1000000000\t" in run.journal()


TEXTS = {
    "/a/b?token=1#top": "/a/b",
    "DELETE /item/3?force=1 HTTP/1.1": "DELETE /item/3",
    "https://ann:secret@shop:8/a?b": "https://shop:8/a",
    "Is it done? Yes": "Is it done? Yes",
    "select * from t2 where a=-1.5e-3 and b in (1, 2,3) -- ann\n limit 10;":
        "select * from t2 where a=? and b in (?) limit ?",
    "/* user 7 */ UPDATE \"t 1\" SET a = E'x\\'y', b = $q$it's$q$, c = c - 1, d = x'ff'":
        'UPDATE "t 1" SET a = ?, b = ?, c = c - ?, d = ?',
    "insert into t values ('a\\', 'secret')": "insert into t values (?",
    "\r\n  SELECT\r\n  a FROM t WHERE b = 'secret'": "SELECT a FROM t WHERE b = ?",
    "?" * (8 << 20): "?" * 1000,
    "é" * 600: "é" * 500,
}


def test_a_text_loses_its_values_unless_they_are_asked_for(run):
    log = lines(*({"start": n, "stop": n + 1, "text": text} for n, text in enumerate(TEXTS)))
    load(run, log)
    assert [text for _, _, text in stored(run)] == list(TEXTS.values())
    assert b"secret" not in run.journal()
    assert "other texts; delete it first" in load(run, log, "--raw-text", status=1).stderr
    run.label("-n", "req", "--delete")
    load(run, log, "--raw-text")
    assert [text for _, _, text in stored(run)][:-2] == list(TEXTS)[:-2]


def busy_log(counts):
    """Identical requests, so many in each second from the first."""
    return "".join(access(1 + second, "0.001") * count for second, count in enumerate(counts))


@pytest.mark.parametrize("logs, total", [
    ([busy_log([3, 3])] * 2, 6),
    ([busy_log([3, 1]), busy_log([3, 3, 2]), busy_log([3, 3, 2, 1])], 9),
    ([busy_log([3, 3, 2]), busy_log([0, 3])], 8),
    ([busy_log([3, 3, 2, 2, 2]), busy_log([0, 1, 2, 2, 2, 4])], 16),
    ([busy_log([3, 2]), busy_log([0, 2, 3])], 10),
    ([busy_log([3, 4, 2, 3]), busy_log([3, 2, 4, 3])], 24),
], ids=["twice", "grown", "a part", "tails that overlap", "rotated", "two hosts"])
def test_each_request_is_stored_once(run, logs, total):
    for log in logs:
        load(run, log, "-C", "run 7")
    assert run.listing().startswith(f"req: {total} intervals  # run 7\n")


def test_a_log_is_not_doubled_by_importing_it_with_another_shift(run):
    log = "".join(access(second, f"0.{second:03}") for second in range(1, 12))
    load(run, log)
    said = load(run, log + access(12, "0.001"), "--shift", "0.5", status=1).stderr
    assert "has these intervals already, at other times" in said
    assert len(run.intervals()["req"]) == 11


def test_a_second_import_says_what_was_there(run):
    load(run, "start,stop\n1,2\n1,2\n")
    said = load(run, "start,stop\n1,2\n1,2\n3,4\n").stdout
    assert said.startswith("imported 1 interval (2 there already), ")
    run.label("-n", "req", "--delete")
    assert load(run, "start,stop\n1,2\n").stdout.startswith("imported 1 interval, ")


def test_a_pid_that_was_never_recorded_is_pointed_out(run):
    assert load(run, "start,stop,pid,tid\n1,2,100,\n2,3,,100\n").stderr == ""
    warning = load(run, "start,stop,pid\n4,5,100\n5,6,4312\n").stderr
    assert "1 interval is confined to what was never recorded, such as pid 4312" in warning


def test_a_containers_pids_do_not_make_a_label_select_nothing(run):
    assert "cover every process" in load(run, access(1, "1.000 1767225601.000 <7>")).stderr
    assert run.box.report(run.name, "--include", "req")["info"]["samples"] == 1


def test_time_that_keep_has_dropped_is_pointed_out(box):
    run = Labelled(box, description="stream traits=rolling segment=1s\nrun 5s main")
    parts = sorted(run.path.glob("streams/*/*.blocks"))
    assert run.label("-n", "a", "-t", "start=0.1", "-t", "stop=4").stderr == ""
    for dropped in (parts[0], parts[2]):
        dropped.unlink()
    for start, stop, warned in [(0.1, 0.5, True), (1.2, 1.8, False), (1.5, 3.5, True),
                                (3.5, 4, False)]:
        said = run.label("-n", "a", "-t", f"start={start}", "-t", f"stop={stop}").stderr
        assert ("--keep has already dropped" in said) == warned
    assert "2 intervals reach into time" in load(run, "start,stop\n0,1\n1.2,1.8\n2.5,2.6\n").stderr
