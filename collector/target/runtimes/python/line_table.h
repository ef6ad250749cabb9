/* Decodes the table by which a Python code object maps its instructions to lines. */
#pragma once

#include "base/cursor.h"

/* The line of the instruction `offset` bytes in, or 0 if it has none. */
uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, int64_t offset);
