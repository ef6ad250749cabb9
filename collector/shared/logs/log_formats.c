#include "logs/log_formats.h"

/* clang-format off */
#define USUAL_TEXT                                                                           \
    "text|route|endpoint|url|uri|request_uri|path|request|statement|sql|req.url|request.uri|" \
    "request.url|http.route|http.url|url.path|http.target|target|operation|name|query"
#define USUAL_METHOD "method|request_method|http_method|req.method|request.method|http.method"
#define USUAL_FIELDS [ROLE_TEXT] = USUAL_TEXT, [ROLE_METHOD] = USUAL_METHOD

/* The common log format, then the referrer and the user agent if it has them. What a site has added
 * follows as words, each of which is a QUOTED string or has no spaces. */
#define IN_QUOTES "[^\"\\\\\\n]*+(?:\\\\.[^\"\\\\\\n]*+)*+"
#define QUOTED "\"" IN_QUOTES "\""
#define ACCESS                                                                           \
    "[^ \\n]++(?: [^ \\n[]++){2,6}+ \\[(?<time>[^]\\n]++)\\] \"(?<request>" IN_QUOTES ")\" " \
    "\\d{3} [\\d-]++(?: (?!\"[\\d.]+\")" QUOTED "){0,2}+(?=(?:[^<\\n]*+(?<= )<(?<pid>\\d+)>)?)"
#define WORD " ++(?:" QUOTED "|\\S++)"
#define NUMBER(name, digits) "\"?(?<" name ">" digits ")\"?(?![^ \\n])"
#define ANYWHERE(name, digits) "(?=(?:" WORD ")*? ++(?:\\w+=)?" NUMBER(name, digits) ")"
#define UNIX_SECONDS ANYWHERE("unix_time", "\\d{10}\\.\\d{3,9}")
/* nginx's $request_time or gunicorn's %(L)s: the one that is labelled so, or else the first. */
#define SECONDS                                                                        \
    "(?:(?:" WORD ")*? ++(?:rt|request_time)[=:]|(?:" WORD ")*? ++(?:\\w+=)?)" \
    NUMBER("duration", "\\d{1,6}\\.\\d{3}(?:\\d{3})?")
/* Apache's %D or gunicorn's %(D)s. Two whole numbers are more likely to be counts of bytes. */
#define WHOLE "\\d{1,9}(?:[mu]s)?"
#define OTHER_WORDS "(?:(?! +\"?(?:\\d+/)?" WHOLE "\"?(?![^ \\n]))" WORD ")*+"
#define WHOLE_NUMBER OTHER_WORDS " ++(?:\\d+/)?" NUMBER("duration", WHOLE) OTHER_WORDS " *+\\n"
#define ACCESS_FIELDS [ROLE_TEXT] = "request", [ROLE_PID] = "pid"
#define ACCESS_ADVICE "$request_time $msec in nginx, %D %{usec}t in Apache, or %(L)s in gunicorn"
#define FINER_ACCESS                                                                      \
    "end each line with $msec in nginx, with %{usec}t in Apache, or with the %(created)f of a " \
    "logging formatter in gunicorn"

/* The outputs of one command have a line each, with the same times and hash. */
#define NINJA                                                                              \
    "(?<start>\\d+)\\t(?<end>\\d+)\\t(?<mtime>\\d+)\\t(?<output>[^\\t\\n]+)\\t(\\w+)" \
    "(?:\\n\\1\\t\\2\\t\\d+\\t[^\\t\\n]+\\t\\5)*+"
#define NINJA_FIELDS {"start:ms", "end:ms", [ROLE_TEXT] = "output", [ROLE_DATE] = "mtime"}

#define JSON(path) {SYNTAX_JSON, .records = (path)}
#define PATTERN(expression) {SYNTAX_PATTERN, .pattern = (expression), .multiline = true}
#define TABLE {SYNTAX_TABLE}
#define HEADERLESS_TABLE {SYNTAX_TABLE, .headerless = true}

