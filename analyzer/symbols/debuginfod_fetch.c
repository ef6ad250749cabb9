#include "symbols/debuginfod_fetch.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
#ifdef HAVE_DEBUGINFOD
#include <elfutils/debuginfod.h>
#endif

#include "base/clock.h"
#include "base/optional_library.h"
#include "base/quantity.h"

#define DEFAULT_TIMEOUT_NS (60 * NS_PER_SECOND)
#define PARTING_WAIT_NS (1500 * NS_PER_MS)

/* The worker and the caller each hold it, and the last to let go frees it. */
struct fetcher {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool working, abandoned;
    const char *cancelled; /* the outcome of everything not yet done, or NULL */
    int64_t time_left_ns;
    int64_t deadline_ns; /* while working */
    ARRAY(struct fetch) fetches;
    size_t done, taken; /* counts from the start of `fetches` */
    uint64_t done_bytes, total_bytes;
};

bool debuginfod_is_wanted(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && servers[strspn(servers, " \t")];
}

#ifdef HAVE_DEBUGINFOD
static struct {
    typeof(debuginfod_begin) *begin;
    typeof(debuginfod_end) *end;
    typeof(debuginfod_find_debuginfo) *find_debuginfo;
    typeof(debuginfod_find_executable) *find_executable;
    typeof(debuginfod_set_progressfn) *set_progressfn;
    typeof(debuginfod_set_user_data) *set_user_data;
    typeof(debuginfod_get_user_data) *get_user_data;
    bool loaded;
} library;

/* It brings curl and some thirty other libraries with it, which would slow every start. */
static void load_library(void)
{
    void *handle = optional_library_open("libdebuginfod.so.1");
#define LOAD(name) (library.name = optional_library_function(handle, debuginfod_##name))
    library.loaded = handle && LOAD(begin) && LOAD(end) && LOAD(find_debuginfo) &&
                     LOAD(find_executable) && LOAD(set_progressfn) && LOAD(set_user_data) &&
                     LOAD(get_user_data);
#undef LOAD
}

static int note_progress(debuginfod_client *client, long done_bytes, long total_bytes)
{
    struct fetcher *fetcher = library.get_user_data(client);
    pthread_mutex_lock(&fetcher->lock);
    fetcher->done_bytes = total_bytes > 0 ? (uint64_t)done_bytes : 0;
    fetcher->total_bytes = total_bytes > 0 ? (uint64_t)total_bytes : 0;
    bool stop = fetcher->cancelled;
    pthread_mutex_unlock(&fetcher->lock);
    return stop;
}

static void download(struct fetcher *fetcher, struct fetch *fetch)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    debuginfod_client *client = library.loaded ? library.begin() : NULL;
    if (!client) {
        fetch->outcome = "libdebuginfod is not installed";
        return;
    }
    library.set_user_data(client, fetcher);
    library.set_progressfn(client, note_progress);
    int fd = (fetch->kind == FETCH_BINARY ? library.find_executable : library.find_debuginfo)(
        client, (const unsigned char *)fetch->build_id.text, 0, &fetch->path);
    library.end(client);
    if (fd >= 0)
        close(fd);
    else
        fetch->outcome = fd == -ENOENT ? "no server has it" : strerror(-fd);
}
#else
static void download(struct fetcher *fetcher, struct fetch *fetch)
{
    (void)fetcher;
    fetch->outcome = "hotspan was built without it";
}
#endif

