/* What `doctor` has found. hotspan-collect makes the checks; `hotspan doctor` gets its findings in
 * encoded form and adds those about symbols. Either can print them. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "experiment/records.h"

enum finding_level { VERDICT_FINE, VERDICT_LIMITED, VERDICT_DENIED };

struct finding {
    char *topic;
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

/* `pid` is the process that was checked, or 0. */
void diagnosis_print(const struct diagnosis *diagnosis, pid_t pid);

/* The encoding is a list of strings, private to the two programs of one version. */
void diagnosis_encode(const struct diagnosis *diagnosis, struct buffer *out);
bool diagnosis_decode(struct diagnosis *diagnosis, struct buffer *encoded);
