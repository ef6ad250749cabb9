/* `hotspan locate NAME PATH BUILD-ID...`, which the collector runs to find a function that it is
 * to time. For the Nth binary it prints "N START SIZE" for each copy of the function. If no binary
 * has one, it prints "N inlined HOLDERS" for a binary that has it inlined. */
#pragma once

#include <stdio.h>

void locate_print(char **words, FILE *out);
