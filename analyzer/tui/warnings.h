/* The warnings at the right of the title row. One that has been seen and never changes gives way to
 * a count; those with a figure, such as lost samples, stay. A zeroed set is empty and ready. */
#pragma once

#include "base/string_pool.h"
#include "views/caveats.h"

struct warnings {
    struct caveats caveats;
    struct string_pool briefs;     /* of all that there have been */
    ARRAY(int64_t) shown_until_ns; /* by brief; monotonic */
};

/* As caveats_collect. */
void warnings_collect(struct warnings *warnings, const struct selection *selection,
                      const struct view *view);
void warnings_free(struct warnings *warnings);
/* At a key press: those in sight have been seen. While recording, a few seconds do as well. */
void warnings_acknowledge(struct warnings *warnings);
/* The gravest, and as many more as fit in `room` columns, after the key that shows them all. */
void warnings_add_text(const struct warnings *warnings, struct buffer *out, int room);
