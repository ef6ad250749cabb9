/* Inside this folder: the reader of each format. */
#pragma once

#include "base/clock.h"
#include "base/string_pool.h"
#include "profile/import/input.h"

/* For samples whose source does not say how much time they stand for. */
#define ASSUMED_PERIOD_NS NS_PER_MS
/* What all the values of a file may add up to, and its counts of samples: the loader takes these.
 */
#define IMPORT_MAX_SUM 1e18
#define IMPORT_MAX_SAMPLES 1e12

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

/* By running `perf script` on it. */
bool perf_data_import(struct import_input *input, const struct import_target *target,
                      struct error *error);

bool pprof_recognises(struct cursor start);
bool pprof_import(struct import_input *input, const struct import_target *target,
                  struct error *error);

bool folded_import(struct import_input *input, const struct import_target *target,
                   struct error *error);

/* Ends the stream that a reader has written, if `sound`, and destroys the writer. */
bool import_conclude(struct stream_writer *writer, bool sound, int64_t end_ns,
                     const struct import_target *target, struct error *error);

/* The names of an import's frames. A zeroed one is ready. */
struct import_names {
    struct string_pool symbols, kept;
    ARRAY(const char *) of_symbols;
};

/* The symbol, demangled if it is mangled. It lasts as long as `names`. */
const char *import_name(struct import_names *names, const char *symbol);
void import_names_free(struct import_names *names);
