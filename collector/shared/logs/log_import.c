#include "logs/log_import.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compatibility.h"
#include "decode/decompressor.h"
#include "decode/text_decoder.h"
#include "experiment/coverage.h"
#include "logs/log_importer.h"

enum { MAX_TEXT_BYTES = 256 << 20, PIECE_BYTES = 64 << 10 };

static bool refuse_size(struct error *error)
{
    return error_set(error, "it is larger than %s; import it in parts, or only its end with tail",
                     quantity_size(MAX_TEXT_BYTES).text);
}

/* Less than a whole piece means the end. */
static bool read_piece(int fd, struct buffer *piece, struct error *error)
{
    array_reserve(piece, PIECE_BYTES);
    ssize_t got = 1;
    for (piece->count = 0; got && piece->count < PIECE_BYTES; piece->count += (size_t)got) {
        got = TEMP_FAILURE_RETRY(read(fd, piece->items + piece->count, PIECE_BYTES - piece->count));
        if (got < 0)
            return error_system(error, errno, "it cannot be read");
    }
    return true;
}

static bool decode_piece(struct decompressor *decompressor, struct text_decoder *decoder,
                         const struct buffer *piece, struct buffer *text, struct error *error)
{
    struct cursor packed = cursor_over(piece->items, piece->count);
    struct buffer unpacked = {0};
    const struct buffer *bytes = decompressor ? &unpacked : piece;
    bool sound;
    do {
        unpacked.count = 0;
        sound = (!decompressor ||
                 decompressor_run(decompressor, &packed, PIECE_BYTES, &unpacked, error)) &&
                text_decoder_add(decoder, bytes->items, bytes->count, false, text, error) &&
                (text->count <= MAX_TEXT_BYTES || refuse_size(error));
    } while (sound && unpacked.count);
    buffer_free(&unpacked);
    return sound;
}

static bool read_text(struct log_importer *importer, int fd, struct buffer *text)
{
    struct error *error = importer->error;
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if (status.st_size > MAX_TEXT_BYTES)
            return refuse_size(error);
        array_reserve(text, (size_t)status.st_size + 2);
        if (status.st_mtim.tv_sec > 0 && status.st_mtim.tv_sec < QUANTITY_MAX_NS / NS_PER_SECOND)
            importer->file_wall_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
    }
    struct buffer piece = {0};
    struct text_decoder decoder = {0};
    bool sound = read_piece(fd, &piece, error);
    struct cursor start = cursor_over(piece.items, piece.count);
    struct decompressor *decompressor = decompressor_create(start);
    uint32_t magic = cursor_u32(&start);
    if (magic == 0x04034b50 || magic == 0xe011cfd0)
        sound = error_set(error, "it is a workbook or a zip archive; save the table as CSV");
    while (sound && piece.count)
        sound = decode_piece(decompressor, &decoder, &piece, text, error) &&
                read_piece(fd, &piece, error);
    importer->unterminated = decoder.line.count > 0;
    sound = sound && (!decompressor || decompressor_finish(decompressor, error)) &&
            text_decoder_add(&decoder, "", 0, true, text, error);
    decompressor_destroy(decompressor);
    text_decoder_free(&decoder);
    buffer_free(&piece);
    return sound;
}

/* The search for the format. It keeps the complaint of the attempt that came closest. */
struct recognition {
    struct log_trial trial;
    struct log_importer *importer;
    struct log_reader *readers[SYNTAX_COUNT];
    int best_score;
    struct error complaint;
};

static bool fits(struct log_trial *trial)
{
    struct recognition *recognition = (struct recognition *)trial;
    struct log_importer *importer = recognition->importer;
    struct error complaint;
    if (log_fields_bind(&importer->fields, importer->reader, importer->format,
                        importer->settings->fields, &complaint))
        return true;
    if (importer->fields.score > recognition->best_score) {
        recognition->best_score = importer->fields.score;
        recognition->complaint = complaint;
    }
    return false;
}

