/* The text of the label journal, which hotspan-experiment(5) specifies. A record is one
 * line: steps separated by tabs, then a checksum. */
#pragma once

#include "base/buffer.h"

#define JOURNAL_MAX_BYTES (INT64_C(1) << 30)
/* Ends a line that its writer left unfinished, so that it is neither a record nor damage. */
#define JOURNAL_SEAL "\t!\n"

enum journal_step_kind {
    STEP_LABEL,    /* text: the label that the following steps concern, made if need be */
    STEP_START,    /* start_ns, text: the key */
    STEP_STOP,     /* stop_ns, text: the key */
    STEP_INTERVAL, /* start_ns, stop_ns, pid, tid, text_number */
    STEP_COMMENT,  /* text */
    STEP_RENAME,   /* text */
    STEP_DELETE,
    STEP_REMOVE,     /* id */
    STEP_RESTORE,    /* id */
    STEP_ADJUST,     /* id, start_ns, stop_ns */
    STEP_TEXT,       /* text: takes the record's next number, from 1 */
    STEP_RESOLUTION, /* resolution_ns: of the record's intervals that follow */
};

struct journal_step {
    enum journal_step_kind kind;
    int64_t id; /* of an interval or comment: the offset in the journal of the step that made it */
    int64_t start_ns;
    int64_t stop_ns;
    int64_t pid;
    int64_t tid;
    int64_t text_number; /* or 0 */
    int64_t resolution_ns;
    const char *text; /* NULL is written as "" */
};

void journal_record_add(struct buffer *record, struct journal_step step);
/* Adds the checksum and the newline. */
void journal_record_finish(struct buffer *record);

enum record_state { RECORD_WHOLE, RECORD_SEALED, RECORD_DAMAGED };

struct record_parser {
    char *next;
    char *end;
    char *step; /* where the step last returned began */
};

/* Checks a line, given without its newline. Parsing it overwrites it. */
enum record_state journal_record_open(struct record_parser *parser, char *line, size_t length);
/* Passes over steps that are unknown or ill-formed. The step's text lies in the line. */
bool journal_record_next(struct record_parser *parser, struct journal_step *step);
