/* Between session.c and session_history.c, which keeps the steps that can be undone. */
#pragma once

#include "commands/session.h"

struct session_history *session_history_create(void);
void session_history_destroy(struct session_history *history);

/* Makes a copy of `state` the session's filter, as no step. On failure nothing changes. */
bool session_apply_filter(struct session *session, const struct filter_state *state,
                          struct error *error);
/* Likewise, without any parts whose names have gone. */
bool session_apply_what_remains(struct session *session, const struct filter_state *state,
                                struct error *error);
