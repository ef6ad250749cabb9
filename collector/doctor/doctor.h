/* What this machine lets the calling user record, what each limit costs, and how to lift it.
 * The checks try things out where they can, and disturb no process. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "experiment/records.h"

enum finding_level { VERDICT_FINE, VERDICT_LIMITED, VERDICT_DENIED };

struct finding {
    const char *topic;
    enum finding_level verdict;
    char *text;
    char *remedy; /* a command, or NULL */
};

/* A zeroed diagnosis is empty and ready. It owns all its strings. */
struct diagnosis {
    ARRAY(struct finding) findings;
    bool perf_event; /* whether each sampler can be used */
    bool ptrace;
    ARRAY(struct object_record) binaries; /* that the process has mapped */
};

void diagnosis_free(struct diagnosis *diagnosis);
/* `remedy` may be NULL. */
void diagnosis_add(struct diagnosis *diagnosis, const char *topic, enum finding_level verdict,
                   const char *remedy, const char *format, ...) PRINTF_LIKE(5, 6);

void doctor_check_machine(struct diagnosis *diagnosis);
/* Narrows the machine's diagnosis to one process. Fails only if there is no such process. */
bool doctor_check_process(struct diagnosis *diagnosis, pid_t pid, struct error *error);

/* How many threads the limit on descriptors lets perf_event attach to, and how to raise it. */
long doctor_attachable_threads(void);
#define DOCTOR_MORE_DESCRIPTORS "sudo prlimit --nofile=1048576 --pid $$"
