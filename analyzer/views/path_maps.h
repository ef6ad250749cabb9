/* Where to look for source that has moved since it was compiled. A zeroed list is empty. */
#pragma once

#include "base/array.h"

/* Source recorded under `from` is looked for under `to`. */
struct path_map {
    char *from, *to;
};

struct path_maps {
    ARRAY_OF(struct path_map);
};

/* Copies both. It replaces any earlier map of the same `from`. */
void path_maps_set(struct path_maps *maps, const char *from, const char *to);
void path_maps_free(struct path_maps *maps);
