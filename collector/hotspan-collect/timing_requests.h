/* The functions that the user wants timed: those of --time, and those that `hotspan top` asks for
 * on the --control-fd socket. A message there is a function's name, which starts or stops its
 * timing. The answer is `+` (it is timed), `-` (it no longer is), or `!` and a reason. */
#pragma once

#include "cli/record_options.h"
#include "hotspan-collect/function_finder.h"
#include "sampler/sampler.h"

/* A zeroed one is ready. */
struct timing_requests {
    struct sampler *sampler; /* borrowed; may be NULL */
    struct function_finder finder;
    int control_fd;      /* 0 if there is none */
    char *asked;         /* on the socket, and not yet answered */
    ARRAY(char *) named; /* by --time */
    /* A command that is to stop, or has stopped, with its libraries loaded; or 0. */
    pid_t held;
    int entry_fd; /* the breakpoint that stops it, while the finder `withholds` */
    int64_t held_ns;
};

void timing_requests_free(struct timing_requests *requests);

/* Before anything is recorded: refuses what cannot be timed, and asks the sampler for the rest. */
bool timing_requests_begin(struct timing_requests *requests, const struct record_request *request,
                           struct sampler *sampler, struct error *error);
/* For a command that has stopped at its exec, once the sampler has seen that. If a function is not
 * in the program itself, the command stops again at its entry point until its libraries have been
 * searched. */
void timing_requests_hold(struct timing_requests *requests, pid_t pid);
/* Lets it go on in any case. */
void timing_requests_release(struct timing_requests *requests);
struct pollfd timing_requests_poll(const struct timing_requests *requests);
/* After each step of the recording. `readable` is what poll has said of the socket. */
void timing_requests_step(struct timing_requests *requests, bool readable);
/* How the search for one of `named` stands. Unless it has been found, `reason` says so. */
enum function_search timing_requests_explain(const struct timing_requests *requests,
                                             const char *name, struct error *reason);
