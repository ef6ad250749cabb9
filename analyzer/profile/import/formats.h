/* Inside this folder: the reader of each format. */
#pragma once

#include "base/clock.h"
#include "profile/import/input.h"

/* For samples whose source does not say how much time they stand for. */
#define ASSUMED_PERIOD_NS NS_PER_MS

/* Each `recognises` takes nothing from the input, and each `import` reads it all. */
bool stream_copy_recognises(struct cursor start);
bool stream_copy_import(struct import_input *input, const struct import_target *target,
                        struct error *error);

bool gmon_recognises(struct cursor start);
bool gmon_import(struct import_input *input, const struct import_target *target,
                 struct error *error);

bool perf_script_recognises(struct cursor start);
bool perf_script_import(struct import_input *input, const struct import_target *target,
                        struct error *error);

bool folded_import(struct import_input *input, const struct import_target *target,
                   struct error *error);

/* Ends the stream that a reader has written, if `sound`, and destroys the writer. */
bool import_conclude(struct stream_writer *writer, bool sound, int64_t end_ns,
                     const struct import_target *target, struct error *error);
