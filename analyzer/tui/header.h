/* The top row: which experiment this is, how it stands, and what the filter keeps of it. */
#pragma once

#include "tui/screen.h"

void header_draw(const struct screen *screen, struct pen pen);
