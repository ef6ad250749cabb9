/* timer_scenarios SCENARIO: uses <hotspan.h> in ways whose results are known. */
#define _GNU_SOURCE 1
#include <hotspan.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "scenario.h"

static void probe(const char *name, int64_t value)
{
    hotspan_probe_record(hotspan_probe_create(name, HOTSPAN_UNITS_COUNT), value);
}

static void recurse(int depth)
{
    HOTSPAN_SCOPE("recursion");
    if (depth > 1)
        recurse(depth - 1);
}

static void known(void)
{
    hotspan_timer *outer = hotspan_timer_create("outer");
    hotspan_delta *growth = hotspan_delta_create("growth", HOTSPAN_UNITS_BYTES);
    for (int i = 1; i <= 10; i++) {
        hotspan_timer_start(outer);
        for (int j = 0; j < 3; j++) {
            HOTSPAN_SCOPE("inner");
        }
        hotspan_delta_start(growth, 1000);
        hotspan_delta_stop(growth, 1000 + 10 * i - 30);
        hotspan_timer_stop(outer);
        probe("depth", i * i);
    }
    hotspan_delta *pieces = hotspan_delta_create("pieces", HOTSPAN_UNITS_WORDS);
    hotspan_delta_start(pieces, 0);
    hotspan_delta_pause(pieces, 5);
    hotspan_delta_start(pieces, 100);
    hotspan_delta_pause(pieces, 107);
    hotspan_delta_record(pieces);
    recurse(4);
}

/* Prints the least and the most time that a paused timer can have run, by the program's clock. */
static void bracketed(void)
{
    hotspan_timer *timer = hotspan_timer_create("naps");
    long long least_ns = 0, most_ns = 0;
    for (int i = 0; i < 3; i++) {
        most_ns -= now_ns(CLOCK_MONOTONIC);
        hotspan_timer_start(timer);
        least_ns -= now_ns(CLOCK_MONOTONIC);
        usleep(40000);
        least_ns += now_ns(CLOCK_MONOTONIC);
        hotspan_timer_pause(timer);
        most_ns += now_ns(CLOCK_MONOTONIC);
        usleep(20000);
    }
    hotspan_timer_record(timer);
    printf("%lld %lld\n", least_ns, most_ns);
}

static void *work_briefly(void *handed_over)
{
    hotspan_timer *timer = hotspan_timer_create("threaded");
    for (int i = 0; i < 300; i++) {
        hotspan_timer_start(timer);
        hotspan_timer_stop(timer);
    }
    hotspan_timer_stateless_stop(hotspan_timer_create("handed over"),
                                 *(hotspan_timer_state *)handed_over);
    /* The next thread inherits this one's memory, and must not inherit the measurement. */
    hotspan_delta *left = hotspan_delta_create("left paused", HOTSPAN_UNITS_COUNT);
    hotspan_delta_record(left);
    hotspan_delta_start(left, 0);
    hotspan_delta_pause(left, 1);
    return NULL;
}

static void threads(void)
{
    hotspan_timer *timer = hotspan_timer_create("handed over");
    for (int wave = 0; wave < 10; wave++) {
        hotspan_timer_state state = hotspan_timer_stateless_start(timer);
        pthread_t workers[8];
        for (int i = 0; i < 8; i++)
            workers[i] = start_thread(work_briefly, &state);
        for (int i = 0; i < 8; i++)
            pthread_join(workers[i], NULL);
    }
    printf("%d\n", getpid());
}

static void executed(void)
{
    probe("after exec", 1);
}

static void children(void)
{
    HOTSPAN_SCOPE("parent");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int i = 1; i <= 30; i++) {
        pid_t child = fork();
        if (child) {
            status_of(child);
            continue;
        }
        probe("child", i);
        if (i % 3 == 0)
            raise(SIGKILL);
        if (i % 3 == 1)
            execl("/proc/self/exe", "timer_scenarios", "executed", NULL);
        _exit(0);
    }
}

static void crash(void)
{
    probe("last words", 42);
    raise(SIGKILL);
}

static atomic_int interruptions;

static void on_alarm(int number)
{
    (void)number;
    HOTSPAN_SCOPE("handler"); /* NOLINT(bugprone-signal-handler): the library promises it */
    interruptions++;
}

