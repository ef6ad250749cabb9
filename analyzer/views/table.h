/* What a view gives back: typed rows and columns that the screen and every printer can show.
 *
 *     enum { NAME, SELF_NS };
 *     static const struct column columns[] = {
 *         [NAME] = {"name", "function", COLUMN_FUNCTION},
 *         [SELF_NS] = {"self_ns", "self", COLUMN_DURATION},
 *     };
 *     table_set_columns(table, columns, COUNT_OF(columns));
 *     struct row *row = table_add_row(table, function);
 *     row->function = function;
 *     row->cells[NAME] = cell_text(name);
 *
 * A zeroed table is empty and ready. Cells borrow their text and lists: either from the profile's
 * strings, or from table_keep and its kin (as a label's name must, since labels change). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/hash_index.h"
#include "experiment/records.h"

/* How a cell reads as text. JSON and CSV always get the bare value. */
enum column_kind {
    COLUMN_TEXT,      /* cut at its end to fit */
    COLUMN_FUNCTION,  /* text, shortened as a function's name */
    COLUMN_FILE,      /* text, cut at its start */
    COLUMN_COMMAND,   /* text, shortened as a command line */
    COLUMN_CODE,      /* text, with tabs expanded */
    COLUMN_COUNT,     /* 26,380 */
    COLUMN_NUMBER,    /* 26380: a pid, a line */
    COLUMN_ADDRESS,   /* 0x4011d6 */
    COLUMN_DURATION,  /* nanoseconds, as 12.3 ms */
    COLUMN_CHANGE,    /* +12.3 ms */
    COLUMN_ERROR,     /* +-1.2 ms */
    COLUMN_TIME,      /* nanoseconds from time zero, as 02:30.250 */
    COLUMN_SHARE,     /* a real from 0 to 1, as 41.2% */
    COLUMN_BAR,       /* a real from 0 to 1, drawn; a negative one is drawn by its size */
    COLUMN_VALUE,     /* cell_in_units */
    COLUMN_FLAG,      /* cell_flag: the column's title, or nothing */
    COLUMN_HISTOGRAM, /* cell_counts, drawn */
    COLUMN_PATH,      /* cell_names: functions from the root */
    COLUMN_INTERVALS, /* cell_intervals */
};

enum column_flag {
    COLUMN_FOR_PEOPLE = 1 << 0,   /* only in text and on the screen */
    COLUMN_FOR_MACHINES = 1 << 1, /* only in JSON and CSV */
    COLUMN_ABSENT = 1 << 2,       /* in neither: for one that this table does not need */
    COLUMN_INDENTED = 1 << 3,     /* by the row's depth */
    COLUMN_OPTIONAL = 1 << 4,     /* left out where room is short, the last of them first */
    COLUMN_BLANK_ZERO = 1 << 5,   /* people see nothing for 0 */
    COLUMN_ASCENDING = 1 << 6,    /* a number that sorts lowest first */
    COLUMN_EXACT = 1 << 7,        /* not marked in a row that is an estimate */
    COLUMN_WIDE = 1 << 8,         /* text that keeps twice the room of the rest */
};

struct column {
    const char *key;   /* in JSON and CSV, and for --sort; may be NULL in a column for people */
    const char *title; /* for people; --sort takes it too */
    enum column_kind kind;
    unsigned flags;
    enum timer_units units; /* of a duration, change or error that is not in nanoseconds */
};

enum cell_type {
    CELL_NULL,
    CELL_INTEGER,
    CELL_REAL,
    CELL_FLAG,
    CELL_TEXT,
    CELL_COUNTS,
    CELL_NAMES,
    CELL_INTERVALS,
    CELL_RECORD, /* keys with cells of their own, for machines */
};

struct label_interval;
struct table_fact;

struct cell {
    uint8_t type;   /* enum cell_type */
    uint8_t units;  /* enum timer_units, in a COLUMN_VALUE */
    uint32_t count; /* of a list */
    union {
        int64_t integer; /* also a flag */
        double real;
        const char *text;
        const uint64_t *counts;
        const char *const *names;
        const struct label_interval *intervals;
        const struct table_fact *members;
    };
};

enum row_flag {
    ROW_INLINED = 1 << 0,
    ROW_FAINT = 1 << 1,         /* within the noise, or only there for context */
    ROW_FOCUS = 1 << 2,         /* where the eye should start: the hottest line */
    ROW_HAS_CHILDREN = 1 << 3,  /* in a tree, whether they are listed or not */
    ROW_FOR_PEOPLE = 1 << 4,    /* a heading or an interleaved line: not in JSON or CSV */
    ROW_ESTIMATED = 1 << 5,     /* its figures read ~12%, and JSON and CSV say `estimated` */
    ROW_WHOLE_PROCESS = 1 << 6, /* about the process of its thread */
};

struct row {
    uint64_t id; /* the same thing has the same id whenever its view is built */
    struct cell *cells;
    uint32_t depth;
    uint32_t flags;
    /* What the row is about, as ids in the profile: each is NO_ID unless it is set. */
    uint32_t function, file, thread, object, timer;
    uint32_t stack;    /* a call path that stands for it */
    uint32_t instance; /* of `label` or `timer`, from 0 */
    uint32_t line;     /* or 0 */
    const char *label; /* or NULL */
    const char *term;  /* a filter for what the row stands for, where the ids cannot say; or NULL */
    const char *remark; /* for people, after its function's name as far as there is room; or NULL */
    /* The thread that this row's waits were behind, in the longest of them; or an empty stretch. */
    struct row_holder {
        uint32_t thread;
        int64_t start_ns, stop_ns;
    } holder;
};

