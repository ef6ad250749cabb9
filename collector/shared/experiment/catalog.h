/* Gives equal objects, and equal timers, one id each, counting from 0, and keeps their strings.
 * A zeroed catalog is empty and ready. */
#pragma once

#include "base/id_map.h"
#include "base/string_pool.h"
#include "experiment/records.h"

struct catalog {
    ARRAY(struct object_record) objects;
    ARRAY(struct timer_record) timers;
    struct hash_index object_index;
    struct id_map timer_ids;
    struct string_pool strings;
};

uint32_t catalog_object(struct catalog *catalog, const struct object_record *object);
uint32_t catalog_timer(struct catalog *catalog, const struct timer_record *timer);
/* A copy that lasts as long as the catalog; NULL becomes "". */
const char *catalog_text(struct catalog *catalog, const char *text);
struct stream_header catalog_stream_header(struct catalog *catalog,
                                           const struct stream_header *header);
void catalog_free(struct catalog *catalog);
