/* The answer of `why`, in words that can be pasted into a bug report. */
#pragma once

#include "analysis/why/why.h"

/* For the caller to free. */
char *why_sentence_write(const struct why *why, bool slow_are_slowest);
