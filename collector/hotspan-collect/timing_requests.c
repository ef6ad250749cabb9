#include "hotspan-collect/timing_requests.h"

#include <string.h>
#include <sys/socket.h>

#include "hotspan-collect/launch.h"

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

void timing_requests_step(struct timing_requests *requests, bool readable)
{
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

bool timing_requests_next_missing(const struct timing_requests *requests, size_t *place,
                                  struct error *reason)
{
    for (; *place < requests->named.count; ++*place)
        if (search_of(requests, requests->named.items[*place]) != FUNCTION_FOUND) {
            function_finder_explain(&requests->finder, requests->named.items[(*place)++], reason);
            return true;
        }
    return false;
}
