/* Inside this folder: what the streams add up to, and the notes on what is missing from them. */
#pragma once

#include "profile/loader.h"

void summary_update(struct profile *profile);
