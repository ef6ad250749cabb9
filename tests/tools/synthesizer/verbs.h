/* The verbs that act inside a stream; synthesizer.h describes them. */
#pragma once

#include "tools/synthesizer/line.h"
#include "tools/synthesizer/stream.h"

bool verbs_apply(struct synthetic_stream *stream, struct line *line, struct error *error);
