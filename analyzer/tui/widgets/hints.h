/* The keys that apply just now: the most useful on row 0, and as many more as fit on row 1. */
#pragma once

#include "tui/terminal/pen.h"

void hints_draw(struct pen pen, uint64_t situation, int row);
/* The key whose hint stands at column `x` of rows of that width, or 0. */
int hints_key_at(int width, uint64_t situation, int row, int x);
