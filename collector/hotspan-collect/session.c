#include "hotspan-collect/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/program.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/worker.h"
#include "hotspan-collect/repeat.h"

#define RUN_LABEL "run"
/* A command that has run this long has found its interpreter and its libraries. */
#define STARTED_AFTER_NS (3 * NS_PER_SECOND)

/* The monotonic times at which something is next due. */
struct agenda {
    int64_t resume_ns;
    int64_t stop_ns;
    int64_t upkeep_ns;
};

void session_notice(const struct recording_session *session, const char *format, ...)
{
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!session->request->quiet)
        text_notice(session->program, "%s", text);
}

static void session_fail(struct recording_session *session, const struct error *error)
{
    error_report(error, session->program);
    session->failed = true;
}

static void on_notice(void *context, const char *text)
{
    session_notice(context, "%s", text);
}

static void note(struct recording_session *session, const char *text)
{
    stream_writer_note(recorder_writer(session->recorder), text);
    on_notice(session, text);
}

static void on_process_ended(void *context, pid_t pid)
{
    struct pid_list *living = &((struct recording_session *)context)->living;
    array_each (entry, living)
        if (*entry == pid) {
            *entry = living->items[--living->count];
            return;
        }
}

static void on_process_reaped(void *context, pid_t pid, int wait_status)
{
    struct recording_session *session = context;
    if (pid != session->launch.pid)
        return;
    session->launch.pid = 0;
    session->run_ended = true;
    session->no_more_runs |= WIFSIGNALED(wait_status);
    if (wait_status)
        session->command_status = program_exit_status(wait_status);
    if (session->runs == 1 && session->destination.backup.name &&
        launch_is_failure_status(session->command_status))
        session->start_failed = session->no_more_runs = true;
}

static void reap(struct recording_session *session)
{
    int wait_status;
    if (session->recorder && session->sampler_reaps)
        return;
    for (pid_t pid; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;)
        on_process_reaped(session, pid, wait_status);
}

/* The terminal signals the command itself, and we go on recording until it ends. A signal that
 * another process aims at us is meant for the command, since we stand in its place. */
static void on_termination(struct recording_session *session, const struct signalfd_siginfo *signal)
{
    pid_t command = session->launch.pid;
    session->no_more_runs = session->interrupted = true;
    session->stopping |= !session->request->command;
    if (!command || (pid_t)signal->ssi_pid == command)
        return;
    if (session->request->store_output)
        kill(-command, (int)signal->ssi_signo);
    else if (signal->ssi_code != SI_KERNEL)
        kill(command, (int)signal->ssi_signo);
}

/* To its user the collector has been killed, so it only lets the target go. */
static void end_if_killed(struct recording_session *session)
{
    if (!surroundings_relay_died(&session->surroundings))
        return;
    recorder_destroy(session->recorder);
    _exit(ERROR_FAILED);
}

static void take_signals(struct recording_session *session)
{
    end_if_killed(session);
    struct signalfd_siginfo signal;
    while (surroundings_next_signal(&session->surroundings, &signal)) {
        int number = (int)signal.ssi_signo;
        if (number == session->request->toggle_signal) {
            if (session->recorder)
                recorder_set_paused(session->recorder, !recorder_paused(session->recorder));
        } else if (number == SIGINT || number == SIGTERM || number == SIGQUIT) {
            on_termination(session, &signal);
        } else if (number == SIGHUP) {
            session->stopping = true;
        } else if (number == SIGCHLD) {
            reap(session);
        }
    }
}

static void release_command(struct recording_session *session)
{
    struct error error;
    const char *variable = session->recorder ? recorder_environment(session->recorder) : NULL;
    session->runs++;
    session->run_start_ns = clock_monotonic_ns();
    bool released = launch_release(&session->launch, variable, &error);
    /* This sets the breakpoints for --time. A failure to write comes back at the next step. */
    if (released && session->launch.stops_at_exec && session->recorder) {
        recorder_flush(session->recorder, &error);
        timing_requests_hold(&session->timing, session->launch.pid);
    }
    launch_resume(&session->launch);
    if (released)
        return;
    session_fail(session, &error);
    session->no_more_runs = true;
    session->start_failed = session->runs == 1;
}

static void label_run(struct recording_session *session)
{
    struct error error;
    if (!session->request->repeats || session->labels_failed || session->job.rank > 0 ||
        destination_label(&session->destination, RUN_LABEL, session->run_start_ns,
                          clock_monotonic_ns(), &error))
        return;
    session->labels_failed = true;
    error_context(&error, "the runs are not labelled");
    note(session, error.message);
}

/* Returns whether another run has begun. */
static bool run_again(struct recording_session *session)
{
    if (session->no_more_runs || session->stopping || session->runs >= session->request->repeats)
        return false;
    uint64_t samples = stream_writer_totals(recorder_writer(session->recorder))->samples;
    int64_t sampled_ns = (int64_t)(samples - session->run_start_samples) * session->run_period_ns;
    session->run_start_samples = samples;
    session->run_period_ns = repeat_period_ns(session->period_ns, session->runs, sampled_ns);

    struct error error;
    if (!launch_hold(&session->launch, &error) ||
        !recorder_add_process(session->recorder, session->launch.pid, session->run_period_ns,
                              &error)) {
        launch_cancel(&session->launch);
        session_fail(session, &error);
        return false;
    }
    release_command(session);
    return true;
}

