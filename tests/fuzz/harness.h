/* What every libFuzzer target needs. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A broken promise is a finding, like a crash. */
#define REQUIRE(condition) ((condition) ? (void)0 : harness_fail(#condition, __FILE__, __LINE__))
_Noreturn void harness_fail(const char *condition, const char *file, int line);

/* A file in memory that holds the bytes, positioned at its start. */
int harness_file(const void *bytes, size_t length);
/* The bytes up to the next `mark`, or else to the end. The mark is stepped over. */
struct cursor harness_take_until(struct cursor *input, const char *mark);
/* Reads all of a string, which may be NULL, so that the sanitizer sees where it ends. */
void harness_touch(const char *text);
