/* The text of /proc/PID/task/TID/syscall, which gives a few of a blocked thread's registers. */
#pragma once

#include "unwind/registers.h"

enum { SYSCALL_ARGUMENT_COUNT = 6 };
extern const uint8_t syscall_argument_registers[SYSCALL_ARGUMENT_COUNT];

/* False if the thread is running or has ended. Arguments are placed as for 64-bit code. */
bool syscall_text_parse(const char *text, struct registers *registers);
