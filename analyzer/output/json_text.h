/* Outside text on its way into JSON. */
#pragma once

#include <jansson.h>

/* Escapes all but ASCII, so that JSON is safe on a terminal too. */
#define JSON_TEXT_FLAGS (JSON_ENSURE_ASCII | JSON_ENCODE_ANY)

/* A new string, with U+FFFD for each byte that is not valid UTF-8; null for NULL. */
json_t *json_text(const char *text);
/* For output too large to build first: writes `before` as it is, then the text as a string. */
void json_text_write(FILE *out, const char *before, const char *text);