static bool try_format(struct recognition *recognition, const struct log_format *format)
{
    struct log_importer *importer = recognition->importer;
    struct log_reader *reader = importer->reader = recognition->readers[format->layout.syntax];
    if (format->signature && !pattern_reader_begins_with(reader, format->signature))
        return false;
    importer->format = format;
    reader->layout = format->layout;
    if (importer->settings->pattern)
        reader->layout.pattern = importer->settings->pattern;
    struct error failure;
    enum log_reading reading = reader->methods->seek(reader, &recognition->trial, &failure);
    if (reading == READ_FAILED) {
        recognition->best_score = ROLE_COUNT + 1;
        recognition->complaint = failure;
    }
    return reading == READ_RECORD;
}

static bool chooses_fields(const struct log_settings *settings)
{
    for (enum field_role role = 0; role < USER_ROLES; role++)
        if (settings->fields[role])
            return true;
    return false;
}

static bool recognise(struct recognition *recognition, const char *text)
{
    const struct log_settings *settings = recognition->importer->settings;
    if (settings->pattern) {
        recognition->trial.thorough = true;
        error_set(&recognition->complaint, "--pattern matches none of its lines");
        return try_format(recognition, &log_format_of_pattern);
    }
    error_set(
        &recognition->complaint,
        text[strspn(text, " \t\n")]
            ? "line 1: there is no header, and it is in no format that hotspan-logs(7) lists; "
              "add a line such as label,start,stop, number its columns as in --field start=1 "
              "--field duration=2:ms, or describe its lines with --pattern"
            : "it is empty; it needs a header such as label,start,stop");
    /* A --field for a tool's table must not make ours of it, which would lose the tool's units. */
    for (const struct log_format *format = log_formats; format->name; format++)
        if (!(format->native && chooses_fields(settings)) &&
            !(format->refusal && chooses_fields(settings)) && try_format(recognition, format))
            return true;
    recognition->trial.thorough = true;
    for (const struct log_format *format = log_formats; format->name; format++)
        if (format->layout.syntax == SYNTAX_PATTERN && try_format(recognition, format))
            return true;
    return false;
}

static void describe_fields(const struct log_importer *importer, struct buffer *summary)
{
    static const enum field_role roles[] = {ROLE_START, ROLE_TIME, ROLE_STOP, ROLE_DURATION,
                                            ROLE_LABEL, ROLE_TEXT, ROLE_PID,  ROLE_TID};
    const char *separator = ":";
    buffer_format(summary, "read as %s", importer->format->name);
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        enum field_role role = roles[i];
        const struct log_field *field = &importer->fields.of[role];
        bool unused = role == ROLE_LABEL && importer->settings->name;
        if (role == ROLE_PID || role == ROLE_TID) {
            const struct label_addition *last = array_last(&importer->log->additions);
            unused = !(role == ROLE_PID ? last->pid : last->tid);
        }
        if (!field->fit || unused)
            continue;
        buffer_format(summary, "%s %s=%s", separator,
                      role == ROLE_TIME ? "start or stop" : field_role_names[role], field->name);
        if (field->unit_ns && (role <= ROLE_DURATION || role == ROLE_TIME))
            buffer_format(summary, ":%s", log_time_unit_name(field->unit_ns));
        separator = ",";
    }
    if (importer->format->zero && !importer->settings->shifted)
        buffer_format(summary, "; placed by %s",
                      importer->format->zero == ZERO_BY_FILE ? "the file's date" : "mtime");
    size_t skipped = importer->reader->skipped_count;
    if (skipped)
        buffer_format(summary, "; %s line%s did not match", quantity_count((int64_t)skipped).text,
                      skipped == 1 ? "" : "s");
}

