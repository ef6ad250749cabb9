/* Other programs: finding and running those that are installed with this one, and the exit
 * statuses that a shell gives to any. */
#pragma once

#include <sys/wait.h>

#include "base/buffer.h"
#include "base/error.h"

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

/* For what waitpid gave. */
static inline int program_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNALLED + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

/* The path of one of hotspan's programs: beside this one, or else on PATH. The caller frees it. */
char *program_find(const char *name, struct error *error);

/* Finds it as above, runs it with `words` as its argv, and adds up to `limit_bytes` of its standard
 * output to `out`. Returns its exit status, or -1 with an error if it did not run or was killed. */
int program_read_output(const char *name, char **words, size_t limit_bytes, struct buffer *out,
                        struct error *error);

/* The `share` beside the folder that this program is in. The caller frees it. */
char *program_share_folder(void);
