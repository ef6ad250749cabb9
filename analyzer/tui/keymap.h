/* Every key of the screen, declared once: dispatch, the hint line and help all read this table. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"

/* What is true of the screen at a moment, and so decides what a key does. */
enum situation {
    /* The page */
    IN_TABLE = 1 << 0, /* one that can be sorted */
    IN_TREE = 1 << 1,
    IN_FLAME = 1 << 2,
    IN_CODE = 1 << 3,
    IN_ASM = 1 << 4,
    IN_TIMELINE = 1 << 5,
    IN_DIFF = 1 << 6,
    IN_TEXT = 1 << 7,
    IN_PICKER = 1 << 8,
    IN_MENU = 1 << 9,
    IN_WHY_MENU = 1 << 10,
    AT_TOP = 1 << 11,   /* there is no page to go back to */
    IS_CUT = 1 << 12,   /* some of its notes or tables did not fit */
    HAS_MORE = 1 << 13, /* text below what is in sight */
    /* What the cursor is on */
    ON_FUNCTION = 1 << 14,
    ON_LINE = 1 << 15,  /* of source */
    ON_CAUSE = 1 << 16, /* a function with a call path */
    ON_PART = 1 << 17,  /* a thread or a binary */
    ON_LABEL = 1 << 18,
    ON_TIMER = 1 << 19,
    ON_NAME = 1 << 20,     /* either of those two */
    ON_INSTANCE = 1 << 21, /* one interval of either */
    /* The session */
    WITH_RANGE = 1 << 22,
    WITH_FILTER = 1 << 23,
    WITH_OUTPUT = 1 << 24,
    WITH_SEARCH = 1 << 25,
    WHILE_LIVE = 1 << 26,
    WHILE_MARKING = 1 << 27,
    WHILE_FROZEN = 1 << 28,
    WHILE_RECENT = 1 << 29,
    WITH_SESSION = 1 << 30,
};

enum action {
    ACTION_COMMAND, /* runs the binding's text */
    ACTION_PROMPT,  /* opens the prompt with the binding's text */
    /* Moving */
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_HALF_UP,
    ACTION_HALF_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_SEARCH,
    ACTION_MATCH_NEXT,
    ACTION_MATCH_PREVIOUS,
    /* Within a page */
    ACTION_OPEN,
    ACTION_SORT,
    ACTION_SORT_REVERSE,
    ACTION_WHOLE_TEXT,
    ACTION_HOTTEST,
    ACTION_INVERT,
    ACTION_NEXT_ITEM,
    ACTION_PREVIOUS_ITEM,
    ACTION_ZOOM_IN,
    ACTION_ZOOM_OUT,
    ACTION_ZOOM_ALL,
    ACTION_SELECT,
    ACTION_STRIDE_LEFT,
    ACTION_STRIDE_RIGHT,
    ACTION_EXTEND_LEFT,
    ACTION_EXTEND_RIGHT,
    ACTION_MOVE_START,
    ACTION_MOVE_STOP,
    /* On what the cursor is on */
    ACTION_CALLERS,
    ACTION_SOURCE,
    ACTION_ASM,
    ACTION_PATH,
    ACTION_WHEN,
    ACTION_NARROW,
    ACTION_INCLUDE,
    ACTION_EXCLUDE,
    ACTION_INTERVALS,
    ACTION_SLOWEST,
    ACTION_WHY,
    ACTION_DIFF,
    ACTION_DIFF_FLAME,
    ACTION_RENAME,
    ACTION_COMMENT,
    ACTION_DELETE,
    /* On the screen as a whole */
    ACTION_LABEL_RANGE,
    ACTION_MARK,
    ACTION_FREEZE,
    ACTION_RECENT,
    ACTION_METRIC,
    ACTION_OUTPUT,
    ACTION_TAB,
    ACTION_NEXT_TAB,
    ACTION_PREVIOUS_TAB,
    ACTION_VIEWS,
    ACTION_HELP,
    ACTION_REPAINT,
    ACTION_CANCEL,
    ACTION_BACK,
    ACTION_QUIT,
};

struct binding {
    const char *section; /* of the help; set where a new one begins */
    int keys[9];         /* enum input_key or characters */
    enum action action;
    unsigned needs, unless; /* enum situation: all of those, and none of these */
    const char *help;       /* NULL if another binding's help covers it */
    const char *hint;       /* or NULL */
    int rank;               /* where room is short, the hints of the highest rank are left out */
    const char *text;
};

enum { KEYMAP_RANKS = 6 };

extern const struct binding keymap[];
extern const size_t keymap_count;

/* The first binding of that key that applies, or NULL. */
const struct binding *keymap_find(int key, unsigned situation);
/* Adds the binding's keys as people write them: `PgDn Ctrl-F`. */
void keymap_add_keys(struct buffer *out, const struct binding *binding);
/* Adds the one key that its hint shows. */
void keymap_add_hint_key(struct buffer *out, const struct binding *binding);