static bool target_lives(struct recording_session *session)
{
    if (!session->request->command)
        return session->living.count > 0;
    if (!session->run_ended)
        return true;
    session->run_ended = false;
    label_run(session);
    return run_again(session);
}

static void remove_backup_once_started(struct recording_session *session)
{
    if (!session->start_failed &&
        (!session->request->command || clock_monotonic_ns() - session->zero_ns >= STARTED_AFTER_NS))
        destination_settle_backup(&session->destination, false);
}

static void keep_up(struct recording_session *session, struct agenda *agenda, int64_t now_ns)
{
    int64_t keep_ns = session->request->keep_ns;
    agenda->upkeep_ns =
        now_ns + MIN(keep_ns ? retention_segment_ns(keep_ns) : INT64_MAX, NS_PER_SECOND);
    struct error error;
    if (keep_ns && !destination_discard_old(&session->destination, now_ns, &error) &&
        !session->retention_failed) {
        session->retention_failed = true;
        note(session, error.message);
    }
    remove_backup_once_started(session);
    if (now_ns - session->zero_ns >= NS_PER_SECOND && !session->timing_checked) {
        array_each (name, &session->timing.named)
            if (timing_requests_explain(&session->timing, *name, &error) != FUNCTION_FOUND)
                session_notice(session, "%s; still looking", error.message);
        session->timing_checked = true;
    }
    /* The sampler does not hear of the end of a process that it had to leave out. */
    for (size_t at = session->living.count; at-- > 0;)
        if (kill(session->living.items[at], 0) != 0 && errno == ESRCH)
            on_process_ended(session, session->living.items[at]);
}

static void follow_agenda(struct recording_session *session, struct agenda *agenda)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns >= agenda->resume_ns) {
        agenda->resume_ns = SAMPLER_NEVER;
        recorder_set_paused(session->recorder, false);
    }
    session->stopping |= now_ns >= agenda->stop_ns;
    if (now_ns >= agenda->upkeep_ns)
        keep_up(session, agenda, now_ns);
    session->stopping |= stream_writer_totals(recorder_writer(session->recorder))->out_of_room;
}

static bool record(struct recording_session *session, struct error *error)
{
    const struct record_request *request = session->request;
    int64_t begin_ns = session->zero_ns + request->delay_ns;
    struct agenda agenda = {
        .resume_ns = request->delay_ns && !request->paused ? begin_ns : SAMPLER_NEVER,
        .stop_ns = request->duration_ns ? MIN(begin_ns, QUANTITY_MAX_NS) + request->duration_ns
                                        : SAMPLER_NEVER,
    };
    while (target_lives(session) && !session->stopping) {
        struct pollfd ours[] = {{session->surroundings.signal_fd, POLLIN, 0},
                                outlet_poll(&session->destination.outlet),
                                timing_requests_poll(&session->timing)};
        if (!recorder_step(session->recorder, ours, COUNT_OF(ours),
                           MIN(agenda.resume_ns, agenda.stop_ns), error) ||
            (ours[1].revents && !outlet_push(&session->destination.outlet, error)))
            return false;
        end_if_killed(session); /* a change of credentials cancels the signal that tells of it */
        if (ours[0].revents)
            take_signals(session);
        timing_requests_step(&session->timing, ours[2].revents);
        follow_agenda(session, &agenda);
    }
    return true;
}

/* Waits for a slow reader of standard output, unless the user asks us once more to end. */
static bool empty_outlet(struct recording_session *session, struct error *error)
{
    struct outlet *outlet = &session->destination.outlet;
    session->interrupted = false;
    while (outlet_poll(outlet).fd >= 0) {
        struct pollfd ours[] = {{session->surroundings.signal_fd, POLLIN, 0}, outlet_poll(outlet)};
        poll(ours, COUNT_OF(ours), -1);
        take_signals(session);
        if (!outlet_push(outlet, error))
            return false;
        if (session->interrupted)
            return error_set(error, "the reader of standard output has not taken the whole stream");
    }
    outlet_close(outlet);
    return true;
}

/* A function may come with any exec or dlopen, so only the end shows that its name was wrong. That
 * is no failure for a rank, since others may run another program, or for `hotspan top`, which
 * would take the status for the command's. */
static void report_missing_functions(struct recording_session *session)
{
    bool may_fail = !session->job.present && !session->request->control_fd;
    array_each (name, &session->timing.named) {
        struct error reason;
        enum function_search search = timing_requests_explain(&session->timing, *name, &reason);
        if (search == FUNCTION_FOUND)
            continue;
        stream_writer_note(recorder_writer(session->recorder), reason.message);
        if (search == FUNCTION_ABSENT && may_fail)
            session_fail(session, &reason);
        else
            session_notice(session, "%s", reason.message);
    }
}

