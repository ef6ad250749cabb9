/* Waits whose objects and holders are known. Prints, as JSON, how long each function waited.
 *
 *     contention planted SEED    two locks and two sockets, each behind a thread of its own
 *     contention brief SEED      sleeps of 100 us in two functions
 *     contention log SEED        a client of a pipeline, which logs its requests as CSV instead */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline, noclone))

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t stats_lock;
static atomic_bool done;
static volatile long sink;
static unsigned seed;
static long lookup_ns, count_ns, database_ns, search_ns;
static int database[2], search[2];

static long now_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static OWN_FRAME void spin(long us)
{
    for (long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + us * 1000;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 20000; i++)
            sink++;
}

static unsigned around(unsigned us)
{
    static _Thread_local unsigned state;
    state = state ? state : seed * 977 + us;
    return us / 2 + (unsigned)rand_r(&state) % us;
}

static OWN_FRAME void rebuild_cache(void)
{
    pthread_mutex_lock(&cache_lock);
    spin(around(20000));
    pthread_mutex_unlock(&cache_lock);
    sink++;
}

static OWN_FRAME void flush_stats(void)
{
    sem_wait(&stats_lock);
    usleep(around(25000));
    sem_post(&stats_lock);
    sink++;
}

static OWN_FRAME void lookup(void)
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&cache_lock);
    lookup_ns += now_ns(CLOCK_MONOTONIC) - start_ns;
    pthread_mutex_unlock(&cache_lock);
    sink++;
}

static OWN_FRAME void count(void)
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    sem_wait(&stats_lock);
    count_ns += now_ns(CLOCK_MONOTONIC) - start_ns;
    sem_post(&stats_lock);
    sink++;
}

static OWN_FRAME long round_trip(int fd, char byte)
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    if (write(fd, &byte, 1) != 1 || read(fd, &byte, 1) != 1)
        exit(1);
    return now_ns(CLOCK_MONOTONIC) - start_ns;
}

static OWN_FRAME void ask_database(char byte)
{
    database_ns += round_trip(database[0], byte);
}

static OWN_FRAME void ask_search(char byte)
{
    search_ns += round_trip(search[0], byte);
}

static OWN_FRAME void run_query(void)
{
    usleep(around(12000));
    sink++;
}

static OWN_FRAME void rank_results(void)
{
    spin(around(8000));
    sink++;
}

/* A request is a letter: `q` to query, `r` to rank, or `f` to forward an `r`. */
static void serve(const char *name, int fd)
{
    pthread_setname_np(pthread_self(), name);
    for (char byte; read(fd, &byte, 1) == 1; sink += write(fd, &byte, 1)) {
        if (byte == 'q')
            run_query();
        else if (byte == 'r')
            rank_results();
        else if (byte == 'f')
            ask_search('r');
    }
}

static void *serve_database(void *name)
{
    serve(name, database[1]);
    return NULL;
}

static void *keep_cache(void *name)
{
    for (pthread_setname_np(pthread_self(), name); !done; usleep(around(50000)))
        rebuild_cache();
    return NULL;
}

static void *keep_stats(void *name)
{
    for (pthread_setname_np(pthread_self(), name); !done; usleep(around(40000)))
        flush_stats();
    return NULL;
}

static void *use_locks(void *name)
{
    for (pthread_setname_np(pthread_self(), name); !done; usleep(around(6000))) {
        lookup();
        count();
    }
    return NULL;
}

static void start(void *(*body)(void *), char *name)
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, name);
}

static void connect_pair(struct sockaddr *address, socklen_t length, int ends[2])
{
    int listener = socket(address->sa_family, SOCK_STREAM, 0);
    ends[0] = socket(address->sa_family, SOCK_STREAM, 0);
    if (bind(listener, address, length) || listen(listener, 1) ||
        getsockname(listener, address, &length) || connect(ends[0], address, length))
        exit(1);
    ends[1] = accept(listener, NULL, NULL);
}

/* The database is a thread, reached by TCP, and the search a process. Returns the port. */
static int start_servers(void)
{
    struct sockaddr_un path = {AF_UNIX, "search.sock"};
    unlink(path.sun_path);
    connect_pair((struct sockaddr *)&path, sizeof path, search);
    if (fork() == 0) {
        close(search[0]);
        serve("search", search[1]);
        _exit(0);
    }
    close(search[1]);
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    connect_pair((struct sockaddr *)&address, sizeof address, database);
    start(serve_database, "database");
    return ntohs(address.sin_port);
}

static void plant_waits(void)
{
    int port = start_servers();
    sem_init(&stats_lock, 0, 1);
    start(keep_cache, "janitor");
    start(keep_stats, "flusher");
    start(use_locks, "worker");
    for (int i = 0; i < 200; i++) {
        ask_database('q');
        ask_search('r');
    }
    done = 1;
    usleep(50000);
    printf("{\"lookup\": %ld, \"count\": %ld, \"ask_database\": %ld, \"ask_search\": %ld, "
           "\"port\": %d}\n",
           lookup_ns, count_ns, database_ns, search_ns, port);
}

static OWN_FRAME void often(void)
{
    usleep(around(60));
    sink++;
}

static OWN_FRAME void seldom(void)
{
    usleep(around(60));
    sink++;
}

static void wait_briefly(void)
{
    long ns[2] = {0};
    for (int i = 0; i < 24000; i++) {
        int is_seldom = rand_r(&seed) % 3 == 0;
        ns[is_seldom] -= now_ns(CLOCK_MONOTONIC);
        (is_seldom ? seldom : often)();
        ns[is_seldom] += now_ns(CLOCK_MONOTONIC);
    }
    printf("{\"often\": %ld, \"seldom\": %ld}\n", ns[0], ns[1]);
}

static void log_requests(void)
{
    start_servers();
    puts("start,stop,tid");
    for (int i = 0; i < 600; i++) {
        long start_ns = now_ns(CLOCK_REALTIME);
        ask_database(i % 20 == 7 ? 'f' : '.');
        printf("%ld,%ld,%d\n", start_ns, now_ns(CLOCK_REALTIME), gettid());
        usleep(500);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    seed = (unsigned)atoi(argv[2]);
    if (strcmp(argv[1], "planted") == 0)
        plant_waits();
    else if (strcmp(argv[1], "brief") == 0)
        wait_briefly();
    else
        log_requests();
    return 0;
}
