/* JSON: one document, or one value after another as in JSON lines. Each object is a record, and its
 * fields are named by dotted paths. Lines that are not JSON, such as a server's banner or a last
 * line that is still being written, are skipped. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "logs/log_reader.h"

enum { HEAD_VALUES = 1000, HEAD_LINES = 2000, MAX_NAMES = 400, MAX_NAME_DEPTH = 4 };

struct json_value {
    json_t *json;
    size_t line;
};

struct json_number {
    char text[32];
};

struct json_reader {
    struct log_reader base;
    /* The first values are parsed once, whatever the number of formats that are tried on them. */
    ARRAY(struct json_value) head;
    size_t head_used;
    json_t *later_value;
    ARRAY(const json_t *) records; /* of the current value */
    size_t records_used;
    const json_t *record;
    ARRAY(struct json_number) numbers; /* by place */
};

static void advance(struct log_reader *base, const char *to)
{
    for (const char *at = base->next; (at = memchr(at, '\n', (size_t)(to - at))); at++)
        base->next_line++;
    base->next = to;
}

static json_t *load(const struct log_reader *base, json_error_t *problem)
{
    size_t flags = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL;
    size_t length = (size_t)(base->end - base->next);
    json_t *json = json_loadb(base->next, length, flags, problem);
    /* An unsigned 64-bit id must not cost the record. */
    if (!json && json_error_code(problem) == json_error_numeric_overflow)
        json = json_loadb(base->next, length, flags | JSON_DECODE_INT_AS_REAL, problem);
    return json;
}

static enum log_reading parse_value(struct log_reader *base, size_t last_line,
                                    struct json_value *value, struct error *error)
{
    while (advance(base, base->next + strspn(base->next, " \t\n,\x1e")),
           *base->next && base->next_line <= last_line) {
        json_error_t problem = {0};
        value->line = base->next_line;
        value->json = *base->next == '{' || *base->next == '[' ? load(base, &problem) : NULL;
        if (value->json) {
            advance(base, base->next + problem.position);
            return READ_RECORD;
        }
        /* A cut line can swallow the next one as a value, but no more. */
        if (problem.line > 3) {
            base->line = value->line + (size_t)problem.line - 1;
            error_set(error, "it is not valid JSON: %s", problem.text);
            return READ_FAILED;
        }
        if (*base->next == '{' && !base->damage.kind)
            error_set(&base->damage, "line %zu is not valid JSON: %s", value->line, problem.text);
        base->skipped_count++;
        base->next = strchrnul(base->next, '\n');
    }
    return READ_END;
}

/* json_object_getn needs a newer Jansson than Ubuntu 22.04 has. */
static const json_t *member(const json_t *object, const char *key, size_t length)
{
    char *whole = memory_substring(key, length);
    const json_t *found = json_object_get(object, whole);
    free(whole);
    return found;
}

static void collect(struct json_reader *reader, const json_t *json, const char *path)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        collect(reader, json_array_get(json, i), path);
    if (!json_is_object(json))
        return;
    size_t length = strcspn(path, ".");
    if (length)
        collect(reader, member(json, path, length), path + length + (path[length] == '.'));
    else
        array_push(&reader->records, json);
}

/* Ends with the head unless `beyond_head`. */
static enum log_reading take_record(struct json_reader *reader, bool beyond_head,
                                    struct error *error)
{
    struct log_reader *base = &reader->base;
    while (reader->records_used == reader->records.count) {
        struct json_value value;
        if (reader->head_used < reader->head.count) {
            value = reader->head.items[reader->head_used++];
        } else {
            enum log_reading reading =
                beyond_head ? parse_value(base, SIZE_MAX, &value, error) : READ_END;
            if (reading != READ_RECORD)
                return reading;
            json_decref(reader->later_value);
            reader->later_value = value.json;
        }
        base->line = value.line;
        reader->records.count = reader->records_used = 0;
        collect(reader, value.json, base->layout.records ? base->layout.records : "");
    }
    reader->record = reader->records.items[reader->records_used++];
    return READ_RECORD;
}

