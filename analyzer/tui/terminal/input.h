/* Keys and mouse reports from the terminal, and waiting for them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CONTROL(letter) ((letter)&0x1f)

/* A key is a byte as typed, or one of these. */
enum input_key {
    INPUT_TAB = '\t',
    INPUT_ENTER = '\r',
    INPUT_ESCAPE = 0x1b,
    INPUT_BACKSPACE = 0x7f,
    INPUT_UP = 0x100,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_SHIFT_LEFT,
    INPUT_SHIFT_RIGHT,
    INPUT_WORD_LEFT,
    INPUT_WORD_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_DELETE,
    INPUT_BACK_TAB,
    INPUT_F1,
    INPUT_MOUSE,
    INPUT_IGNORED, /* a sequence that means nothing here */
};

enum mouse_gesture { MOUSE_PRESS, MOUSE_DRAG, MOUSE_RELEASE, MOUSE_WHEEL_UP, MOUSE_WHEEL_DOWN };

struct mouse {
    enum mouse_gesture gesture;
    int x, y;
};

struct input {
    int key;
    bool meta;          /* Esc came just before it, as Alt sends it */
    struct mouse mouse; /* for INPUT_MOUSE */
};

/* The next key, if one has been typed. Never waits for one. */
bool input_read(struct input *input);
/* Keeps a key that came at a bad time for input_read. Keys beyond a few hundred are dropped. */
void input_postpone(const struct input *input);
/* Like input_read, but passes over what was postponed. */
bool input_read_fresh(struct input *input);

enum input_wake { WAKE_TERMINAL = 1 << 0, WAKE_OTHER = 1 << 1, WAKE_HANGUP = 1 << 2 };

/* Sleeps until a key, a signal, something on `other_fd` (or -1), or the monotonic `deadline_ns`
 * (INT64_MAX for none). Returns the `enum input_wake`s. */
unsigned input_wait(int other_fd, int64_t deadline_ns);
