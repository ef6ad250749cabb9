/* The command line of `hotspan record`, which `hotspan top` shares. */
#pragma once

#include "base/options.h"
#include "proc/counter_event.h"
#include "proc/process_tree.h"

enum record_option {
    RECORD_OPTION_OUTPUT = 1000,
    RECORD_OPTION_FORCE,
    RECORD_OPTION_PID,
    RECORD_OPTION_FREQUENCY,
    RECORD_OPTION_EVENT,
    RECORD_OPTION_TIME,
    RECORD_OPTION_DURATION,
    RECORD_OPTION_DELAY,
    RECORD_OPTION_PAUSED,
    RECORD_OPTION_TOGGLE_SIGNAL,
    RECORD_OPTION_NO_CHILDREN,
    RECORD_OPTION_NO_WAITS,
    RECORD_OPTION_NO_SCRIPTS,
    RECORD_OPTION_NO_PROBES,
    RECORD_OPTION_SAMPLER,
    RECORD_OPTION_YES,
    RECORD_OPTION_ARCHIVE,
    RECORD_OPTION_MAX_SIZE,
    RECORD_OPTION_KEEP,
    RECORD_OPTION_REPEAT,
    RECORD_OPTION_QUIET,
    RECORD_OPTION_STORE_OUTPUT,
    RECORD_OPTION_READY_FD,
    RECORD_OPTION_CONTROL_FD,
};

/* What to record and how. Every entry has a long name. */
extern const struct option_entry record_options[];
/* For a program that runs the collector. */
extern const struct option_entry record_driver_options[];

enum { TIMED_NAME_MAX_BYTES = 4096 };

enum sampler_choice { SAMPLER_CHOICE_AUTO, SAMPLER_CHOICE_PERF, SAMPLER_CHOICE_PTRACE };
enum archive_choice { ARCHIVE_AUTO, ARCHIVE_ALL, ARCHIVE_NONE };

/* A zeroed request holds the defaults. Strings are borrowed from the command line. */
struct record_request {
    char **command; /* ends with NULL; NULL when attaching */
    struct pid_list pids;
    ARRAY(char *) timed; /* functions */
    const char *output;
    int64_t frequency_hz;
    struct counter_events events;
    int64_t duration_ns;
    int64_t delay_ns;
    int64_t keep_ns;
    int64_t max_bytes;
    int64_t repeats;
    int toggle_signal;
    int ready_fd;
    int control_fd;
    enum sampler_choice sampler;
    enum archive_choice archive;
    bool force;
    bool paused;
    bool no_children;
    bool no_waits;
    bool no_scripts;
    bool no_probes;
    bool yes;
    bool quiet;
    bool store_output;
};

/* Takes in the option that `parser` has just returned, one of the tables above. */
bool record_request_take(struct record_request *request, const struct option_parser *parser,
                         struct error *error);
/* Refuses a request with no target, or whose options contradict each other. */
bool record_request_check(const struct record_request *request, struct error *error);
/* Whether the stream goes to standard output. */
bool record_request_streams(const struct record_request *request);
void record_request_free(struct record_request *request);
