/* The subject is the row that describes what the cursor is on, whichever page is in front. */
#pragma once

#include "commands/session.h"
#include "query/instances.h"

/* The row's label or timer as filters name it, for the caller to free; NULL if it has neither. */
char *subject_name(const struct profile *profile, const struct row *subject);
/* False if the row has no label or timer, or its label has gone. */
bool subject_instances(const struct profile *profile, const struct row *subject,
                       struct instances *instances);
/* A filter term for the row's interval or timer instance, for the caller to free. */
char *subject_instance_term(const struct profile *profile, const struct row *subject);
/* A filter term for the timeline's selection, on the row's thread or instance if it has one.
 * For the caller to free. */
char *subject_range_term(const struct session *session, const struct row *subject);