static enum log_reading next_record(struct log_reader *base, struct error *error)
{
    return take_record((struct json_reader *)base, true, error);
}

static void list_names(struct log_reader *base, const json_t *object, struct buffer *path,
                       int depth)
{
    size_t length = path->count;
    const char *key;
    json_t *member;
    json_object_foreach((json_t *)object, key, member)
    {
        path->count = length;
        buffer_format(path, "%s%.200s", depth ? "." : "", key);
        if (json_is_object(member) && depth < MAX_NAME_DEPTH)
            list_names(base, member, path, depth + 1);
        else if (base->names.count < MAX_NAMES)
            log_reader_add_name(base, buffer_text(path));
    }
}

static bool parse_head(struct json_reader *reader, struct error *error)
{
    struct log_reader *base = &reader->base;
    enum log_reading reading = READ_RECORD;
    base->next = base->text;
    base->next_line = 1;
    for (struct json_value value;
         reader->head.count < HEAD_VALUES &&
         (reading = parse_value(base, HEAD_LINES, &value, error)) == READ_RECORD;)
        array_push(&reader->head, value);
    return reading != READ_FAILED || error_context(error, "line %zu", base->line);
}

static void rewind_head(struct json_reader *reader)
{
    reader->head_used = reader->records.count = reader->records_used = 0;
}

static enum log_reading seek_record(struct log_reader *base, struct log_trial *trial,
                                    struct error *error)
{
    struct json_reader *reader = (struct json_reader *)base;
    if (!base->next && !parse_head(reader, error))
        return READ_FAILED;
    struct buffer path = {0};
    bool fits = false;
    rewind_head(reader);
    for (int i = 0; !fits && i < HEAD_VALUES && take_record(reader, false, error) == READ_RECORD;
         i++) {
        base->names.count = path.count = 0;
        list_names(base, reader->record, &path, 0);
        fits = trial->fits(trial);
    }
    buffer_free(&path);
    rewind_head(reader);
    array_resize(&reader->numbers, base->names.count);
    return fits ? READ_RECORD : READ_END;
}

/* A key may itself hold dots, as in {"http.method": "GET"}. */
static const json_t *follow(const json_t *object, const char *path)
{
    const json_t *found = json_object_get(object, path);
    for (const char *dot = path; !found && (dot = strchr(dot, '.')); dot++) {
        const json_t *inner = member(object, path, (size_t)(dot - path));
        found = json_is_object(inner) ? follow(inner, dot + 1) : NULL;
    }
    return found;
}

static const char *field_value(struct log_reader *base, size_t place)
{
    struct json_reader *reader = (struct json_reader *)base;
    const json_t *json = follow(reader->record, base->names.items[place]);
    if (!json_is_number(json))
        return json_is_string(json) ? json_string_value(json) : "";
    struct json_number *number = &reader->numbers.items[place];
    if (json_is_integer(json))
        snprintf(number->text, sizeof number->text, "%lld", json_integer_value(json));
    /* The fewest digits that give the same double are those that were written. */
    for (int digits = 15; json_is_real(json) && digits <= 17; digits++) {
        snprintf(number->text, sizeof number->text, "%.*g", digits, json_real_value(json));
        if (strtod(number->text, NULL) == json_real_value(json))
            break;
    }
    return number->text;
}

static void destroy(struct log_reader *base)
{
    struct json_reader *reader = (struct json_reader *)base;
    array_each (value, &reader->head)
        json_decref(value->json);
    json_decref(reader->later_value);
    array_free(&reader->head);
    array_free(&reader->records);
    array_free(&reader->numbers);
    free(reader);
}

struct log_reader *json_reader_create(void)
{
    static const struct log_reader_methods methods = {seek_record, next_record, field_value,
                                                      destroy};
    struct json_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->base.methods = &methods;
    return &reader->base;
}
