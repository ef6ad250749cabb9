/* Turns a text file, however it was saved, into UTF-8 with plain newlines. */
#pragma once

#include "base/buffer.h"

/* Reads UTF-8, UTF-16, UTF-32 and Windows-1252. `text` ends up without zero bytes. */
bool log_encoding_decode(const char *bytes, size_t length, struct buffer *text,
                         struct error *error);
