/* Command lines as text that a shell reads back as the same words. */
#pragma once

#include "base/buffer.h"
#include "cli/record_options.h"

void command_text_add_word(struct buffer *out, const char *word);
/* The launched command, or that of the first process attached to. The caller frees it. */
char *command_text_of(const struct record_request *request);