/* It comes first in each label's comment. */
static void add_given_comment(struct log_import *log, const char *comment)
{
    struct string_pool names = {0};
    array_each (row, &log->additions)
        string_pool_add(&names, row->name);
    size_t count = log->additions.count;
    array_resize(&log->additions, count + names.strings.count);
    memmove(log->additions.items + names.strings.count, log->additions.items,
            count * sizeof *log->additions.items);
    for (size_t i = 0; i < names.strings.count; i++)
        log->additions.items[i] =
            (struct label_addition){string_pool_keep(&log->texts, names.strings.items[i]),
                                    string_pool_keep(&log->texts, comment), .comment_only = true};
    string_pool_free(&names);
}

static bool read_intervals(struct log_importer *importer)
{
    struct log_import *log = importer->log;
    const struct log_settings *settings = importer->settings;
    const struct log_format *format = importer->format;
    struct log_field *fields = importer->fields.of;
    if (format->refusal)
        return error_set(importer->error, "%s", format->refusal);
    bool ours = (format->by_headings && format->layout.syntax != SYNTAX_JSON);
    log->pids_incidental = !ours && !settings->fields[ROLE_PID] && !settings->fields[ROLE_TID];
    if (!log_fields_check(&importer->fields, importer->error))
        return false;
    if (!settings->name && !fields[ROLE_LABEL].fit)
        return ours && format->layout.syntax == SYNTAX_TABLE
                   ? error_set(
                         importer->error,
                         "line %zu: the header names no label column; add one, or give -n NAME",
                         importer->fields.line)
                   : error_set(importer->error, "give -n NAME, as the log names no label");
    if (!log_rows_read(importer))
        return false;
    if (!log->additions.count && !format->native)
        return error_set(importer->error, "it was read as %s, but holds no %s", format->name,
                         format->kind ? format->kind : "interval");
    if (!log->additions.count) {
        buffer_format(&log->summary, "read as %s", format->name);
        log_import_warn(log, "the file has a header and no rows");
        return true;
    }
    if (!log_placing_settle(importer))
        return false;
    if (settings->name && fields[ROLE_LABEL].fit && !settings->fields[ROLE_TEXT])
        log_import_warn(log,
                        "-n names every row, so the label column is not used; --field text=%s "
                        "keeps it as each interval's text",
                        fields[ROLE_LABEL].name);
    if (importer->reader->damage.kind)
        log_import_warn(log, "%s; it is left out", importer->reader->damage.message);
    describe_fields(importer, &log->summary);
    if (settings->comment && *settings->comment)
        add_given_comment(log, settings->comment);
    return true;
}

static bool parse_text(struct log_importer *importer, struct buffer *text)
{
    struct recognition recognition = {
        .trial.fits = fits,
        .importer = importer,
        .readers = {[SYNTAX_TABLE] = table_reader_create(),
                    [SYNTAX_JSON] = json_reader_create(),
                    [SYNTAX_PATTERN] = pattern_reader_create()},
    };
    for (enum log_syntax syntax = 0; syntax < SYNTAX_COUNT; syntax++) {
        recognition.readers[syntax]->text = buffer_text(text);
        recognition.readers[syntax]->end = text->items + text->count;
    }
    bool recognised = recognise(&recognition, text->items);
    const struct error *damage = &recognition.readers[SYNTAX_JSON]->damage;
    if (!recognised)
        *importer->error =
            damage->kind && !recognition.best_score ? *damage : recognition.complaint;
    bool parsed = recognised && read_intervals(importer);
    for (enum log_syntax syntax = 0; syntax < SYNTAX_COUNT; syntax++) {
        struct log_reader *reader = recognition.readers[syntax];
        array_free(&reader->names);
        string_pool_free(&reader->name_pool);
        reader->methods->destroy(reader);
    }
    return parsed;
}

bool log_import_read(struct log_import *log, int fd, const struct log_settings *settings,
                     struct log_clock clock, struct progress *progress, struct error *error)
{
    struct log_importer importer = {log, settings, clock, progress, error};
    if (clock.zero_wall_ns > 0)
        importer.clock.zero_wall_ns =
            log_clamp_ns(log_clamp_ns(clock.zero_wall_ns) - settings->shift_ns);
    struct buffer text = {0};
    tzset();
    bool parsed = read_text(&importer, fd, &text) && parse_text(&importer, &text);
    array_free(&importer.dates_ns);
    buffer_free(&text);
    return parsed;
}

