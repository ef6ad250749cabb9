/* GNU readline on the screen's last row. Curses keeps the terminal: readline is fed keys, and what
 * it holds is drawn here. Readline's state is global, so there is one editor. */
#pragma once

#include "tui/terminal/input.h"
#include "tui/terminal/pen.h"

enum editor_outcome { EDITOR_EDITING, EDITOR_ACCEPTED, EDITOR_CANCELLED };

/* Only with `completing` does Tab do anything. */
void line_editor_begin(const char *prompt, const char *text, bool completing);
bool line_editor_is_open(void);
/* Any outcome but EDITOR_EDITING closes the editor. */
enum editor_outcome line_editor_feed(const struct input *input);
/* The line so far, or as it was accepted. It lasts until the next key. */
const char *line_editor_text(void);
/* Draws on the last row of `area`, and completions on those above. Returns the cursor's column. */
int line_editor_draw(struct rect area);
void line_editor_free(void);
