/* The texts that text pages show. Each adds lines to `out`. */
#pragma once

#include "commands/session.h"

enum { TEXTS_KEY_COLUMNS = 22, TEXTS_OUTPUT_BYTES = 1 << 20 };

/* Returns the bytes that the keys take, before the commands. Among those, a line that is indented
 * has its keys within TEXTS_KEY_COLUMNS. */
size_t texts_add_help(struct buffer *out, int width);
/* At most the last TEXTS_OUTPUT_BYTES. */
void texts_add_output(struct buffer *out, const struct experiment *experiment);
void texts_add_report(struct buffer *out, struct session *session, const struct view *view,
                      const struct view_request *request, int width);
