/* What keys do to the thing under the cursor, whichever page it is on. */
#pragma once

#include "query/instances.h"
#include "tui/page.h"

/* The row's label or timer as filters name it, for the caller to free; NULL if it has neither. */
char *subject_name(const struct profile *profile, const struct row *subject);
/* False if the row has no label or timer, or its label has gone. */
bool subject_instances(const struct profile *profile, const struct row *subject,
                       struct instances *instances);
/* A filter term for the row's interval or timer instance, for the caller to free. */
char *subject_instance_term(const struct profile *profile, const struct row *subject);

/* The page of that view (`callers`, `source` or `asm`) for the row's function. Where no source
 * lines are known, it has the instructions instead. */
struct page *subject_function_page(struct screen *screen, const struct row *subject,
                                   const char *name);
/* False if the action is not one on the subject. */
bool subject_act(struct screen *screen, enum action action);