static void signals(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    hotspan_probe *loop = hotspan_probe_create("loop", HOTSPAN_UNITS_COUNT);
    int rounds = 0;
    for (; rounds < 500000; rounds++)
        hotspan_probe_record(loop, 1);
    while (!interruptions)
        usleep(100);
    signal(SIGALRM, SIG_IGN);
    printf("%d %d\n", rounds, interruptions);
}

__attribute__((noinline)) static void while_paused(void)
{
    burn_ms(100);
}

__attribute__((noinline)) static void while_resumed(void)
{
    burn_ms(101);
}

static void pausing(void)
{
    hotspan_pause();
    while_paused();
    hotspan_resume();
    probe("resumed", 1);
    while_resumed();
    hotspan_pause();
    while_paused();
}

/* Records its id in the outer PID namespace, whose /proc it still sees. */
static void *work_in_namespace(void *name)
{
    char path[64] = "";
    CHECK(readlink("/proc/thread-self", path, sizeof path - 1) > 0);
    long outer_tid = strtol(strrchr(path, '/') + 1, NULL, 10);
    CHECK(outer_tid != gettid());
    probe(name, outer_tid);
    if (strcmp(name, "lasting") == 0)
        usleep(600000);
    return NULL;
}

static void named_threads(void)
{
    pthread_t brief[] = {start_thread(work_in_namespace, "first"),
                         start_thread(work_in_namespace, "second")};
    pthread_join(brief[0], NULL);
    pthread_join(brief[1], NULL);
    pthread_join(start_thread(work_in_namespace, "lasting"), NULL);
    _exit(0); /* LeakSanitizer would look for our threads in the outer /proc */
}

static void too_many(void)
{
    for (int i = 0; i < 16400; i++) {
        char name[16];
        snprintf(name, sizeof name, "p%d", i);
        hotspan_probe *made = hotspan_probe_create(name, HOTSPAN_UNITS_COUNT);
        if (i >= 16380)
            hotspan_probe_record(made, i);
    }
}

/* Obeys lines of "VERB COUNT", and answers each with whether it is being recorded. */
static void serve(void)
{
    hotspan_probe *served = hotspan_probe_create("served", HOTSPAN_UNITS_COUNT);
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        long count = strtol(line + strcspn(line, " "), NULL, 10);
        if (strncmp(line, "record", 6) == 0) {
            for (long i = 0; i < count; i++)
                hotspan_probe_record(served, 1);
        } else if (strncmp(line, "close", 5) == 0) {
            closefrom(3);
        } else if (strncmp(line, "start", 5) == 0) {
            hotspan_timer_start(hotspan_timer_create("long"));
        } else if (strncmp(line, "stop", 4) == 0) {
            hotspan_timer_stop(hotspan_timer_create("long"));
        } else {
            pid_t child = fork();
            if (!child) {
                probe("child", count);
                execl("/proc/self/exe", "timer_scenarios", "executed", NULL);
            }
            CHECK(status_of(child) == 0);
        }
        puts(hotspan_timer_stateless_start(NULL).ticks ? "on" : "off");
        fflush(stdout);
    }
}

static void flood(void)
{
    hotspan_probe *probe = hotspan_probe_create("noise", HOTSPAN_UNITS_COUNT);
    for (int i = 0; i < 500000; i++)
        hotspan_probe_record(probe, random());
}

static jmp_buf escape;

__attribute__((noinline)) static void jump_out(void)
{
    HOTSPAN_SCOPE("left by longjmp");
    volatile char deep[4096] = "";
    longjmp(escape, 1 + deep[0]);
}

__attribute__((noinline)) static void exit_inside(void)
{
    HOTSPAN_SCOPE("inner");
    usleep(20000);
    exit(0);
}

static void exiting(void)
{
    HOTSPAN_SCOPE("outer");
    hotspan_timer_start(hotspan_timer_create("started"));
    hotspan_timer_start(hotspan_timer_create("stopped"));
    hotspan_timer_stop(hotspan_timer_create("stopped"));
    if (!setjmp(escape))
        jump_out();
    exit_inside();
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {SCENARIO(flood),         SCENARIO(exiting),
                                         SCENARIO(known),         SCENARIO(bracketed),
                                         SCENARIO(threads),       SCENARIO(children),
                                         SCENARIO(executed),      SCENARIO(crash),
                                         SCENARIO(signals),       SCENARIO(pausing),
                                         SCENARIO(too_many),      SCENARIO(serve),
                                         SCENARIO(named_threads), {0}};
    return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}
