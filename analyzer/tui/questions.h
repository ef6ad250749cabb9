/* The bottom row's dialogues: a command, a search, a label's name, and whether to end a command. */
#pragma once

#include "tui/screen.h"

void questions_ask_command(struct screen *screen, const char *text);
void questions_ask_search(struct screen *screen);
void questions_ask_label_name(struct screen *screen);
/* Quits, unless a launched command still runs: then it asks. */
void questions_ask_quit(struct screen *screen);
/* Takes a key while `screen->question` is set. */
void questions_answer(struct screen *screen, const struct input *input);

/* Runs a line as if it had been typed, and shows its failure. */
void questions_run_line(struct screen *screen, const char *line);
/* See scroll_search_row for `direction`. */
void questions_search(struct screen *screen, int direction);
/* The first of PREFIX1, PREFIX2... that no label has, for the caller to free. */
char *questions_fresh_name(const struct screen *screen, const char *prefix);
