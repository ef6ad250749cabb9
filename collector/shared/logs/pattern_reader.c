/* Lines of any text: each that a PCRE2 expression matches is a record, and the expression's named
 * groups are its fields. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <assert.h>
#include <pcre2.h>
#include <string.h>

#include "logs/log_reader.h"

/* A site that has just added a duration to its log has it in the last lines alone. */
enum { TAIL_BYTES = 64 << 10 };

struct pattern_group {
    size_t number;
    struct buffer value;
};

struct pattern_reader {
    struct log_reader base;
    pcre2_code *code;
    pcre2_match_data *match;
    const char *subject;
    ARRAY(struct pattern_group) groups; /* by place */
};

static bool explain(int code, struct error *error)
{
    PCRE2_UCHAR cause[200];
    pcre2_get_error_message(code, cause, sizeof cause);
    return error_set(error, "%s", (const char *)cause);
}

static pcre2_code *compile(const char *pattern, uint32_t options, struct error *error)
{
    int code;
    size_t offset;
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
    if (!compiled) {
        explain(code, error);
        error_context(error, "--pattern, at character %zu", offset + 1);
        error->kind = ERROR_MALFORMED;
    }
    return compiled;
}

bool pattern_reader_begins_with(const struct log_reader *reader, const char *pattern)
{
    pcre2_code *code = compile(pattern, PCRE2_ANCHORED, &(struct error){0});
    assert(code);
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
    int result = pcre2_match(code, (PCRE2_SPTR)reader->text, (size_t)(reader->end - reader->text),
                             0, 0, match, NULL);
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return result > 0;
}

static void forget_pattern(struct pattern_reader *reader)
{
    pcre2_match_data_free(reader->match);
    pcre2_code_free(reader->code);
    reader->match = NULL;
    array_each (group, &reader->groups)
        buffer_free(&group->value);
    reader->groups.count = reader->base.names.count = 0;
}

static bool take_pattern(struct pattern_reader *reader, struct error *error)
{
    const struct log_layout *layout = &reader->base.layout;
    forget_pattern(reader);
    reader->code =
        compile(layout->pattern, layout->multiline ? PCRE2_ANCHORED | PCRE2_MULTILINE : 0, error);
    if (!reader->code)
        return false;
    pcre2_jit_compile(reader->code, PCRE2_JIT_COMPLETE); /* where it is denied, PCRE2 interprets */
    reader->match = pcre2_match_data_create_from_pattern(reader->code, NULL);
    uint32_t count, entry_bytes;
    PCRE2_SPTR entry;
    pcre2_pattern_info(reader->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(reader->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_bytes);
    pcre2_pattern_info(reader->code, PCRE2_INFO_NAMETABLE, &entry);
    for (; count; count--, entry += entry_bytes) {
        array_push(&reader->groups, (struct pattern_group){(size_t)entry[0] << 8 | entry[1]});
        log_reader_add_name(&reader->base, (const char *)entry + 2);
    }
    return true;
}

static enum log_reading next_match(struct log_reader *base, struct error *error)
{
    struct pattern_reader *reader = (struct pattern_reader *)base;
    while (*base->next) {
        const char *line = reader->subject = base->next;
        const char *line_end = strchr(line, '\n');
        base->line = base->next_line++;
        base->next = line_end + 1;
        if (line == line_end)
            continue;
        size_t length = (size_t)((base->layout.multiline ? base->end : line_end) - line);
        int result = pcre2_match(reader->code, (PCRE2_SPTR)line, length, 0, 0, reader->match, NULL);
        if (result == PCRE2_ERROR_JIT_STACKLIMIT)
            result = pcre2_match(reader->code, (PCRE2_SPTR)line, length, 0, PCRE2_NO_JIT,
                                 reader->match, NULL);
        if (result > 0) {
            const char *match_end = line + pcre2_get_ovector_pointer(reader->match)[1];
            for (; base->next < match_end; base->next_line++)
                base->next = strchr(base->next, '\n') + 1;
            return READ_RECORD;
        }
        if (result != PCRE2_ERROR_NOMATCH && !base->layout.multiline) {
            explain(result, error);
            error_context(error, "--pattern cannot be matched");
            return READ_FAILED;
        }
        base->skipped_count += *line != '#';
    }
    return READ_END;
}

static enum log_reading seek_match(struct log_reader *base, struct log_trial *trial,
                                   struct error *error)
{
    if (!take_pattern((struct pattern_reader *)base, error))
        return READ_FAILED;
    base->next = base->text;
    base->next_line = 1;
    if (!trial->thorough && base->end - base->text > TAIL_BYTES)
        base->next = strchr(base->end - TAIL_BYTES, '\n') + 1;
    enum log_reading reading = next_match(base, error);
    if (reading == READ_FAILED)
        error_context(error, "line %zu", base->line);
    base->next = base->text;
    base->next_line = 1;
    base->skipped_count = 0;
    if (!trial->thorough)
        base->line = 1;
    return reading == READ_RECORD && !trial->fits(trial) ? READ_END : reading;
}

static const char *group_value(struct log_reader *base, size_t place)
{
    struct pattern_reader *reader = (struct pattern_reader *)base;
    struct pattern_group *group = &reader->groups.items[place];
    const size_t *ends = pcre2_get_ovector_pointer(reader->match) + 2 * group->number;
    if (ends[0] == PCRE2_UNSET || ends[1] <= ends[0])
        return "";
    group->value.count = 0;
    buffer_add(&group->value, reader->subject + ends[0], ends[1] - ends[0]);
    return buffer_text(&group->value);
}

static void destroy(struct log_reader *base)
{
    struct pattern_reader *reader = (struct pattern_reader *)base;
    forget_pattern(reader);
    array_free(&reader->groups);
    free(reader);
}

struct log_reader *pattern_reader_create(void)
{
    static const struct log_reader_methods methods = {seek_match, next_match, group_value, destroy};
    struct pattern_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->base.methods = &methods;
    return &reader->base;
}
