#include "hotspan-collect/timing_requests.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "hotspan-collect/launch.h"
#include "proc/proc.h"
#include "sampler/perf/perf_ring.h"

/* A library's constructor may never return. */
#define LOADING_NS (2 * NS_PER_SECOND)

void timing_requests_free(struct timing_requests *requests)
{
    function_finder_free(&requests->finder);
    array_free(&requests->named);
    free(requests->asked);
}

static bool start(struct timing_requests *requests, const char *name, struct error *error)
{
    struct sampler *sampler = requests->sampler;
    if (sampler && sampler->methods->start_timing)
        return sampler->methods->start_timing(sampler, name,
                                              function_finder_locator(&requests->finder), error);
    return error_set(error,
                     "cannot time %s: that takes hardware breakpoints, which only perf_event sets "
                     "without stopping the program; see `hotspan doctor`, or import a log with "
                     "er_label",
                     name);
}

bool timing_requests_begin(struct timing_requests *requests, const struct record_request *request,
                           struct sampler *sampler, struct error *error)
{
    requests->sampler = sampler;
    requests->control_fd = request->control_fd;
    char *program = request->command ? launch_find(request->command[0])
                                     : memory_format("/proc/%d/exe", request->pids.items[0]);
    bool begun = true;
    array_each (name, &request->timed) {
        begun = begun &&
                (!program || function_finder_check(&requests->finder, *name, program, error)) &&
                start(requests, *name, error);
        array_push(&requests->named, *name);
    }
    free(program);
    return begun;
}

struct pollfd timing_requests_poll(const struct timing_requests *requests)
{
    return (struct pollfd){requests->control_fd && !requests->asked ? requests->control_fd : -1,
                           POLLIN, 0};
}

static void answer(struct timing_requests *requests, char outcome, const char *sentence)
{
    char *message = memory_format("%c%s", outcome, sentence);
    send(requests->control_fd, message, strlen(message), MSG_NOSIGNAL | MSG_DONTWAIT);
    free(message);
    free(requests->asked);
    requests->asked = NULL;
}

static void take_request(struct timing_requests *requests)
{
    const struct sampler_methods *methods = requests->sampler ? requests->sampler->methods : NULL;
    char name[TIMED_NAME_MAX_BYTES + 1] = "";
    struct error error;
    if (recv(requests->control_fd, name, sizeof name - 1, MSG_DONTWAIT) <= 0)
        requests->control_fd = 0;
    else if (methods && methods->stop_timing && methods->stop_timing(requests->sampler, name))
        answer(requests, '-', "");
    else if (start(requests, name, &error))
        requests->asked = memory_string(name);
    else
        answer(requests, '!', error.message);
    for (size_t at = requests->named.count; at-- > 0;)
        if (strcmp(requests->named.items[at], name) == 0)
            requests->named.items[at] = requests->named.items[--requests->named.count];
}

static enum function_search search_of(const struct timing_requests *requests, const char *name)
{
    return requests->sampler->methods->timing_search(requests->sampler, name);
}

static bool any_search_is(const struct timing_requests *requests, enum function_search search)
{
    array_each (name, &requests->named)
        if (search_of(requests, *name) == search)
            return true;
    return false;
}

void timing_requests_hold(struct timing_requests *requests, pid_t pid)
{
    timing_requests_release(requests);
    bool missing =
        any_search_is(requests, FUNCTION_ABSENT) || any_search_is(requests, FUNCTION_PENDING);
    /* A 32-bit program gives 0 here, and is not held. */
    uint64_t entry = missing ? proc_auxiliary_value(pid, AT_ENTRY, sizeof entry) : 0;
    int fd = entry ? perf_events_open_trap(&(struct perf_trap){TRAP_BREAKPOINT, entry},
                                           &(struct perf_config){0}, pid, -1, -1)
                   : -1;
    if (fd < 0)
        return;
    fcntl(fd, F_SETOWN, pid);
    fcntl(fd, F_SETSIG, SIGSTOP);
    fcntl(fd, F_SETFL, O_ASYNC);
    ioctl(fd, PERF_EVENT_IOC_REFRESH, 1);
    requests->held = pid;
    requests->entry_fd = fd;
    requests->held_ns = clock_monotonic_ns();
    requests->finder.withholds = true;
}

/* Returns false once the command has been reaped. */
static bool look_at_held(const struct timing_requests *requests, bool *stopped)
{
    siginfo_t change = {0};
    bool ours =
        waitid(P_PID, (id_t)requests->held, &change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT) == 0;
    *stopped = change.si_pid;
    return ours;
}

static void give_back_slot(struct timing_requests *requests)
{
    if (requests->finder.withholds)
        close(requests->entry_fd);
    requests->finder.withholds = false;
}

void timing_requests_release(struct timing_requests *requests)
{
    bool stopped;
    give_back_slot(requests);
    if (requests->held && look_at_held(requests, &stopped))
        kill(requests->held, SIGCONT);
    requests->held = 0;
}

/* The step after the stop has had all the mappings. */
static void watch_held(struct timing_requests *requests)
{
    bool stopped;
    if (!requests->finder.withholds) {
        if (!any_search_is(requests, FUNCTION_PENDING))
            timing_requests_release(requests);
    } else if (!look_at_held(requests, &stopped) || stopped ||
               clock_monotonic_ns() - requests->held_ns > LOADING_NS) {
        give_back_slot(requests);
    }
}

void timing_requests_step(struct timing_requests *requests, bool readable)
{
    if (requests->held)
        watch_held(requests);
    if (readable)
        take_request(requests);
    function_finder_step(&requests->finder);
    enum function_search search =
        requests->asked ? search_of(requests, requests->asked) : FUNCTION_PENDING;
    if (search == FUNCTION_FOUND) {
        answer(requests, '+', "");
    } else if (search == FUNCTION_ABSENT) {
        struct error error;
        function_finder_explain(&requests->finder, requests->asked, &error);
        requests->sampler->methods->stop_timing(requests->sampler, requests->asked);
        answer(requests, '!', error.message);
    }
}

enum function_search timing_requests_explain(const struct timing_requests *requests,
                                             const char *name, struct error *reason)
{
    enum function_search search = search_of(requests, name);
    if (search == FUNCTION_ABSENT)
        function_finder_explain(&requests->finder, name, reason);
    else if (search == FUNCTION_PENDING)
        error_set(reason, "the search for the function %s has not finished", name);
    return search;
}
