/* One run of the collector, from the request to the exit status. It is the top of the program, and
 * the only part that speaks to the user. */
#pragma once

#include "hotspan-collect/destination.h"
#include "hotspan-collect/launch.h"
#include "hotspan-collect/timing_requests.h"
#include "recorder/recorder.h"

struct recording_session {
    const char *program;
    struct record_request *request;
    struct surroundings surroundings;
    struct mpi_job job;
    struct destination destination;
    struct launch launch;
    struct recorder *recorder; /* NULL once the recording is over */
    struct timing_requests timing;
    bool sampler_reaps;
    int64_t period_ns;
    int64_t zero_ns;

    struct pid_list living; /* of the processes attached to */
    int64_t runs;           /* begun so far */
    int64_t run_start_ns;
    int64_t run_period_ns;
    uint64_t run_start_samples;
    bool start_failed;
    bool run_ended;
    bool no_more_runs;
    bool stopping;
    bool interrupted;
    bool timing_checked;
    bool labels_failed;
    bool retention_failed;

    int command_status;
    bool failed;
};

int session_run(const char *program, struct record_request *request);

/* What the files of the session share. */

void session_notice(const struct recording_session *session, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* Makes the destination and the recorder; a command is left held. */
bool session_begin(struct recording_session *session, const struct sampler_listener *listener,
                   struct error *error);
/* A rank that failed prints nothing, but must still be counted as ended. */
void session_summarize(struct recording_session *session, bool succeeded);
