/* What keys do to the thing under the cursor, whichever page it is on. */
#pragma once

#include "tui/screen.h"

/* False if the action is not one on the subject. */
bool subject_act(struct screen *screen, enum action action);
