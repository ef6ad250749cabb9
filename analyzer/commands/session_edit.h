/* Label edits within a session: stored at once, seen at once, and undoable. */
#pragma once

#include "commands/session.h"
#include "experiment/labels/label_editor.h"

/* NULL, with the reason, for a profile that cannot be labelled. */
struct label_editor *session_editor(struct session *session, struct error *error);

/* Follows each edit that succeeded: passes on its warnings and makes it a step to undo.
 * `filter`, unless NULL, becomes the session's in the same step. */
bool session_finish_edit(struct session *session, const struct filter_state *filter,
                         struct error *error);
