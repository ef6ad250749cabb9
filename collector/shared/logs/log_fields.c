#include "logs/log_fields.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "base/suggestion.h"
#include "logs/log_time.h"

const char *const field_role_names[USER_ROLES] = {
    [ROLE_START] = "start", [ROLE_STOP] = "stop",       [ROLE_DURATION] = "duration",
    [ROLE_LABEL] = "label", [ROLE_COMMENT] = "comment", [ROLE_PID] = "pid",
    [ROLE_TID] = "tid",     [ROLE_TEXT] = "text",
};

static const struct {
    const char *word;
    enum field_role role;
    enum field_fit fit;
} role_words[] = {
    {"start", ROLE_START, FIT_EXACT},
    {"stop", ROLE_STOP, FIT_EXACT},
    {"duration", ROLE_DURATION, FIT_EXACT},
    {"label", ROLE_LABEL, FIT_EXACT},
    {"comment", ROLE_COMMENT, FIT_EXACT},
    {"pid", ROLE_PID, FIT_EXACT},
    {"tid", ROLE_TID, FIT_EXACT},
    {"begin", ROLE_START, FIT_SYNONYM},
    {"started", ROLE_START, FIT_SYNONYM},
    {"end", ROLE_STOP, FIT_SYNONYM},
    {"ended", ROLE_STOP, FIT_SYNONYM},
    {"stopped", ROLE_STOP, FIT_SYNONYM},
    {"finish", ROLE_STOP, FIT_SYNONYM},
    {"finished", ROLE_STOP, FIT_SYNONYM},
    {"elapsed", ROLE_DURATION, FIT_SYNONYM},
    {"latency", ROLE_DURATION, FIT_SYNONYM},
    {"comments", ROLE_COMMENT, FIT_SYNONYM},
};

/* What other programs call their fields, without punctuation. A unit may follow. */
static const struct {
    const char *word;
    enum field_role role;
} loose_words[] = {
    {"responsetime", ROLE_DURATION},
    {"requesttime", ROLE_DURATION},
    {"timetaken", ROLE_DURATION},
    {"took", ROLE_DURATION},
    {"dur", ROLE_DURATION},
    {"timestamp", ROLE_TIME},
    {"time", ROLE_TIME},
    {"ts", ROLE_TIME},
    {"datetime", ROLE_TIME},
};

/* These may stand beside a time's word without changing its meaning. */
static const char *const filler_words[] = {"time", "timestamp", "ts",     "at",  "in",
                                           "unix", "epoch",     "offset", "iso", "utc"};

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80;
}

/* Words end at punctuation, and where the case rises as in startTime. */
static size_t word_length(const char *text, bool by_case)
{
    size_t length = 1;
    while (is_letter(text[length]) && !(by_case && islower((unsigned char)text[length - 1]) &&
                                        isupper((unsigned char)text[length])))
        length++;
    return length;
}

/* Gives how much of the word names the role: `starttime` holds two words. */
static size_t take_role(const char *word, size_t length, struct log_field *field,
                        enum field_role *role)
{
    size_t longest = 0;
    for (size_t i = 0; i < COUNT_OF(role_words); i++) {
        size_t size = strlen(role_words[i].word);
        if (size <= longest || size > length || !is_word(word, size, role_words[i].word))
            continue;
        /* `starts` and `stops` are counts, not seconds. */
        if (length - size == 1)
            continue;
        longest = size;
        *role = role_words[i].role;
        field->fit = role_words[i].fit;
    }
    return longest;
}

static bool take_qualifier(const char *word, size_t length, struct log_field *field)
{
    field->utc |= is_word(word, length, "utc");
    for (size_t i = 0; i < COUNT_OF(filler_words); i++)
        if (is_word(word, length, filler_words[i]))
            return true;
    if (field->unit_ns)
        return false;
    field->unit_ns = log_time_unit(word, length);
    return field->unit_ns != 0;
}

static struct log_field read_heading(const char *heading, bool by_case, enum field_role *role)
{
    struct log_field field = {0};
    bool qualified = false;
    for (const char *next = heading; *next;) {
        if (!is_letter(*next)) {
            next++;
            continue;
        }
        size_t length = word_length(next, by_case);
        size_t taken = field.fit ? 0 : take_role(next, length, &field, role);
        /* min_latency is another measure, not one in minutes. */
        if (!taken && (!take_qualifier(next, length, &field) || (field.unit_ns && !field.fit)))
            return (struct log_field){0};
        qualified |= !taken;
        next += taken ? taken : length;
    }
    if (qualified && field.fit)
        field.fit = *role > ROLE_DURATION ? FIT_NONE : MIN(field.fit, FIT_QUALIFIED);
    return field;
}

static struct log_field read_loose_heading(const char *heading, enum field_role *role)
{
    char letters[FIELD_NAME_BYTES];
    size_t count = 0;
    for (; *heading && count + 1 < sizeof letters; heading++)
        if (is_letter(*heading))
            letters[count++] = *heading;
    for (size_t i = 0; i < COUNT_OF(loose_words); i++) {
        size_t size = strlen(loose_words[i].word);
        if (size > count || !is_word(letters, size, loose_words[i].word))
            continue;
        int64_t unit_ns = log_time_unit(letters + size, count - size);
        *role = loose_words[i].role;
        if (unit_ns || size == count)
            return (struct log_field){FIT_LOOSE, .unit_ns = unit_ns};
    }
    return (struct log_field){0};
}

static struct log_field read_name(const struct log_reader *reader, size_t place, bool loose,
                                  enum field_role *role)
{
    const char *name = reader->names.items[place];
    const char *dot = reader->layout.syntax == SYNTAX_JSON ? strrchr(name, '.') : NULL;
    const char *heading = dot ? dot + 1 : name;
    struct log_field field = {0};
    if (strlen(name) < sizeof field.name) {
        field = read_heading(heading, false, role);
        if (!field.fit)
            field = read_heading(heading, true, role);
        if (!field.fit && loose)
            field = read_loose_heading(heading, role);
    }
    /* A nested key may be about anything, so only its times count, and only as a last resort. */
    if (dot && field.fit)
        field.fit = *role <= ROLE_DURATION ? FIT_LOOSE : FIT_NONE;
    field.place = place;
    snprintf(field.name, sizeof field.name, "%s", name);
    return field;
}

static void bind_by_headings(struct log_fields *fields, const struct log_reader *reader, bool loose)
{
    for (size_t place = 0; place < reader->names.count; place++) {
        enum field_role role = ROLE_START;
        struct log_field field = read_name(reader, place, loose, &role);
        struct log_field *holder = &fields->of[role];
        if (field.fit > holder->fit)
            *holder = field;
        else if (field.fit == holder->fit && field.fit && role != ROLE_TIME)
            holder->rivalled = true;
    }
}

static bool begins_with_digit(const char *cell)
{
    return isdigit((unsigned char)cell[*cell == '[']);
}

static bool find_place(const struct log_reader *reader, const char *name, size_t *place)
{
    for (*place = 0; *place < reader->names.count; ++*place)
        if (strcasecmp(reader->names.items[*place], name) == 0 &&
            (reader->layout.syntax != SYNTAX_TABLE || reader->layout.headerless ||
             name[strspn(name, "0123456789")]))
            return true;
    int64_t number;
    if (reader->layout.syntax != SYNTAX_TABLE || !isdigit((unsigned char)*name) ||
        !quantity_parse_integer(name, 1, (int64_t)reader->names.count, &number, &(struct error){0}))
        return false;
    *place = (size_t)number - 1;
    /* A row that has a number there is no header. */
    return !begins_with_digit(reader->names.items[*place]);
}

/* Binds NAME[:UNIT]. An `optional` field need not be in the first record. */
static bool bind_name(struct log_field *field, struct log_reader *reader, const char *spec,
                      size_t length, bool optional)
{
    const char *colon = memrchr(spec, ':', length);
    int64_t unit_ns = colon ? log_time_unit(colon + 1, (size_t)(spec + length - colon - 1)) : 0;
    char *name = memory_substring(spec, unit_ns ? (size_t)(colon - spec) : length);
    size_t place;
    bool found = find_place(reader, name, &place);
    if (!found && optional && (reader->layout.syntax == SYNTAX_JSON || reader->layout.headerless)) {
        while (reader->layout.headerless && reader->names.count + 1 < strtoul(name, NULL, 10))
            log_reader_add_name(reader, "");
        place = reader->names.count;
        log_reader_add_name(reader, name);
        found = true;
    }
    if (found) {
        *field = read_name(reader, place, true, &(enum field_role){0});
        field->fit = FIT_NAMED;
        field->unit_ns = unit_ns ? unit_ns : field->unit_ns;
    }
    free(name);
    return found;
}

/* Takes the first of `a|b|c` that exists. */
static bool bind_any(struct log_field *field, struct log_reader *reader, const char *specs,
                     bool optional)
{
    for (const char *next = specs; *next;) {
        size_t length = strcspn(next, "|");
        if (bind_name(field, reader, next, length, false))
            return true;
        next += length + (next[length] != '\0');
    }
    return optional && bind_name(field, reader, specs, strcspn(specs, "|"), true);
}

static bool bind_format(struct log_fields *fields, struct log_reader *reader,
                        const struct log_format *format)
{
    if (format->mark && !bind_any(&(struct log_field){0}, reader, format->mark, false))
        return false;
    for (enum field_role role = 0; role < ROLE_COUNT; role++) {
        bool optional = role >= ROLE_LABEL && role <= ROLE_METHOD;
        const char *specs = format->fields[role];
        if (specs &&
            !bind_any(&fields->of[role], reader, specs, optional && !format->by_headings) &&
            !optional)
            return false;
    }
    return true;
}

static bool refuse_name(const struct log_reader *reader, const char *name, struct error *complaint)
{
    error_set(complaint, "line %zu: %s%.80s%s; the fields are", reader->line,
              name ? "there is no field \"" : "name two of start, stop and duration, as in ",
              name ? name : "--field start=NAME --field duration=NAME:ms", name ? "\"" : "");
    for (size_t place = 0; place < MIN(reader->names.count, 30); place++)
        error_append(complaint, "%s %.40s", place ? "," : "", reader->names.items[place]);
    return false;
}

/* Gives the first name that does not exist, or NULL. */
static const char *bind_choices(struct log_fields *fields, struct log_reader *reader,
                                const char *const *choices)
{
    const char *missing = NULL;
    for (enum field_role role = 0; role < USER_ROLES; role++) {
        struct log_field chosen;
        if (!choices[role])
            continue;
        if (!bind_name(&chosen, reader, choices[role], strlen(choices[role]), false)) {
            missing = missing ? missing : choices[role];
            continue;
        }
        /* A time's field has one meaning, but keeps the unit that the format gave it. */
        for (struct log_field *other = fields->of; other < fields->of + ROLE_COUNT; other++) {
            if (role > ROLE_DURATION || !other->fit || other->place != chosen.place)
                continue;
            chosen.unit_ns = chosen.unit_ns ? chosen.unit_ns : other->unit_ns;
            *other = (struct log_field){0};
        }
        chosen.fit = FIT_CHOSEN;
        fields->of[role] = chosen;
        if (role == ROLE_TEXT)
            fields->of[ROLE_METHOD] = (struct log_field){0};
    }
    return missing;
}

static int count_times(const struct log_fields *fields, enum field_fit least)
{
    int count = 0;
    for (int role = ROLE_START; role <= ROLE_DURATION; role++)
        count += fields->of[role].fit >= least;
    return count;
}

/* A doubtful field counts only where it is needed: otherwise it is one more to pass over. */
static void drop_spare_times(struct log_fields *fields)
{
    enum field_fit doubtful = count_times(fields, FIT_CHOSEN) > 1 ? FIT_NAMED : FIT_SYNONYM;
    for (enum field_fit fit = FIT_LOOSE; fit <= doubtful; fit++)
        for (int role = ROLE_DURATION; role >= ROLE_START; role--)
            if (fields->of[role].fit == fit && count_times(fields, FIT_LOOSE) > 2)
                fields->of[role] = (struct log_field){0};
    if (fields->of[ROLE_START].fit || fields->of[ROLE_STOP].fit)
        fields->of[ROLE_TIME] = (struct log_field){0};
}

static bool refuse_header(const struct log_reader *reader, const struct log_fields *fields,
                          struct error *complaint)
{
    if (reader->layout.syntax != SYNTAX_TABLE)
        return refuse_name(reader, NULL, complaint);
    error_set(complaint, "line %zu: the header must name two of start, stop and duration",
              reader->line);
    array_each (name, &reader->names) {
        struct suggestion suggestion = {.typed = *name};
        for (int role = ROLE_START; role <= ROLE_DURATION; role++)
            if (!fields->of[role].fit)
                suggestion_offer(&suggestion, field_role_names[role]);
        if (suggestion.best) {
            error_append(complaint, ", not \"%.80s\"", suggestion.typed);
            return suggestion_append(&suggestion, complaint);
        }
    }
    return error_append(complaint, "; or name them, as in --field start=NAME --field "
                                   "duration=NAME:ms");
}

/* With no header to go by, a row is the first if it has digits where the times should be. */
static bool holds_times(const struct log_fields *fields, struct log_reader *reader)
{
    for (int role = ROLE_START; role <= ROLE_DURATION; role++) {
        if (!fields->of[role].fit)
            continue;
        if (!begins_with_digit(reader->methods->value(reader, fields->of[role].place)))
            return false;
    }
    return true;
}

bool log_fields_bind(struct log_fields *fields, struct log_reader *reader,
                     const struct log_format *format, const char *const *choices,
                     struct error *complaint)
{
    *fields = (struct log_fields){.line = reader->line};
    if (format->by_headings)
        bind_by_headings(fields, reader, !format->native);
    if (!bind_format(fields, reader, format))
        return false;
    if (format->refusal)
        return true;
    const char *missing = bind_choices(fields, reader, choices);
    drop_spare_times(fields);
    if (format->stamped_at_stop && fields->of[ROLE_TIME].fit) {
        fields->of[ROLE_STOP] = fields->of[ROLE_TIME];
        fields->of[ROLE_TIME] = (struct log_field){0};
    }
    if (reader->layout.headerless && !holds_times(fields, reader))
        return false;
    fields->score = reader->layout.syntax != SYNTAX_TABLE || (missing && reader->names.count > 1);
    /* Between spaces, a word such as "took" is more likely prose than a heading. */
    for (int role = 0; role < ROLE_COUNT; role++)
        fields->score += fields->of[role].fit > (reader->delimiter == ' ' ? FIT_LOOSE : FIT_NONE);
    if (missing)
        return refuse_name(reader, missing, complaint);
    return count_times(fields, FIT_LOOSE) + (fields->of[ROLE_TIME].fit != FIT_NONE) >= 2 ||
           refuse_header(reader, fields, complaint);
}

bool log_fields_check(const struct log_fields *fields, struct error *error)
{
    for (enum field_role role = 0; role < USER_ROLES; role++)
        if (fields->of[role].rivalled)
            return error_set(error,
                             "line %zu: another column means the same as \"%s\"; rename one, or "
                             "choose with --field %s=NAME",
                             fields->line, fields->of[role].name, field_role_names[role]);
    return true;
}
