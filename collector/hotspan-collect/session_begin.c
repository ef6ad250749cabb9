/* From the request to a recording that is ready. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "hotspan-collect/session.h"
#include "proc/command_line.h"
#include "sampler/ptrace/ptrace_probe.h"
#include "sampler/ptrace/ptrace_sampler.h"
#include "target/refusal.h"
#include "target/target.h"

enum { PERF_DEFAULT_HZ = 999, PTRACE_DEFAULT_HZ = 199 };

static bool is_listed(const struct pid_list *pids, pid_t pid)
{
    array_each (other, pids)
        if (*other == pid)
            return true;
    return false;
}

/* A thread's id stands for its process. */
static bool find_processes(struct recording_session *session, struct error *error)
{
    array_each (id, &session->request->pids) {
        pid_t pid = process_tree_owner(*id);
        if (!pid)
            return refusal_explain(*id, REFUSED_PERF_EVENT, ESRCH, error);
        if (pid == getpid())
            return error_set(error, "cannot attach to %d: it is the collector itself", pid);
        if (!is_listed(&session->living, pid))
            array_push(&session->living, pid);
    }
    return true;
}

static bool answers_yes(const struct recording_session *session)
{
    struct pollfd inputs[] = {{STDIN_FILENO, POLLIN, 0},
                              {session->surroundings.signal_fd, POLLIN, 0}};
    char answer[64];
    fprintf(stderr, "%s with ptrace? [y/N] ", session->request->command ? "Record" : "Attach");
    while (poll(inputs, COUNT_OF(inputs), -1) < 0 && errno == EINTR)
        continue;
    if (!inputs[1].revents && read(STDIN_FILENO, answer, sizeof answer) > 0)
        return *answer == 'y' || *answer == 'Y';
    fputc('\n', stderr);
    return false;
}

/* What ptrace would do that takes a yes, or NULL. If it is refused, opening the sampler says why.
 */
static const char *ptrace_risk(const struct record_request *request)
{
    struct ptrace_abilities abilities = ptrace_probe();
    /* The end of the trial's child must not pass for an answer to the question. */
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigtimedwait(&child, NULL, &(struct timespec){0});
    if (!abilities.refusal && !abilities.finishes_calls)
        return "on this system can cut the target's reads and writes short and interrupt its waits";
    return request->command ? NULL
                            : "briefly stops the threads that it samples, which can cut a few rare "
                              "system calls short";
}

/* `error` says why perf_event cannot be used. */
static bool may_use_ptrace(const struct recording_session *session, bool *accepts_risk,
                           struct error *error)
{
    const struct record_request *request = session->request;
    const char *risk = *accepts_risk ? NULL : ptrace_risk(request);
    if (!risk)
        return true;
    if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO)) {
        text_notice(session->program, "%s. ptrace can sample instead, but %s.", error->message,
                    risk);
        *accepts_risk = answers_yes(session);
        return *accepts_risk ||
               error_set(error, "not %s; `hotspan doctor` tells how to allow perf_event",
                         request->command ? "run" : "attached");
    }
    if (request->ready_fd)
        dprintf(request->ready_fd, "ask-ptrace\n");
    return error_append(error,
                        ", and ptrace %s; give --sampler ptrace to accept that, or see "
                        "`hotspan doctor`",
                        risk);
}

