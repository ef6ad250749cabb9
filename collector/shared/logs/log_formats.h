/* The formats of logs that are recognised. A new one is a row in log_formats.c. */
#pragma once

#include "logs/log_reader.h"

enum field_role {
    ROLE_START,
    ROLE_STOP,
    ROLE_DURATION,
    ROLE_LABEL,
    ROLE_COMMENT,
    ROLE_PID,
    ROLE_TID,
    ROLE_TEXT,
    USER_ROLES,               /* --field can give those above */
    ROLE_METHOD = USER_ROLES, /* goes before the text */
    ROLE_TIME,                /* the start or the stop, whichever the rows show it to be */
    ROLE_MICROSECONDS,        /* are added to the stop */
    ROLE_DATE,                /* see enum log_zero */
    ROLE_KIND,                /* must exist, and hold the format's `kind` if it has one */
    ROLE_COUNT,
};

/* How to find out when a tool began whose times count from that moment. */
enum log_zero {
    ZERO_OURS,          /* times are dates, or count from the experiment's start */
    ZERO_BY_FILE,       /* the file was written when the last interval had stopped */
    ZERO_BY_START_DATE, /* ROLE_DATE is usually close to the row's start */
    ZERO_BY_STOP_DATE,  /* ... or to its stop */
};

struct log_format {
    const char *name; /* completes "read as" */
    struct log_layout layout;
    /* NAME[:UNIT] for each role, or several as `a|b`, of which the first that exists is taken. */
    const char *fields[ROLE_COUNT];
    const char *signature; /* a pattern that the file must begin with, or NULL */
    const char *mark;      /* a further field that must exist, or NULL */
    const char *kind;
    enum log_zero zero;
    bool by_headings;     /* the roles are in the fields' names */
    bool native;          /* our own table, which may have been written by hand */
    bool stamped_at_stop; /* ROLE_TIME is the stop */
    bool whole_numbers;   /* so 1.250 is a thousand and more */
    bool sql;             /* every text is a statement */
    bool access_log;      /* lines are in order of stop, and a bare duration may be microseconds */
    const char *text_prefix; /* a word to put before each text, or NULL */
    const char *finer;       /* how to log times finer than a second, or NULL */
    const char *refusal;     /* the format is known only in order to say this */
};

/* In the order in which to try them; the last row is zeroed. */
extern const struct log_format log_formats[];
/* For --pattern, which supplies the layout's. */
extern const struct log_format log_format_of_pattern;
