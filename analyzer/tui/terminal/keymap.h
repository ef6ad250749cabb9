/* Every key of the screen, declared once: dispatch, the hint line and help all read this table. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"

/* A situation is what is true of the screen at a moment, and so decides what a key does. */
#define SITUATION(bit) (UINT64_C(1) << (bit))
/* The page */
#define IN_TABLE SITUATION(0) /* one that can be sorted */
#define IN_TREE SITUATION(1)
#define IN_FLAME SITUATION(2)
#define IN_CODE SITUATION(3)
#define IN_ASM SITUATION(4)
#define IN_TIMELINE SITUATION(5)
#define IN_DIFF SITUATION(6)
#define IN_TEXT SITUATION(7)
#define IN_PICKER SITUATION(8)
#define IN_MENU SITUATION(9)
#define IN_WHY_MENU SITUATION(10)
#define IN_WHY SITUATION(11)
#define AT_TOP SITUATION(12)    /* there is no page to go back to */
#define IS_CUT SITUATION(13)    /* some of its notes did not fit */
#define HAS_MORE SITUATION(14)  /* text below what is in sight */
#define HAS_PARTS SITUATION(15) /* secondary tables */
/* What the cursor is on */
#define ON_FUNCTION SITUATION(16)
#define ON_LINE SITUATION(17)  /* of source */
#define ON_CAUSE SITUATION(18) /* a function with a call path */
#define ON_CALL SITUATION(19)  /* a line of code that calls another function */
#define ON_PART SITUATION(20)  /* a thread or a binary */
#define ON_LABEL SITUATION(21)
#define ON_TEXTS SITUATION(43) /* a label whose intervals have texts */
#define ON_TIMER SITUATION(22)
#define ON_NAME SITUATION(23)     /* either of those two */
#define ON_INSTANCE SITUATION(24) /* one interval of either */
#define ON_HOLDER SITUATION(44)   /* waiting that was behind a known thread */
/* The session */
#define WITH_WALL_TIME SITUATION(45)
#define WITH_RANGE SITUATION(25)
#define WITH_FILTER SITUATION(26)
#define WITH_OUTPUT SITUATION(27)
#define WITH_SEARCH SITUATION(28)
#define WHILE_LIVE SITUATION(29)
#define WHILE_MARKING SITUATION(30)
#define WHILE_FROZEN SITUATION(31)
#define WHILE_RECENT SITUATION(32)
#define WITH_SESSION SITUATION(33)
#define IN_PART SITUATION(34)     /* a secondary table, on a page of its own */
#define ON_IDLE SITUATION(35)     /* the track that idle threads share */
#define WITH_PLACES SITUATION(36) /* the summary names some */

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
    ACTION_NEXT_PART,
    ACTION_HOTTEST,
    ACTION_INVERT,
    ACTION_FOLD_RECURSION,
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
    ACTION_HOLDER,
    ACTION_NARROW,
    ACTION_INCLUDE,
    ACTION_EXCLUDE,
    ACTION_INTERVALS,
    ACTION_BY_TEXT,
    ACTION_SLOWEST,
    ACTION_WORST,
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
    ACTION_TIME,
    ACTION_RECENT,
    ACTION_METRIC,
    ACTION_SKIP_SHARED,
    ACTION_PLACE,
    ACTION_IDLE,
    ACTION_OUTPUT,
    ACTION_TAB,
    ACTION_NEXT_TAB,
    ACTION_PREVIOUS_TAB,
    ACTION_VIEWS,
    ACTION_CHOOSE_VIEW,
    ACTION_HELP,
    ACTION_REPAINT,
    ACTION_CANCEL,
    ACTION_BACK,
    ACTION_QUIT,
};

struct key_binding {
    const char *section; /* of the help; set where a new one begins */
    int keys[9];         /* enum input_key or characters */
    enum action action;
    uint64_t needs, unless; /* situations: all of those, and none of these */
    const char *help;       /* NULL if another binding's help covers it */
    const char *hint;       /* or NULL */
    int rank;               /* where room is short, the hints of the highest rank are left out */
    const char *text;
};

enum { KEYMAP_RANKS = 6 };

extern const struct key_binding keymap[];
extern const size_t keymap_count;

/* The first binding of that key that applies, or NULL. */
const struct key_binding *keymap_find(int key, uint64_t situation);
/* Adds the binding's keys as people write them: `PgDn Ctrl-F`. */
void keymap_add_keys(struct buffer *out, const struct key_binding *binding);
/* Adds the one key that its hint shows. */
void keymap_add_hint_key(struct buffer *out, const struct key_binding *binding);
