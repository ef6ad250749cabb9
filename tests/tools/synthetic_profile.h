/* For unit tests: a loaded profile, straight from a description in the language of synthesizer.h.
 * Anything that goes wrong here ends the test program with a message. */
#pragma once

#include "profile/profile.h"

struct profile *synthetic_profile_open(const char *description);
/* Also removes the experiment behind it. */
void synthetic_profile_close(struct profile *profile);
