/* The line of keys that apply just now. */
#pragma once

#include "tui/terminal/pen.h"

void hints_draw(struct pen pen, unsigned situation);
/* The key whose hint stands at column `x` of a line of that width, or 0. */
int hints_key_at(int width, unsigned situation, int x);
