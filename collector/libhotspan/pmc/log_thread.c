#include "libhotspan/pmc/log_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "experiment/experiment.h"
#include "libhotspan/background_thread.h"
#include "proc/command_line.h"
#include "recorder/recorder.h"

enum { SAMPLES_PER_SECOND = 999, EXIT_PATIENCE_SECONDS = 2 };

enum log_request { REQUEST_NONE, REQUEST_FLUSH, REQUEST_STOP };

struct log_thread {
    pthread_t thread;
    int fd;
    _Atomic int wake_fd;
    _Atomic enum log_request request;
    enum log_request serving;
    sem_t served; /* posted once the thread has started, and for each flush */
    struct recorder *_Atomic recorder;
    _Atomic int failure;
    bool failure_given;
    bool begun;
    _Atomic bool outlived; /* the log has ended, and only exit handlers can still call */
    int64_t next_check_ns;
    bool holding; /* blocks go to `held`, since the caller is still waiting */
    struct buffer held;
};

/* The descriptor is shared with the program, so it may be non-blocking and must stay as it is. */
static int write_fully(int fd, const char *bytes, size_t length)
{
    while (length) {
        ssize_t written = write(fd, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static bool write_block(void *context, const void *block, size_t length, struct error *error)
{
    struct log_thread *log = context;
    if (log->holding)
        buffer_add(&log->held, block, length);
    else if (!log->failure)
        log->failure = write_fully(log->fd, block, length);
    return !log->failure || error_system(error, log->failure, "cannot write the log");
}

static struct recorder *record_self(struct log_thread *log, bool with_samples)
{
    pid_t self = getpid();
    struct buffer command = {0};
    command_line_read(self, RECORD_MAX_TEXT, &command);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    struct recorder_plan plan = {
        .pids = &self,
        .pid_count = 1,
        .header = {clock_anchor_now(), NS_PER_SECOND / SAMPLES_PER_SECOND, RECORD_NO_RANK,
                   STREAM_ATTACHED, .host = host, .command = buffer_text(&command)},
        .sink = {.write = write_block, .context = log},
    };
    struct sampler_options options = {&self, 1, plan.header.period_ns, .waits = true};
    struct error error = {0};
    bool denied;
    if (with_samples)
        plan.sampler = perf_sampler_open(&options, &denied, &error);
    struct recorder *recorder = recorder_create(&plan, &error);
    if (recorder && !plan.sampler)
        stream_writer_note(recorder_writer(recorder),
                           "The program could not use perf_event, so its log has no samples; "
                           "`hotspan doctor` tells how to allow it.");
    buffer_free(&command);
    return recorder;
}

static void begin(struct log_thread *log)
{
    log->holding = true;
    log->recorder = record_self(log, true);
    if (!log->recorder) {
        log->held.count = 0;
        log->recorder = record_self(log, false);
    }
    if (!log->recorder)
        return;
    log->holding = false;
    log->begun = true;
    sem_post(&log->served);
    log->failure = write_fully(log->fd, log->held.items, log->held.count);
    buffer_free(&log->held);
}

static void drop_recorder(struct log_thread *log)
{
    recorder_destroy(atomic_exchange(&log->recorder, NULL));
}

/* Apart from a write, only the compressor can fail, and only for want of memory. */
static void note_outcome(struct log_thread *log, bool done)
{
    if (!done && !log->failure)
        log->failure = ENOMEM;
}

static enum log_request await_request(struct log_thread *log)
{
    struct pollfd wake = {.fd = log->wake_fd, .events = POLLIN};
    struct error error;
    if (log->failure)
        drop_recorder(log);
    if (log->recorder)
        note_outcome(log, recorder_step(log->recorder, &wake, 1, SAMPLER_NEVER, &error));
    else
        poll(&wake, 1, BACKGROUND_THREAD_CHECK_MS);
    eventfd_t count;
    /* A program that closed our descriptor has closed the log. */
    if (wake.revents && eventfd_read(log->wake_fd, &count) != 0 && errno == EBADF) {
        log->failure = EBADF;
        log->wake_fd = -1;
        return REQUEST_STOP;
    }
    log->outlived = background_thread_outlives_program(&log->next_check_ns);
    return log->outlived ? REQUEST_STOP : atomic_exchange(&log->request, REQUEST_NONE);
}

static void serve(void *context)
{
    struct log_thread *log = context;
    if (!log->begun)
        begin(log);
    if (!log->begun)
        return;
    struct error error;
    while ((log->serving = await_request(log)) != REQUEST_STOP) {
        if (log->serving != REQUEST_FLUSH)
            continue;
        if (log->recorder)
            note_outcome(log, recorder_flush(log->recorder, &error));
        sem_post(&log->served);
        log->serving = REQUEST_NONE;
    }
    if (log->recorder)
        note_outcome(log, recorder_finish(log->recorder, ENDING_COMPLETE, &error));
    drop_recorder(log);
}

/* Once memory has run out, the log behaves as after a failed write. */
static void *run(void *context)
{
    struct log_thread *log = context;
    pthread_setname_np(pthread_self(), BACKGROUND_THREAD_PMC);
    while (!memory_attempt(serve, log)) {
        log->failure = ENOMEM;
        struct recorder *recorder = atomic_exchange(&log->recorder, NULL);
        if (recorder)
            recorder_abandon(recorder, false);
        if (!log->begun || log->serving == REQUEST_STOP)
            break;
        if (log->serving == REQUEST_FLUSH)
            sem_post(&log->served);
        log->serving = REQUEST_NONE;
    }
    buffer_free(&log->held);
    /* For a start that failed, or a flush that finds us gone. */
    sem_post(&log->served);
    return NULL;
}

static void await_service(struct log_thread *log)
{
    while (sem_wait(&log->served) != 0)
        continue;
}

static void destroy(struct log_thread *log)
{
    if (log->fd >= 0)
        close(log->fd);
    if (log->wake_fd >= 0)
        close(log->wake_fd);
    sem_destroy(&log->served);
    free(log);
}

int log_thread_start(int fd, struct log_thread **made)
{
    struct log_thread *log = calloc(1, sizeof *log);
    if (!log)
        return ENOMEM;
    sem_init(&log->served, 0, 0);
    log->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    log->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (log->fd < 0 || log->wake_fd < 0 || background_thread_start(&log->thread, run, log) != 0) {
        destroy(log);
        return EAGAIN;
    }
    await_service(log);
    if (!log->begun) {
        pthread_join(log->thread, NULL);
        destroy(log);
        return ENOMEM;
    }
    *made = log;
    return 0;
}

static void ask(struct log_thread *log, enum log_request request)
{
    log->request = request;
    eventfd_write(log->wake_fd, 1);
}

int log_thread_flush(struct log_thread *log)
{
    if (!log->failure && !log->outlived) {
        ask(log, REQUEST_FLUSH);
        await_service(log);
    }
    log->failure_given = log->failure;
    return log->failure;
}

int log_thread_stop(struct log_thread *log, bool hang_up)
{
    ask(log, REQUEST_STOP);
    pthread_join(log->thread, NULL);
    if (hang_up)
        shutdown(log->fd, SHUT_WR);
    int failure = log->failure_given ? 0 : log->failure;
    destroy(log);
    return failure;
}

void log_thread_stop_at_exit(struct log_thread *log)
{
    ask(log, REQUEST_STOP);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += EXIT_PATIENCE_SECONDS;
    if (pthread_timedjoin_np(log->thread, NULL, &deadline) == 0)
        destroy(log);
}

void log_thread_abandon(struct log_thread *log)
{
    if (log->recorder)
        recorder_abandon(log->recorder, true);
    close(log->fd);
    close(log->wake_fd);
}
