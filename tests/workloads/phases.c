/* Three phases that spend known shares of CPU time in known functions:
 *
 *     warmup    20%   fill_table 100%
 *     load      60%   hash_lookup 50%, parse_request 30%, checksum 20% (inlined in send_reply)
 *     cooldown  20%   write_report 100%
 *
 * usage: phases [CPU_SECONDS [--step]]
 *
 * Each phase is announced on standard output by its name, and the end by `done`. With --step the
 * program waits for a line of input after each announcement, so a script can label it exactly. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SEPARATE __attribute__((noinline))

/* Stays in the calling function for some CPU time, nearly all of it in user mode. */
#define WORK_FOR(seconds, state, step)                         \
    for (double end = cpu_now() + (seconds); cpu_now() < end;) \
        for (int turn = 0; turn < 100000; turn++)              \
    (state) = (step)

static volatile uint64_t result;
static int stepping;

static SEPARATE double cpu_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static SEPARATE void fill_table(double seconds)
{
    uint64_t seed = result;
    WORK_FOR(seconds, seed, (seed ^ seed >> 11) * 0x2545f4914f6cdd1dU + 1);
    result = seed;
}

static SEPARATE void hash_lookup(double seconds)
{
    uint64_t hash = result;
    WORK_FOR(seconds, hash, (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U + 3);
    result = hash;
}

static SEPARATE void parse_request(double seconds)
{
    uint64_t token = result;
    WORK_FOR(seconds, token, (token ^ token >> 7) * 1000003 + ' ');
    result = token;
}

static inline __attribute__((always_inline)) uint64_t checksum(uint64_t sum, double seconds)
{
    WORK_FOR(seconds, sum, (sum ^ sum >> 16) * 65521 + 7);
    return sum;
}

static SEPARATE void send_reply(double seconds)
{
    result = checksum(result, seconds);
}

static SEPARATE void write_report(double seconds)
{
    uint64_t column = result;
    WORK_FOR(seconds, column, (column ^ column >> 5) * 0x100000001b3U + 9);
    result = column;
}

static void announce(const char *phase)
{
    char line[80];
    puts(phase);
    fflush(stdout);
    if (stepping && !fgets(line, sizeof line, stdin))
        stepping = 0;
}

static SEPARATE void warmup(double seconds)
{
    announce("warmup");
    fill_table(seconds);
    result++;
}

static SEPARATE void load(double seconds)
{
    const int requests = seconds > 0.5 ? (int)(seconds * 4) : 2;
    announce("load");
    for (int request = 0; request < requests; request++) {
        parse_request(seconds / requests * 0.3);
        hash_lookup(seconds / requests * 0.5);
        send_reply(seconds / requests * 0.2);
    }
}

static SEPARATE void cooldown(double seconds)
{
    announce("cooldown");
    write_report(seconds);
    result++;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 5;
    stepping = argc > 2 && strcmp(argv[2], "--step") == 0;
    warmup(seconds * 0.2);
    load(seconds * 0.6);
    cooldown(seconds * 0.2);
    announce("done");
    return 0;
}