static bool hold_command(struct recording_session *session, struct error *error)
{
    /* Under Yama we may look only into our descendants, which an orphan would cease to be. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return launch_hold(&session->launch, error);
}

/* Under Yama the command must be a descendant of the tracer, so it is forked anew. */
static bool become_tracer(struct recording_session *session, struct error *error)
{
    launch_cancel(&session->launch);
    return surroundings_fork_behind_relay(&session->surroundings, error) &&
           (!session->request->command || hold_command(session, error));
}

static int64_t period_ns_for(const struct record_request *request, int64_t default_hz)
{
    return NS_PER_SECOND / (request->frequency_hz ? request->frequency_hz : default_hz);
}

static struct sampler *open_sampler(struct recording_session *session,
                                    struct sampler_options *options, struct error *error)
{
    const struct record_request *request = session->request;
    bool falling_back = false;
    if (request->sampler != SAMPLER_CHOICE_PTRACE) {
        options->period_ns = period_ns_for(request, PERF_DEFAULT_HZ);
        struct sampler *sampler = perf_sampler_open(options, &falling_back, error);
        if (!falling_back || sampler)
            return sampler;
        if (request->events.count) {
            error_context(error, "cannot sample %s", request->events.items[0].name);
            error_append(error, "; leave out -e, or see `hotspan doctor`");
            return NULL;
        }
        if (request->timed.count) {
            error_context(error, "cannot time %s", request->timed.items[0]);
            error_append(error, ", and only it sets hardware breakpoints; see `hotspan doctor`, or "
                                "import a log with er_label");
            return NULL;
        }
        if (request->sampler == SAMPLER_CHOICE_PERF) {
            error_append(error, "; use --sampler ptrace, or see `hotspan doctor`");
            return NULL;
        }
        if (!may_use_ptrace(session, &options->accepts_risk, error))
            return NULL;
    }
    char *denial = memory_string(falling_back ? error->message : "");
    options->period_ns = period_ns_for(request, PTRACE_DEFAULT_HZ);
    struct sampler *sampler =
        become_tracer(session, error) ? ptrace_sampler_open(options, error) : NULL;
    if (falling_back && !sampler)
        error_context(error, "%s, and ptrace failed too", denial);
    else if (falling_back && session->job.rank <= 0)
        session_notice(session, "%s, so sampling with ptrace; see `hotspan doctor`", denial);
    free(denial);
    return sampler;
}

static bool open_command_output(struct recording_session *session, struct error *error)
{
    if (!session->request->store_output)
        return true;
    session->launch.output_fd = destination_open_output(&session->destination, error);
    return session->launch.output_fd >= 0;
}

static char *command_text_of(const struct record_request *request)
{
    struct buffer text = {0};
    for (char **word = request->command; word && *word; word++)
        command_line_add_word(&text, *word);
    if (!request->command && !command_line_read(request->pids.items[0], RECORD_MAX_TEXT, &text))
        buffer_format(&text, "process %d", request->pids.items[0]);
    return buffer_take(&text);
}

static bool create_recorder(struct recording_session *session, struct recorder_plan *plan,
                            struct error *error)
{
    const struct record_request *request = session->request;
    struct utsname host = {0};
    uname(&host);
    char *command = command_text_of(request);
    plan->header = (struct stream_header){
        .zero = clock_anchor_now(),
        .period_ns = session->period_ns,
        .rank = session->job.rank,
        .traits =
            (request->keep_ns ? STREAM_ROLLING : 0) | (request->command ? 0 : STREAM_ATTACHED),
        .host = host.nodename,
        .command = command,
    };
    plan->sink = destination_sink(&session->destination);
    plan->segment_ns = request->keep_ns ? retention_segment_ns(request->keep_ns) : 0;
    session->zero_ns = plan->header.zero.monotonic_ns;
    session->sampler_reaps = plan->sampler && plan->sampler->reaps;
    session->recorder = recorder_create(plan, error);
    free(command);
    if (session->recorder && !request->no_scripts)
        target_read_scripts(recorder_target(session->recorder));
    if (session->recorder && session->destination.archive)
        target_visit_binaries(recorder_target(session->recorder), archive_offer,
                              session->destination.archive);
    return session->recorder &&
           destination_publish(&session->destination, &plan->header.zero, error);
}

static void list_as_unrecorded(struct recording_session *session, struct error *cause)
{
    error_context(cause, "rank %d is not recorded", session->job.rank);
    stream_writer_note(recorder_writer(session->recorder), cause->message);
    text_notice(session->program, "%s", cause->message);
}

static void tell_ready(struct recording_session *session, pid_t pid)
{
    const struct record_request *request = session->request;
    const char *name = destination_name(&session->destination);
    if (request->ready_fd) {
        dprintf(request->ready_fd, "%d %s\n", pid, name);
        close(request->ready_fd);
    }
    if (!request->command && !request->duration_ns && isatty(STDERR_FILENO))
        session_notice(session, "recording to %s; Ctrl-C ends it",
                       session->destination.experiment ? name : "standard output");
}

bool session_begin(struct recording_session *session, const struct sampler_listener *listener,
                   struct error *error)
{
    const struct record_request *request = session->request;
    if (request->ready_fd)
        fcntl(request->ready_fd, F_SETFD, FD_CLOEXEC);
    if (request->control_fd)
        fcntl(request->control_fd, F_SETFD, FD_CLOEXEC);
    if (!find_processes(session, error) ||
        !destination_open(&session->destination, request, &session->job, error) ||
        (request->command &&
         !(open_command_output(session, error) && hold_command(session, error))))
        return false;

    struct sampler_options options = {
        .pids = request->command ? &session->launch.pid : session->living.items,
        .pid_count = request->command ? 1 : session->living.count,
        .neighbours = session->job.neighbours,
        .events = request->events,
        .launched = request->command,
        .children = !request->no_children,
        .waits = !request->no_waits,
        .probes = !request->no_probes,
        .adapts_rate = !request->frequency_hz,
        .accepts_risk = request->yes || request->sampler == SAMPLER_CHOICE_PTRACE,
        .paused = request->paused || request->delay_ns,
    };
    struct sampler *sampler = open_sampler(session, &options, error);
    if (!sampler && !(session->job.present && request->command))
        return false;
    struct error refusal = *error;
    if (!timing_requests_begin(&session->timing, request, sampler, error)) {
        if (sampler)
            sampler->methods->destroy(sampler);
        return false;
    }
    session->period_ns = session->run_period_ns = options.period_ns;
    /* The sampler may report a process ended as soon as it starts, which changes `living`. */
    pid_t *pids = memory_copy(options.pids, options.pid_count * sizeof *pids);
    struct recorder_plan plan = {
        .sampler = sampler,
        .pids = pids,
        .pid_count = options.pid_count,
        .children = options.children,
        .paused = options.paused,
        .listener = *listener,
    };
    bool created = create_recorder(session, &plan, error);
    if (created && !sampler)
        list_as_unrecorded(session, &refusal);
    if (created)
        tell_ready(session, pids[0]);
    free(pids);
    return created;
}
