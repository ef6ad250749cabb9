/* Sends a key or a click to whatever it is meant for. */
#pragma once

#include "tui/screen.h"

void dispatch_input(struct screen *screen, const struct input *input);
