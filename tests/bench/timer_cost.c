/* What libhotspan's timers cost. Run it alone, and under `hotspan record`. Prints one JSON object.
 *
 *     timer_cost cost [ROUNDS]                  a start and a stop, against two bare clock reads
 *     timer_cost rate [EVENTS_PER_S [SECONDS]]  makes events of the timer "rate" at a steady pace
 */
#include <hotspan.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Rounds are short and spaced, so that a collector keeps up and no dropped event is timed. */
enum { PAIRS_PER_ROUND = 5000, REST_NS = 2000000, MAX_ROUNDS = 100000, RATE_STEPS_PER_S = 1000 };

static bool uses_tsc;
static hotspan_timer *timer;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void sleep_until(int64_t time_ns)
{
    struct timespec until = {time_ns / 1000000000, time_ns % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static bool kernel_uses_tsc(void)
{
    char name[16] = "";
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "r");
    bool found = file && fgets(name, sizeof name, file) && strcmp(name, "tsc\n") == 0;
    if (file)
        fclose(file);
    return found;
}

static void bare_reads(void)
{
#ifdef __x86_64__
    if (uses_tsc) {
        for (int i = 0; i < PAIRS_PER_ROUND; i++) {
            __asm__ volatile("" : : "r"(__builtin_ia32_rdtsc()));
            __asm__ volatile("" : : "r"(__builtin_ia32_rdtsc()));
        }
        return;
    }
#endif
    for (int i = 0; i < 2 * PAIRS_PER_ROUND; i++)
        now_ns();
}

static void stateful_pairs(void)
{
    for (int i = 0; i < PAIRS_PER_ROUND; i++) {
        hotspan_timer_start(timer);
        hotspan_timer_stop(timer);
    }
}

static void stateless_pairs(void)
{
    for (int i = 0; i < PAIRS_PER_ROUND; i++)
        hotspan_timer_stateless_stop(timer, hotspan_timer_stateless_start(timer));
}

static void scopes(void)
{
    for (int i = 0; i < PAIRS_PER_ROUND; i++) {
        HOTSPAN_SCOPE("cost");
    }
}

static double ns_per_pair(void (*pairs)(void))
{
    int64_t start_ns = now_ns();
    pairs();
    return (double)(now_ns() - start_ns) / PAIRS_PER_ROUND;
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void print_spread(const char *name, const char *figure, double *values, long count)
{
    qsort(values, (size_t)count, sizeof *values, compare);
    printf(", \"%s_%s\": {\"p25\": %.3f, \"median\": %.3f, \"p75\": %.3f}", name, figure,
           values[count / 4], values[count / 2], values[count * 3 / 4]);
}

static void compare_with_bare_reads(const char *name, void (*pairs)(void), long rounds)
{
    static double times_ns[MAX_ROUNDS], ratios[MAX_ROUNDS];
    for (long round = 0; round < rounds; round++) {
        sleep_until(now_ns() + REST_NS);
        bare_reads(); /* wakes the processor up */
        double bare_ns = ns_per_pair(bare_reads);
        times_ns[round] = ns_per_pair(pairs);
        ratios[round] = times_ns[round] / bare_ns;
    }
    print_spread(name, "ns", times_ns, rounds);
    print_spread(name, "ratio", ratios, rounds);
}

static void measure_cost(long rounds)
{
    timer = hotspan_timer_create("cost");
    uses_tsc = kernel_uses_tsc();
    printf("{\"clock\": \"%s\", \"recorded\": %s, \"events\": %ld", uses_tsc ? "tsc" : "monotonic",
           hotspan_timer_stateless_start(timer).ticks ? "true" : "false",
           3 * rounds * PAIRS_PER_ROUND);
    compare_with_bare_reads("bare", bare_reads, rounds);
    compare_with_bare_reads("stateful", stateful_pairs, rounds);
    compare_with_bare_reads("stateless", stateless_pairs, rounds);
    compare_with_bare_reads("scope", scopes, rounds);
    puts("}");
}

static void keep_pace(long events_per_s, long seconds)
{
    timer = hotspan_timer_create("rate");
    int64_t start_ns = now_ns(), events = 0;
    for (int64_t step = 1; step <= seconds * RATE_STEPS_PER_S; step++) {
        for (; events < step * events_per_s / RATE_STEPS_PER_S; events++) {
            hotspan_timer_start(timer);
            hotspan_timer_stop(timer);
        }
        sleep_until(start_ns + step * (1000000000 / RATE_STEPS_PER_S));
    }
    printf("{\"events\": %lld, \"events_per_s\": %.0f}\n", (long long)events,
           (double)events * 1e9 / (double)(now_ns() - start_ns));
}

int main(int argc, char **argv)
{
    bool cost = argc > 1 && strcmp(argv[1], "cost") == 0;
    bool rate = argc > 1 && strcmp(argv[1], "rate") == 0;
    long amount = argc > 2 ? strtol(argv[2], NULL, 10) : cost ? 300 : 1000000;
    long seconds = argc > 3 ? strtol(argv[3], NULL, 10) : 5;
    if (cost && amount > 0 && amount <= MAX_ROUNDS) {
        measure_cost(amount);
    } else if (rate && amount > 0 && seconds > 0) {
        keep_pace(amount, seconds);
    } else {
        fputs("usage: timer_cost cost [ROUNDS] | rate [EVENTS_PER_S [SECONDS]]\n", stderr);
        return 2;
    }
    return 0;
}
