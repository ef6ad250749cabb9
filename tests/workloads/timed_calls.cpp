/* Calls a function that leaves in some awkward way, and prints the count and the median duration of
 * the calls that returned.
 *
 *     timed_calls FUNCTION CALLS [THREADS]
 *
 * It prints "ready" and waits for a line or the end of its input first. With -DPLUGIN it is a
 * library, whose `plugin::serve` is called as the function `plugin`. */
#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <mutex>
#include <thread>
#include <unistd.h>
#include <vector>

#define APART extern "C" __attribute__((noipa))

static long now_ns()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static __attribute__((noipa)) void spin(long us)
{
    for (long end_ns = now_ns() + 1000 * us; now_ns() < end_ns;)
        continue;
}

#ifdef PLUGIN
namespace plugin
{
long serve(long number)
{
    spin(400);
    return number;
}
} // namespace plugin
#else
static thread_local jmp_buf escape;
static volatile long sink;

static inline __attribute__((always_inline)) void only_inlined(long number)
{
    sink = sink * number + 1;
}

APART long plain(long number)
{
    spin(number % 10 == 9 ? 1500 : 400);
    only_inlined(number);
    return number;
}

/* All take as long, or a few preempted calls would move the median from one of them to the next. */
#define EXIT(name)               \
    APART long name(long number) \
    {                            \
        spin(400);               \
        return number + sink;    \
    }
EXIT(first_exit)
EXIT(second_exit)
EXIT(third_exit)
EXIT(fourth_exit)
EXIT(fifth_exit)

APART long tail_calls(long number)
{
    return number % 3 ? third_exit(number) : first_exit(number);
}

APART long many_exits(long number)
{
    if (number % 5 < 2)
        return number % 5 ? second_exit(number) : first_exit(number);
    return number % 5 == 2   ? third_exit(number)
           : number % 5 == 3 ? fourth_exit(number)
                             : fifth_exit(number);
}

APART long through_pointer(long number)
{
    static long (*volatile next)(long) = third_exit;
    return next(number);
}

APART long recursive(long depth)
{
    spin(400);
    sink = depth ? recursive(depth - 1) : 0;
    return sink;
}

APART long throws(long number)
{
    spin(400);
    if (number % 4 == 1)
        throw number;
    return number;
}

APART long jumps(long number)
{
    spin(400);
    if (number % 4 == 1)
        longjmp(escape, 1);
    return number;
}

/* One call in 50 is long. */
APART long frequent(long number)
{
    spin(number % 50 ? 2 : 100);
    return number;
}

static std::vector<long> durations;
static std::mutex durations_lock;

static void time_call(long (*function)(long), long argument)
{
    long start_ns = now_ns();
    try {
        if (setjmp(escape))
            return;
        function(argument);
    } catch (long) {
        return;
    }
    long stop_ns = now_ns();
    std::lock_guard<std::mutex> guard(durations_lock);
    durations.push_back(stop_ns - start_ns);
}

static long (*find(const char *name))(long)
{
    const std::pair<const char *, long (*)(long)> functions[] = {
        {"plain", plain},         {"tail_calls", tail_calls}, {"many_exits", many_exits},
        {"recursive", recursive}, {"throws", throws},         {"through_pointer", through_pointer},
        {"jumps", jumps},         {"frequent", frequent}};
    for (auto function : functions)
        if (strcmp(function.first, name) == 0)
            return function.second;
    return (long (*)(long))dlsym(dlopen("./plugin.so", RTLD_NOW), "_ZN6plugin5serveEl");
}

int main(int count, char **words)
{
    long (*function)(long) = find(words[1]);
    puts("ready");
    fflush(stdout);
    getchar();
    long start_ns = now_ns();
    std::vector<std::thread> threads;
    for (int left = count > 3 ? atoi(words[3]) : 1; left; left--)
        threads.emplace_back([&] {
            for (long number = 0; number < atol(words[2]); number++)
                time_call(function, function == recursive ? 2 : number);
        });
    for (auto &thread : threads)
        thread.join();
    long ran_ns = now_ns() - start_ns;
    std::sort(durations.begin(), durations.end());
    printf("%zu %ld %ld\n", durations.size(), durations[durations.size() / 2], ran_ns);
}
#endif
