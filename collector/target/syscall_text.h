/* The text of /proc/PID/task/TID/syscall, which gives a few of a blocked thread's registers. */
#pragma once

#include "unwind/architecture.h"

/* False if the thread is running or has ended. Arguments are placed as for 64-bit code. */
bool syscall_text_parse(const char *text, struct registers *registers);