static inline struct row row_about_nothing(void)
{
    return (struct row){.function = NO_ID,
                        .file = NO_ID,
                        .thread = NO_ID,
                        .object = NO_ID,
                        .timer = NO_ID,
                        .stack = NO_ID,
                        .instance = NO_ID};
}

/* A key beside `rows` in JSON; with a title, people see it too, as a line above the rows. */
struct table_fact {
    struct column column;
    struct cell cell;
};

struct table {
    const char *key;      /* of a part: its JSON key, or NULL if it is only for people */
    const char *title;    /* of a part, or NULL if it is only for machines */
    const char *headline; /* a sentence that leads the table, or NULL */
    const char *if_empty; /* why there are no rows, if the view knows better than "filtered out" */
    ARRAY(const char *) notes; /* warnings and limits of this view */
    ARRAY(struct table_fact) facts;
    ARRAY(struct column) columns; /* a copy, whose flags and titles the view may change */
    ARRAY(struct row) rows;
    ARRAY(struct table *) parts; /* secondary tables */
    bool leads;                  /* a part that is shown before the main rows, not after */
    bool outranks;      /* a leading part that gets room on the screen before the main rows do */
    bool fixed_order;   /* a listing, such as source, which is best shown whole */
    bool narrow_indent; /* for a deep tree: one column for each level */
    /* Unless a limit is asked for, text leaves out this many last rows and says this instead. */
    size_t lesser_row_count;
    const char *lesser_rows_summary;
    size_t rows_left_out; /* by table_limit */
    struct table_memory *memory;
};

/* Leaves the table empty and ready. */
void table_free(struct table *table);

void table_set_columns(struct table *table, const struct column *columns, size_t count);
/* Its cells are null. The pointer lasts until the next row is added. */
struct row *table_add_row(struct table *table, uint64_t id);
/* An empty secondary table, owned by `table`. */
struct table *table_add_part(struct table *table, const char *key, const char *title);
void table_add_note(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
void table_add_fact(struct table *table, struct column column, struct cell cell);
void table_add_facts(struct table *table, const struct table_fact *facts, size_t count);

/* Copies that last as long as the table. */
const void *table_keep(struct table *table, const void *bytes, size_t length);
const char *table_keep_text(struct table *table, const char *text);
const char *table_format(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Of a table without rows that view_build has made. An `if_empty` of "" defers to the headline. */
static inline const char *table_why_empty(const struct table *table)
{
    return *table->if_empty ? table->if_empty : table->headline;
}

static inline bool column_is_for_people(const struct column *column)
{
    return !(column->flags & (COLUMN_FOR_MACHINES | COLUMN_ABSENT));
}

static inline bool column_is_for_machines(const struct column *column)
{
    return column->key && !(column->flags & (COLUMN_FOR_PEOPLE | COLUMN_ABSENT));
}

/* By key or title; fails as ERROR_MALFORMED, with a suggestion. */
bool table_find_column(const struct table *table, const char *name, size_t *column,
                       struct error *error);
/* Numbers from the highest and text from A, or the other way round; nulls last. Equal rows keep
 * their order, and rows of greater depth stay under their parent. */
void table_sort(struct table *table, size_t column, bool reversed);
bool table_has_estimates(const struct table *table);
void table_limit(struct table *table, size_t row_count);

/* NULL is a null cell. */
static inline struct cell cell_text(const char *text)
{
    return (struct cell){.type = text ? CELL_TEXT : CELL_NULL, .text = text};
}

static inline struct cell cell_integer(int64_t integer)
{
    return (struct cell){.type = CELL_INTEGER, .integer = integer};
}

static inline struct cell cell_count(uint64_t count)
{
    return cell_integer((int64_t)MIN(count, (uint64_t)INT64_MAX));
}

static inline struct cell cell_real(double real)
{
    return (struct cell){.type = CELL_REAL, .real = real};
}

/* Of an integer or a real cell. */
static inline double cell_as_real(const struct cell *cell)
{
    return cell->type == CELL_REAL ? cell->real : (double)cell->integer;
}

/* 0 if the whole is. */
static inline struct cell cell_share(int64_t part, int64_t whole)
{
    return cell_real(whole ? (double)part / (double)whole : 0);
}

static inline struct cell cell_flag(bool set)
{
    return (struct cell){.type = CELL_FLAG, .integer = set};
}

/* `number` is an integer or a real cell. */
static inline struct cell cell_in_units(struct cell number, enum timer_units units)
{
    number.units = (uint8_t)units;
    return number;
}

static inline struct cell cell_counts(const uint64_t *counts, size_t count)
{
    return (struct cell){.type = CELL_COUNTS, .count = (uint32_t)count, .counts = counts};
}

static inline struct cell cell_names(const char *const *names, size_t count)
{
    return (struct cell){.type = CELL_NAMES, .count = (uint32_t)count, .names = names};
}

static inline struct cell cell_intervals(const struct label_interval *intervals, size_t count)
{
    return (struct cell){.type = CELL_INTERVALS, .count = (uint32_t)count, .intervals = intervals};
}
