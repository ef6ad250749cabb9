#include "analysis/idleness.h"

#include <string.h>

#include "analysis/call_site.h"
#include "base/clock.h"

enum { POOL_THREADS = 4 };
static const double pool_resting_share = 0.8, lone_resting_share = 0.99;
static const double long_rest_ns = 0.5 * NS_PER_SECOND, long_rest_share = 0.25;

/* Where a thread waits most, over its whole life and whatever the filter. */
struct habit {
    uint32_t stack; /* or NO_ID */
    double wait_ns, life_ns;
    size_t wait_count;
    int64_t longest_ns, middle_of_longest_ns;
    bool is_work;
};

static double span_ns(const struct profile *profile, const struct profile_thread *thread,
                      size_t span)
{
    return (double)profile_span_end_ns(profile, thread, span) -
           (double)thread->spans.items[span].start_ns;
}

/* `wait_ns` is scratch, by stack, which comes and goes zeroed. */
static struct habit find_habit(const struct profile *profile, const struct profile_thread *thread,
                               double *wait_ns)
{
    struct habit habit = {.stack = NO_ID};
    const struct profile_span *spans = thread->spans.items;
    for (size_t i = 0; i < thread->spans.count; i++) {
        double ns = span_ns(profile, thread, i);
        habit.life_ns += spans[i].state == THREAD_ABSENT ? 0 : ns;
        if (spans[i].state == THREAD_BLOCKED && (wait_ns[spans[i].stack] += ns) > habit.wait_ns) {
            habit.stack = spans[i].stack;
            habit.wait_ns = wait_ns[habit.stack];
        }
    }
    for (size_t i = 0; i < thread->spans.count; i++) {
        wait_ns[spans[i].stack] = 0;
        if (spans[i].state != THREAD_BLOCKED || spans[i].stack != habit.stack)
            continue;
        habit.wait_count++;
        int64_t ns = profile_span_end_ns(profile, thread, i) - spans[i].start_ns;
        if (ns > habit.longest_ns) {
            habit.longest_ns = ns;
            habit.middle_of_longest_ns = spans[i].start_ns + ns / 2;
        }
    }
    return habit;
}

/* Nobody waits for work in a lock or in output. */
static bool is_hindrance(const struct profile *profile, uint32_t stack)
{
    static const char *const words[] = {"mutex", "rwlock", "_lock", "flock", "barrier",
                                        "sync",  "write",  "pread", "send",  "connect"};
    struct function_list path = {0};
    fold_stack_path(profile, stack, &path);
    const char *name =
        path.count ? function_name(profile, path.items[call_site_of_wait(profile, &path)]) : "";
    array_free(&path);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(name, words[i]))
            return true;
    return false;
}

/* A wait inside a timer is part of the work. One with no stack may be, on a thread with timers. */
static void mark_timed_habits(const struct profile *profile, struct habit *habits)
{
    array_each (timer, &profile->timers) {
        for (size_t i = 0; i < timer->events.count && timer->record.kind == TIMER_TIMER; i++) {
            const struct profile_event *event = &timer->events.items[i];
            struct habit *habit = &habits[event->thread];
            habit->is_work |=
                habit->stack == STACK_EMPTY ||
                (!event->stretch_count && event->start_ns <= habit->middle_of_longest_ns &&
                 habit->middle_of_longest_ns < event->stop_ns);
        }
    }
}

static bool rests_mostly(const struct habit *habit)
{
    return habit->stack != NO_ID && !habit->is_work &&
           habit->wait_ns >= pool_resting_share * habit->life_ns;
}

static bool hardly_wakes(const struct habit *habit)
{
    return rests_mostly(habit) && habit->wait_ns >= lone_resting_share * habit->life_ns &&
           habit->wait_ns / (double)habit->wait_count >=
               MIN(long_rest_ns, long_rest_share * habit->life_ns);
}

static void find_rests(const struct profile *profile, struct thread_idleness *threads)
{
    size_t count = profile->threads.count;
    struct habit *habits = memory_zeroed(count + 1, sizeof *habits);
    double *scratch = memory_zeroed(profile->stacks.count, sizeof *scratch);
    for (size_t i = 0; i < count; i++) {
        habits[i] = find_habit(profile, &profile->threads.items[i], scratch);
        habits[i].is_work = rests_mostly(&habits[i]) && is_hindrance(profile, habits[i].stack);
    }
    free(scratch);
    mark_timed_habits(profile, habits);

    uint32_t *resting = memory_zeroed(profile->stacks.count, sizeof *resting);
    bool some_thread_works = false;
    for (size_t i = 0; i < count; i++) {
        if (rests_mostly(&habits[i]))
            resting[habits[i].stack]++;
        some_thread_works |= habits[i].life_ns > 0 && !hardly_wakes(&habits[i]);
    }
    for (size_t i = 0; i < count; i++) {
        threads[i].in_pool = rests_mostly(&habits[i]) && resting[habits[i].stack] >= POOL_THREADS;
        bool rests = threads[i].in_pool || (some_thread_works && hardly_wakes(&habits[i]));
        threads[i].rest_stack = rests ? habits[i].stack : NO_ID;
    }
    free(resting);
    free(habits);
}

struct thread_activity {
    bool ran, waited;
    uint32_t stack; /* of its last wait */
};

static void note_activity(void *context, const struct span_piece *piece)
{
    struct thread_activity *activity = context;
    *(piece->state == THREAD_BLOCKED ? &activity->waited : &activity->ran) = true;
    activity->stack = piece->stack;
}

static void find_dormant(const struct selection *selection, struct thread_idleness *threads)
{
    const struct profile *profile = selection->profile;
    bool some_thread_ran = false;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        struct thread_activity activity = {.ran = selection->threads.items[i].value > 0};
        if (!activity.ran)
            selection_each_span(selection, i, 0, INT64_MAX, note_activity, &activity);
        threads[i].dormant =
            !activity.ran && activity.waited && !is_hindrance(profile, activity.stack);
        some_thread_ran |= activity.ran;
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        threads[i].dormant &= some_thread_ran;
}

struct thread_idleness *idleness_find(const struct selection *selection)
{
    struct thread_idleness *threads =
        memory_zeroed(selection->profile->threads.count + 1, sizeof *threads);
    find_rests(selection->profile, threads);
    if (!selection->by_stack_or_cpu)
        find_dormant(selection, threads);
    return threads;
}
