/* Taking the terminal over and giving it back, on every way out: a return, exit(), Ctrl-Z or a
 * fatal signal. There is one terminal, so its state is the module's own. */
#pragma once

#include "base/error.h"

/* Fails unless standard input and output are both a terminal. */
bool terminal_check(struct error *error);
bool terminal_open(struct error *error);
/* Does nothing if the terminal is not open. */
void terminal_close(void);

enum terminal_signal {
    TERMINAL_INTERRUPTED = 1 << 0, /* Ctrl-C */
    TERMINAL_RESIZED = 1 << 1,     /* or resumed: everything must be drawn again */
    TERMINAL_CHILD_ENDED = 1 << 2,
};

/* Readable when terminal_take_signals has something to do. */
int terminal_signal_fd(void);
/* Acts on a resize or Ctrl-Z, and returns the `enum terminal_signal`s since the last call. */
unsigned terminal_take_signals(void);

int terminal_width(void);
int terminal_height(void);
void terminal_begin_frame(void);
/* Sends what was drawn. The cursor is hidden if `cursor_x` is negative. */
void terminal_end_frame(int cursor_x, int cursor_y);
/* Makes the next frame repaint every cell. */
void terminal_forget_contents(void);