static void end_recording(struct recording_session *session, bool healthy, struct error *error)
{
    struct error later;
    if (session->launch.pid)
        label_run(session);
    timing_requests_release(&session->timing);
    if (!session->start_failed)
        report_missing_functions(session);
    bool finished = recorder_finish(session->recorder, healthy ? ENDING_COMPLETE : ENDING_CUT_SHORT,
                                    healthy ? error : &later);
    session->sampler_reaps = false;
    healthy = healthy && finished && empty_outlet(session, error);
    if (session->destination.archive && !archive_finish(session->destination.archive, &later))
        session_notice(session, "%s", later.message);
    destination_finish(&session->destination, recorder_reached_ns(session->recorder));
    if (stream_writer_totals(recorder_writer(session->recorder))->out_of_room)
        session_notice(session, "the recording stopped at its --max-size of %s",
                       quantity_size(session->request->max_bytes).text);
    session_summarize(session, healthy && !session->start_failed);
    if (!healthy) {
        error_context(error, "the recording ends here");
        if (session->destination.experiment && error->system_code != ENOENT)
            error_append(error, "\nwhat was written until now can be read with `hotspan view`");
        session_fail(session, error);
    }
    recorder_destroy(session->recorder);
    session->recorder = NULL;
    if (session->timing.control_fd)
        close(session->timing.control_fd);
    outlet_close(&session->destination.outlet);
}

static void await_command(struct recording_session *session)
{
    for (reap(session); session->launch.pid; take_signals(session)) {
        remove_backup_once_started(session);
        poll(&(struct pollfd){session->surroundings.signal_fd, POLLIN, 0}, 1,
             session->destination.backup.name ? 1000 : -1);
    }
}

/* One rank's trouble with its disk must not take the whole job down. A name that is taken is the
 * same for all of them, and is refused before any has run. */
static void run_unrecorded(struct recording_session *session, struct error *error)
{
    error_context(error, "rank %d runs unrecorded", session->job.rank);
    session_fail(session, error);
    if (launch_hold(&session->launch, error))
        release_command(session);
    else
        session_fail(session, error);
}

/* What the command printed goes with the new experiment, and says why it did not start. */
static void settle_backup(struct recording_session *session)
{
    enum { SHOWN_BYTES = 4096 };
    struct destination *destination = &session->destination;
    struct buffer output = {0};
    if (session->start_failed && session->launch.output_fd >= 0) {
        char *path = memory_format("/proc/self/fd/%d", session->launch.output_fd);
        file_read(AT_FDCWD, path, SHOWN_BYTES, &output);
        free(path);
    }
    if (destination_settle_backup(destination, session->start_failed))
        session_notice(session, "%.*sthe command did not start, so %s is left as it was",
                       SHOWN_BYTES, buffer_text(&output), destination_name(destination));
    buffer_free(&output);
}

static void conduct(struct recording_session *session)
{
    struct sampler_listener listener = {
        .process_ended = on_process_ended,
        .process_reaped = on_process_reaped,
        .notice = on_notice,
        .context = session,
    };
    struct error error = {0};
    if (session_begin(session, &listener, &error)) {
        /* However busy the target keeps the CPUs. The command does not inherit this. */
        worker_hurry(500 * NS_PER_US);
        if (session->request->command)
            release_command(session);
        end_recording(session, record(session, &error), &error);
    } else {
        recorder_destroy(session->recorder);
        session->recorder = NULL;
        launch_cancel(&session->launch);
        session->start_failed = !session->job.present;
        if (session->job.present && session->request->command && error.system_code != EEXIST)
            run_unrecorded(session, &error);
        else
            session_fail(session, &error);
    }
    await_command(session);
    settle_backup(session);
}

static bool check_job(const struct recording_session *session, struct error *error)
{
    if (!session->job.present ||
        (session->request->output && !record_request_streams(session->request)))
        return true;
    return error_malformed(error,
                           "under mpirun or srun, -o must name the experiment that the ranks "
                           "share, as in -o run.er");
}

int session_run(const char *program, struct record_request *request)
{
    struct recording_session session = {
        .program = program,
        .request = request,
        .job = mpi_job_detect(),
        .destination.outlet.fd = -1,
        .launch = {request->command, &session.surroundings, .output_fd = -1,
                   .stops_at_exec = request->timed.count > 0, .channel_fd = -1},
    };
    struct error error;
    if (!check_job(&session, &error))
        return error_report(&error, program);
    if (request->command && !launch_check(request->command, &error)) {
        error_report(&error, program);
        return launch_failure_status(&error);
    }
    if (!surroundings_take(&session.surroundings, request->toggle_signal, &error))
        return error_report(&error, program);
    conduct(&session);
    destination_close(&session.destination);
    timing_requests_free(&session.timing);
    array_free(&session.living);
    return session.command_status ? session.command_status : session.failed;
}
