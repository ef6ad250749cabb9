#include "views/path_maps.h"

#include <string.h>

void path_maps_set(struct path_maps *maps, const char *from, const char *to)
{
    array_each (map, maps) {
        if (strcmp(map->from, from) == 0) {
            free(map->to);
            map->to = memory_string(to);
            return;
        }
    }
    array_push(maps, (struct path_map){memory_string(from), memory_string(to)});
}

void path_maps_free(struct path_maps *maps)
{
    array_each (map, maps) {
        free(map->from);
        free(map->to);
    }
    array_free(maps);
}