#define OTLP_FIELDS {"startTimeUnixNano:ns", "endTimeUnixNano:ns", [ROLE_TEXT] = "name"}
#define JAEGER_FIELDS {"startTime:us", [ROLE_DURATION] = "duration:us", [ROLE_TEXT] = "operationName"}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): patterns and messages are joined from parts */
const struct log_format log_formats[] = {
    {"OTLP JSON", JSON("resourceSpans.scopeSpans.spans"), OTLP_FIELDS},
    {"OTLP JSON", JSON("resourceSpans.instrumentationLibrarySpans.spans"), OTLP_FIELDS},
    {"Jaeger JSON", JSON("data.spans"), JAEGER_FIELDS},
    {"Jaeger JSON", JSON("spans"), JAEGER_FIELDS},
    {"Zipkin JSON", JSON(NULL),
     {"timestamp:us", [ROLE_DURATION] = "duration:us", [ROLE_TEXT] = "name", [ROLE_KIND] = "id"},
     .mark = "traceId"},
    {"k6 JSON", JSON(NULL),
     {[ROLE_STOP] = "data.time", [ROLE_DURATION] = "data.value:ms", [ROLE_TEXT] = "data.tags.name",
      [ROLE_METHOD] = "data.tags.method", [ROLE_KIND] = "metric"},
     .kind = "http_req_duration"},
    {"vegeta JSON", JSON(NULL),
     {"timestamp", [ROLE_DURATION] = "latency:ns", [ROLE_TEXT] = "url", [ROLE_METHOD] = "method",
      [ROLE_KIND] = "attack"},
     .mark = "bytes_out"},
    {"Envoy JSON", JSON(NULL), {"start_time", [ROLE_DURATION] = "duration:ms", USUAL_FIELDS},
     .mark = "response_flags"},
    {"Caddy JSON", JSON(NULL), {[ROLE_STOP] = "ts", [ROLE_DURATION] = "duration:s", USUAL_FIELDS},
     .mark = "request.proto"},
    {"pino JSON", JSON(NULL),
     {[ROLE_STOP] = "time", [ROLE_DURATION] = "responseTime:ms", [ROLE_PID] = "pid", USUAL_FIELDS},
     .mark = "res.statusCode"},
    {"nginx JSON", JSON(NULL),
     {[ROLE_STOP] = "msec|time_iso8601|time_local|time|timestamp|@timestamp",
      [ROLE_DURATION] = "request_time:s", USUAL_FIELDS},
     .mark = "msec|time_iso8601|time_local|body_bytes_sent|upstream_response_time|remote_addr",
     .finer = "log $msec under the key msec"},
    /* A logger stamps a message when it is written, which is after what it reports. */
    {"JSON log messages", JSON(NULL), {USUAL_FIELDS}, .mark = "level|severity|levelname|msg|message",
     .by_headings = true, .stamped_at_stop = true},
    {"JSON", JSON(NULL), {USUAL_FIELDS}, .by_headings = true},

    {"an access log of nginx or gunicorn", PATTERN(ACCESS UNIX_SECONDS SECONDS),
     {[ROLE_STOP] = "unix_time", [ROLE_DURATION] = "duration:s", ACCESS_FIELDS}},
    {"an access log of nginx or gunicorn", PATTERN(ACCESS SECONDS),
     {[ROLE_STOP] = "time", [ROLE_DURATION] = "duration:s", ACCESS_FIELDS}, .finer = FINER_ACCESS},
    {"an access log of Apache", PATTERN(ACCESS ANYWHERE("unix_time", "\\d{16}|\\d{13}") WHOLE_NUMBER),
     {"unix_time", [ROLE_DURATION] = "duration", ACCESS_FIELDS}, .access_log = true},
    {"an access log of gunicorn", PATTERN(ACCESS UNIX_SECONDS WHOLE_NUMBER),
     {[ROLE_STOP] = "unix_time", [ROLE_DURATION] = "duration", ACCESS_FIELDS}, .access_log = true},
    {"an access log of Apache or gunicorn", PATTERN(ACCESS WHOLE_NUMBER),
     {[ROLE_TIME] = "time", [ROLE_DURATION] = "duration", ACCESS_FIELDS}, .access_log = true,
     .finer = FINER_ACCESS},
    /* Istio adds details between the flags and the counts of bytes. */
    {"an access log of Envoy",
     PATTERN("\\[(?<start_time>\\d{4}-[^]\\n]++)\\] \"(?<request>" IN_QUOTES ")\" \\d++ [A-Z,-]++"
             "(?:" WORD "){0,3}? \\d++ \\d++ (?<duration>\\d++) [\\d-]++ \""),
     {"start_time", [ROLE_DURATION] = "duration:ms", [ROLE_TEXT] = "request"}},
    {"a PostgreSQL log",
     PATTERN("(?<time>\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d(?:\\.\\d+)? (?:[A-Z]+|[+-]\\d+))"
             "(?:[^[\\n]*+\\[(?<pid>\\d+)[]-])?.*?LOG:  (?:00000: )?duration: (?<duration>[\\d.]+) ms"
             "(?:$|  (?:statement|execute[^:\\n]*+|(?<step>parse|bind)[^:\\n]*+): "
             "(?<statement>.*+(?:\\n\\t.*+)*+))"),
     {[ROLE_STOP] = "time", [ROLE_DURATION] = "duration:ms", [ROLE_PID] = "pid",
      [ROLE_TEXT] = "statement", [ROLE_METHOD] = "step"},
     .sql = true, .finer = "put %m in place of %t in log_line_prefix"},
    {"a pgbench log",
     PATTERN("\\d{1,6} \\d+ (?<time>\\d+) (?<script_no>\\d+) (?<time_epoch>\\d{10}) "
             "(?<time_us>\\d{1,6})(?: \\d+){0,2} *$"),
     {[ROLE_STOP] = "time_epoch:s", [ROLE_MICROSECONDS] = "time_us", [ROLE_DURATION] = "time:us",
      [ROLE_TEXT] = "script_no"},
     .signature = "\\s*\\d+ \\d+ \\w+ \\d+ \\d{10} ", .text_prefix = "script"},
    /* Up to version 5, mtime is that of the output; since then it is the command's start. */
    {"a Ninja log", PATTERN(NINJA), NINJA_FIELDS, .signature = "\\s*# ninja log v[45]\\b",
     .zero = ZERO_BY_STOP_DATE},
    {"a Ninja log", PATTERN(NINJA), NINJA_FIELDS, .signature = "\\s*# ninja log v",
     .zero = ZERO_BY_START_DATE},

    {"a table", TABLE, {USUAL_FIELDS}, .by_headings = true, .native = true},
    {"JMeter CSV", TABLE,
     {"timeStamp", [ROLE_DURATION] = "elapsed:ms", [ROLE_TEXT] = "label|URL"},
     .mark = "responseCode|threadName|success", .whole_numbers = true},
    {"k6 CSV", TABLE,
     {[ROLE_STOP] = "timestamp", [ROLE_DURATION] = "metric_value:ms", [ROLE_TEXT] = "name|url",
      [ROLE_METHOD] = "method", [ROLE_KIND] = "metric_name"},
     .kind = "http_req_duration", .finer = "run k6 with K6_CSV_TIME_FORMAT=unix_micro, or with --out json"},
    {"a Locust request log", TABLE,
     {"start_time|timestamp", [ROLE_DURATION] = "response_time_ms:ms|response_time:ms",
      [ROLE_TEXT] = "name", [ROLE_METHOD] = "request_type"},
     .mark = "request_type"},
    {"hey CSV", TABLE, {"offset:s", [ROLE_DURATION] = "response-time:s"}, .zero = ZERO_BY_FILE},
    {"vegeta CSV", HEADERLESS_TABLE,
     {"1:ns", [ROLE_DURATION] = "3:ns", [ROLE_METHOD] = "10", [ROLE_TEXT] = "11"},
     .signature = "(?:.*+\\n){0,9}?[ \"]*\\d{19}[ \"]*([,;|\\t])(?:[ \"]*[\\d.]++[ \"]*\\1){4}"},
    {"a table", TABLE, {USUAL_FIELDS}, .by_headings = true},
    {"a table with no header", HEADERLESS_TABLE, .by_headings = true},

    {"an access log", PATTERN(ACCESS),
     .refusal = "it is an access log with no duration that can be told from other numbers; log "
                ACCESS_ADVICE ", or describe its lines with --pattern"},
    {"Locust statistics", TABLE, .mark = "Request Count|Total Request Count",
     .refusal = "these are Locust's statistics, which hold no single request; log each one with "
                "its CsvRequestLogger"},
    {0},
};

const struct log_format log_format_of_pattern = {
    "lines of the pattern", {SYNTAX_PATTERN}, {USUAL_FIELDS}, .by_headings = true,
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */
