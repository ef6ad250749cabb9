#include "er_label/import/log_columns.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/suggestion.h"
#include "er_label/import/log_time.h"

enum { MAX_TITLE_LINES = 100, MAX_HEADER_BYTES = 1 << 20 };

static const struct {
    const char *word;
    enum column_role role;
    enum column_fit fit;
} role_words[] = {
    {"start", COLUMN_START, FIT_EXACT},
    {"stop", COLUMN_STOP, FIT_EXACT},
    {"duration", COLUMN_DURATION, FIT_EXACT},
    {"label", COLUMN_LABEL, FIT_EXACT},
    {"comment", COLUMN_COMMENT, FIT_EXACT},
    {"pid", COLUMN_PID, FIT_EXACT},
    {"tid", COLUMN_TID, FIT_EXACT},
    {"begin", COLUMN_START, FIT_SYNONYM},
    {"started", COLUMN_START, FIT_SYNONYM},
    {"end", COLUMN_STOP, FIT_SYNONYM},
    {"ended", COLUMN_STOP, FIT_SYNONYM},
    {"stopped", COLUMN_STOP, FIT_SYNONYM},
    {"finish", COLUMN_STOP, FIT_SYNONYM},
    {"finished", COLUMN_STOP, FIT_SYNONYM},
    {"elapsed", COLUMN_DURATION, FIT_SYNONYM},
    {"latency", COLUMN_DURATION, FIT_SYNONYM},
    {"comments", COLUMN_COMMENT, FIT_SYNONYM},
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
static size_t take_role(const char *word, size_t length, struct log_column *column,
                        enum column_role *role)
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
        column->fit = role_words[i].fit;
    }
    return longest;
}

static bool take_qualifier(const char *word, size_t length, struct log_column *column)
{
    column->utc |= is_word(word, length, "utc");
    for (size_t i = 0; i < COUNT_OF(filler_words); i++)
        if (is_word(word, length, filler_words[i]))
            return true;
    if (column->unit_ns)
        return false;
    column->unit_ns = log_time_unit(word, length);
    return column->unit_ns != 0;
}

static struct log_column read_heading(const char *heading, bool by_case, enum column_role *role)
{
    struct log_column column = {0};
    bool qualified = false;
    for (const char *next = heading; *next;) {
        if (!is_letter(*next)) {
            next++;
            continue;
        }
        size_t length = word_length(next, by_case);
        size_t taken = column.fit ? 0 : take_role(next, length, &column, role);
        /* min_latency is another measure, not one in minutes. */
        if (!taken && (!take_qualifier(next, length, &column) || (column.unit_ns && !column.fit)))
            return (struct log_column){0};
        qualified |= !taken;
        next += taken ? taken : length;
    }
    if (qualified && column.fit)
        column.fit = *role > COLUMN_DURATION ? FIT_NONE : MIN(column.fit, FIT_QUALIFIED);
    return column;
}

static void offer_heading(struct log_columns *columns, const char *heading, size_t place)
{
    enum column_role role = COLUMN_START;
    if (strlen(heading) >= sizeof columns->of[0].heading)
        return;
    struct log_column column = read_heading(heading, false, &role);
    if (!column.fit)
        column = read_heading(heading, true, &role);
    struct log_column *holder = &columns->of[role];
    if (column.fit > holder->fit) {
        *holder = column;
        holder->place = place;
        snprintf(holder->heading, sizeof holder->heading, "%s", heading);
    } else if (column.fit && column.fit == holder->fit) {
        holder->rival_count++;
    }
}

static int count_times(const struct log_columns *columns, enum column_fit least)
{
    int count = 0;
    for (int role = COLUMN_START; role <= COLUMN_DURATION; role++)
        count += columns->of[role].fit >= least;
    return count;
}

/* A synonym counts only where it is needed: otherwise it is one more column to pass over. */
static void drop_spare_synonyms(struct log_columns *columns)
{
    for (int role = COLUMN_DURATION; role >= COLUMN_START; role--)
        if (columns->of[role].fit == FIT_SYNONYM && count_times(columns, FIT_SYNONYM) > 2)
            columns->of[role] = (struct log_column){0};
}

static struct log_columns read_header(const struct table_reader *reader)
{
    struct log_columns columns = {.count = reader->cells.count, .line = reader->line};
    for (size_t i = 0; i < reader->cells.count; i++)
        offer_heading(&columns, table_reader_cell(reader, i), i);
    drop_spare_synonyms(&columns);
    return columns;
}

bool log_columns_repeat(const struct log_columns *columns, const struct table_reader *reader)
{
    for (const struct log_column *column = columns->of; column < columns->of + COLUMN_ROLES;
         column++)
        if (column->fit &&
            strcasecmp(table_reader_cell(reader, column->place), column->heading) != 0)
            return false;
    return true;
}

static bool check_header(const struct log_columns *columns, struct error *error)
{
    for (const struct log_column *column = columns->of; column < columns->of + COLUMN_ROLES;
         column++)
        if (column->rival_count)
            return error_set(error, "line %zu: another column means the same as \"%s\"; rename one",
                             columns->line, column->heading);
    return true;
}

/* Keeps, for the error, the row that came closest to being a header. */
struct column_search {
    struct log_columns *columns;
    struct table_reader *reader;
    int best_score;
    struct error complaint;
};

static void suggest_heading(const struct table_reader *reader, const struct log_columns *columns,
                            struct error *complaint)
{
    for (size_t i = 0; i < reader->cells.count; i++) {
        struct suggestion suggestion = {.typed = table_reader_cell(reader, i)};
        for (int role = COLUMN_START; role <= COLUMN_DURATION; role++)
            if (!columns->of[role].fit)
                suggestion_offer(&suggestion, role_words[role].word);
        if (suggestion.best) {
            error_append(complaint, ", not \"%.80s\"", suggestion.typed);
            suggestion_append(&suggestion, complaint);
            return;
        }
    }
}

static bool try_row(struct column_search *search)
{
    struct error ignored;
    if (!table_reader_next(search->reader, &ignored))
        return false;
    *search->columns = read_header(search->reader);
    if (count_times(search->columns, FIT_SYNONYM) >= 2)
        return true;
    int score = 0;
    for (int role = 0; role < COLUMN_ROLES; role++)
        score += search->columns->of[role].fit != FIT_NONE;
    if (score > search->best_score) {
        search->best_score = score;
        error_set(&search->complaint,
                  "line %zu: the header must name two of start, stop and duration",
                  search->reader->line);
        suggest_heading(search->reader, search->columns, &search->complaint);
    }
    return false;
}

static bool search_lines(struct column_search *search, const char *text, const char *candidates)
{
    const char *next = text;
    size_t filled = 0;
    for (size_t line = 1; *next && filled <= MAX_TITLE_LINES && next - text < MAX_HEADER_BYTES;
         line++) {
        for (const char *delimiter = candidates; *next != '\n' && *delimiter; delimiter++) {
            search->reader->next = next;
            search->reader->next_line = line;
            search->reader->delimiter = *delimiter;
            if (try_row(search))
                return true;
        }
        filled += *next != '\n';
        next = strchrnul(next, '\n');
        next += *next != '\0';
    }
    return false;
}

bool log_columns_find(struct log_columns *columns, const char *text, struct table_reader *reader,
                      struct error *error)
{
    struct column_search search = {columns, reader};
    error_set(&search.complaint,
              text[strspn(text, " \t\n")]
                  ? "line 1: there is no header; add a line such as label,start,stop"
                  : "it is empty; it needs a header such as label,start,stop");
    /* Spaces come last, or a title such as "start and stop times" would pass for the header. */
    if (search_lines(&search, text, ",;\t|") || search_lines(&search, text, " "))
        return check_header(columns, error);
    *error = search.complaint;
    return false;
}
