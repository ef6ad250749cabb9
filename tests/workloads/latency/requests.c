/* A request loop beside a pool of idle threads. One request in twenty also computes and sleeps.
 * It prints a log of the requests, with what the two extras really cost in each. */
#include <hotspan.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "work.h"

enum { REQUESTS = 400, IDLE_THREADS = 8 };

static struct {
    int64_t start_ns, stop_ns, rehash_ns, sleep_ns;
} requests[REQUESTS];

KEPT static void parse(void)
{
    SPIN(300 * US);
}

KEPT static void hash_key(void)
{
    SPIN(2 * MS);
}

KEPT static void move_entry(void)
{
    SPIN(3 * MS);
}

KEPT static void rehash(void)
{
    for (int i = 0; i < 3; i++) {
        hash_key();
        move_entry();
    }
}

KEPT static void save_page(void)
{
    usleep(40000);
}

KEPT static void handle(int number)
{
    HOTSPAN_SCOPE("request");
    parse();
    if (number % 20 != 7)
        return;
    requests[number].rehash_ns = -read_ns(CLOCK_THREAD_CPUTIME_ID);
    rehash();
    requests[number].rehash_ns += read_ns(CLOCK_THREAD_CPUTIME_ID);
    requests[number].sleep_ns = -read_ns(CLOCK_MONOTONIC);
    save_page();
    requests[number].sleep_ns += read_ns(CLOCK_MONOTONIC);
}

KEPT static void *wait_for_work(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_wait(&work, &lock);
    return unused;
}

int main(void)
{
    for (int i = 0; i < IDLE_THREADS; i++)
        pthread_create(&(pthread_t){0}, NULL, wait_for_work, NULL);
    for (int i = 0; i < REQUESTS; i++) {
        requests[i].start_ns = read_ns(CLOCK_REALTIME);
        handle(i);
        requests[i].stop_ns = read_ns(CLOCK_REALTIME);
    }
    puts("start,stop,rehash_ns,sleep_ns");
    for (int i = 0; i < REQUESTS; i++)
        printf("%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "\n", requests[i].start_ns,
               requests[i].stop_ns, requests[i].rehash_ns, requests[i].sleep_ns);
    return 0;
}
