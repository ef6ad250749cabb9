/* Command lines as text that a shell reads back as the same words. */
#pragma once

#include "base/buffer.h"
#include "experiment/records.h"

void command_line_add_word(struct buffer *out, const char *word);
/* Fills an empty buffer with a process's command line, or the title that it gave itself, from at
 * most `most_bytes` of it. False if it has none, as when it has ended. */
bool command_line_read(int32_t id, size_t most_bytes, struct buffer *out);