struct fetcher *fetcher_create(void)
{
    struct fetcher *fetcher = memory_zeroed(1, sizeof *fetcher);
    pthread_mutex_init(&fetcher->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&fetcher->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    fetcher->time_left_ns = DEFAULT_TIMEOUT_NS;
    const char *setting = getenv("HOTSPAN_FETCH_TIMEOUT");
    struct error error;
    if (setting && setting[0] && !quantity_parse_duration(setting, &fetcher->time_left_ns, &error))
        fetcher->cancelled = "HOTSPAN_FETCH_TIMEOUT is not a time, such as 90s";
    return fetcher;
}

static void free_fetcher(struct fetcher *fetcher)
{
    for (size_t i = fetcher->taken; i < fetcher->fetches.count; i++)
        free(fetcher->fetches.items[i].path);
    array_free(&fetcher->fetches);
    pthread_cond_destroy(&fetcher->changed);
    pthread_mutex_destroy(&fetcher->lock);
    free(fetcher);
}

static void wait_until(struct fetcher *fetcher, int64_t time_ns)
{
    struct timespec time = {time_ns / NS_PER_SECOND, time_ns % NS_PER_SECOND};
    pthread_cond_timedwait(&fetcher->changed, &fetcher->lock, &time);
}

void fetcher_destroy(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    fetcher_cancel(fetcher, "interrupted");
    pthread_mutex_lock(&fetcher->lock);
    /* libdebuginfod looks up from a stalled download once a second. Let it remove its part of a
     * file, and be out of curl before the program's exit tears that down. */
    int64_t until_ns = clock_monotonic_ns() + PARTING_WAIT_NS;
    while (fetcher->working && clock_monotonic_ns() < until_ns)
        wait_until(fetcher, until_ns);
    bool abandoned = fetcher->abandoned = fetcher->working;
    pthread_mutex_unlock(&fetcher->lock);
    if (!abandoned)
        free_fetcher(fetcher);
}

static void *work(void *context)
{
    struct fetcher *fetcher = context;
    pthread_mutex_lock(&fetcher->lock);
    while (!fetcher->cancelled && fetcher->done < fetcher->fetches.count) {
        struct fetch fetch = fetcher->fetches.items[fetcher->done];
        fetcher->done_bytes = fetcher->total_bytes = 0;
        pthread_mutex_unlock(&fetcher->lock);
        download(fetcher, &fetch);
        pthread_mutex_lock(&fetcher->lock);
        if (fetcher->cancelled)
            free(fetch.path);
        else
            fetcher->fetches.items[fetcher->done++] = fetch;
        pthread_cond_broadcast(&fetcher->changed);
    }
    fetcher->time_left_ns = fetcher->deadline_ns - clock_monotonic_ns();
    fetcher->working = false;
    bool abandoned = fetcher->abandoned;
    pthread_cond_broadcast(&fetcher->changed);
    pthread_mutex_unlock(&fetcher->lock);
    if (abandoned)
        free_fetcher(fetcher);
    return NULL;
}

/* With the lock held. Signals stay with the threads that expect them. */
static void start_worker(struct fetcher *fetcher)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    fetcher->deadline_ns = clock_monotonic_ns() + fetcher->time_left_ns;
    fetcher->working = pthread_create(&thread, NULL, work, fetcher) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (fetcher->working)
        pthread_detach(thread);
    else
        fetcher->cancelled = "no thread could be started for it";
}

void fetcher_request(struct fetcher *fetcher, const struct fetch *fetch)
{
    pthread_mutex_lock(&fetcher->lock);
    array_push(&fetcher->fetches, *fetch);
    if (!fetcher->working && !fetcher->cancelled)
        start_worker(fetcher);
    pthread_mutex_unlock(&fetcher->lock);
}

bool fetcher_take(struct fetcher *fetcher, int64_t wait_ns, struct fetch *fetch)
{
    pthread_mutex_lock(&fetcher->lock);
    if (wait_ns && fetcher->taken == fetcher->done && !fetcher->cancelled)
        wait_until(fetcher, clock_monotonic_ns() + wait_ns);
    if (fetcher->working && !fetcher->cancelled && clock_monotonic_ns() >= fetcher->deadline_ns)
        fetcher->cancelled = "out of time; raise HOTSPAN_FETCH_TIMEOUT";
    for (; fetcher->cancelled && fetcher->done < fetcher->fetches.count; fetcher->done++)
        fetcher->fetches.items[fetcher->done].outcome = fetcher->cancelled;
    bool ready = fetcher->taken < fetcher->done;
    if (ready)
        *fetch = fetcher->fetches.items[fetcher->taken++];
    pthread_mutex_unlock(&fetcher->lock);
    return ready;
}

void fetcher_cancel(struct fetcher *fetcher, const char *outcome)
{
    pthread_mutex_lock(&fetcher->lock);
    if (!fetcher->cancelled)
        fetcher->cancelled = outcome;
    pthread_mutex_unlock(&fetcher->lock);
}

struct fetch_progress fetcher_progress(struct fetcher *fetcher)
{
    pthread_mutex_lock(&fetcher->lock);
    struct fetch_progress progress = {fetcher->fetches.count - fetcher->taken, fetcher->done_bytes,
                                      fetcher->total_bytes};
    pthread_mutex_unlock(&fetcher->lock);
    return progress;
}
