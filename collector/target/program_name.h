/* The name under which a program was run, which differs from its file's if that was a link. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For the caller to free. NULL unless the process is alive, runs the file at `path`, and shows
 * what it was run as. A script's name does not count, since it leads to another file. */
char *program_name_find(int32_t pid, const char *path, size_t word_bytes);