static bool is_during(const struct label_addition *row, int64_t end_ns)
{
    return row->stop.ns > 0 && row->start.ns <= end_ns;
}

static bool is_recorded(const struct id_map *unseen, const struct label_addition *row)
{
    return id_map_get(unseen, id_map_key((uint32_t)row->pid, (uint32_t)row->tid)) == NO_ID;
}

/* An interval that is confined to a process which was not recorded selects nothing. If none of a
 * server's own pids was recorded, it ran elsewhere or in a container, and they are of no use. */
static void check_tasks(struct log_import *log, const struct experiment *experiment, int64_t end_ns)
{
    struct id_map unseen = {0};
    array_each (row, &log->additions)
        if ((row->pid || row->tid) && is_during(row, end_ns))
            id_map_put(&unseen, id_map_key((uint32_t)row->pid, (uint32_t)row->tid), 0);
    size_t named = unseen.entries.count;
    coverage_remove_recorded(experiment, &unseen);
    const struct label_addition *example = NULL;
    int64_t count = 0;
    array_each (row, &log->additions)
        if (unseen.entries.count && is_during(row, end_ns) && !is_recorded(&unseen, row) &&
            !count++)
            example = row;
    if (example && log->pids_incidental && unseen.entries.count == named) {
        log_import_warn(log, "no process that the log names was recorded, so its intervals cover "
                             "every process");
        array_each (row, &log->additions)
            row->pid = row->tid = 0;
    } else if (example) {
        log_import_warn(log,
                        "%s interval%s confined to what was never recorded, such as %s %d, and "
                        "will select nothing; the threads view lists what was",
                        quantity_count(count).text, count == 1 ? " is" : "s are",
                        example->tid ? "tid" : "pid", example->tid ? example->tid : example->pid);
    }
    id_map_free(&unseen);
}

static bool store(struct log_import *log, struct label_editor *editor, struct error *error)
{
    struct import_counts counts;
    if (!label_editor_import(editor, log->additions.items, log->additions.count, &counts, error))
        return false;
    char *reading = buffer_take(&log->summary);
    buffer_format(&log->summary, "imported %s interval%s",
                  quantity_count((int64_t)counts.added).text, counts.added == 1 ? "" : "s");
    if (counts.known)
        buffer_format(&log->summary, " (%s there already)",
                      quantity_count((int64_t)counts.known).text);
    buffer_format(&log->summary, ", %s", reading);
    free(reading);
    return true;
}

bool log_import_file(struct log_import *log, const char *path, const struct log_settings *settings,
                     const struct experiment *experiment, struct label_editor *editor,
                     struct progress *progress, struct error *error)
{
    /* A pipe is welcome here, as in --import <(ssh host cat access.log). */
    bool from_input = strcmp(path, "-") == 0;
    int fd = from_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    bool done = fd >= 0 || error_system(error, errno, "it cannot be read");
    struct experiment_status status = experiment_status(experiment);
    int64_t now_ns = log_clamp_ns(experiment_now_ns(experiment));
    struct log_clock clock = {experiment->zero.wall_ns, now_ns,
                              status.ended ? log_clamp_ns(status.duration_ns) : now_ns,
                              status.ended};
    done = done && log_import_read(log, fd, settings, clock, progress, error);
    if (fd >= 0)
        close(fd);
    if (done)
        check_tasks(log, experiment, clock.end_ns);
    return (done && store(log, editor, error)) ||
           error_context(error, "cannot import %s", from_input ? "standard input" : path);
}

void log_import_free(struct log_import *log)
{
    array_free(&log->additions);
    array_each (warning, &log->warnings)
        free(*warning);
    array_free(&log->warnings);
    string_pool_free(&log->texts);
    buffer_free(&log->summary);
}
