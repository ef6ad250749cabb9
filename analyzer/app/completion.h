/* `hotspan complete WORD...`, which the completion scripts of bash and zsh call. */
#pragma once

#include <stdio.h>

/* `words` are a command line of hotspan or er_label, up to the word being typed; they end with
 * NULL. Prints `files`, `commands`, or `words` and then one candidate on each line. */
void completion_print(char **words, FILE *out);
