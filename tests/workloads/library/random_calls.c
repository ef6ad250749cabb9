/* random_calls valid|invalid SEED: makes seeded random calls on four threads. After valid ones it
 * prints what a simple model expects: "NAME COUNT SUM MIN MAX", or "NAME COUNT" for a timer. */
#include <hotspan.h>
#include <inttypes.h>
#include <pmc.h>
#include <pstat.h>
#include <stdbool.h>

#include "scenario.h"

enum { THREADS = 4, NAMES = 5, CALLS = 10000 };
enum kind { TIMER, DELTA, PROBE, KINDS };
enum phase { IDLE, RUNNING, PAUSED };

struct tally {
    int64_t count, sum, min, max;
};

struct model {
    enum phase phase;
    int64_t started_at, total;
    bool in_flight;
    hotspan_timer_state timer_state;
    hotspan_delta_state delta_state;
    int64_t flight_value;
};

static const char *const PREFIXES[KINDS] = {"timer", "delta", "probe"};
static struct tally tallies[KINDS][NAMES];
static pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;

static void expect(enum kind kind, int index, int64_t value)
{
    pthread_mutex_lock(&tally_lock);
    struct tally *tally = &tallies[kind][index];
    tally->min = !tally->count || value < tally->min ? value : tally->min;
    tally->max = !tally->count || value > tally->max ? value : tally->max;
    tally->count++;
    tally->sum += value;
    pthread_mutex_unlock(&tally_lock);
}

static void *handle_of(enum kind kind, int index)
{
    char name[16];
    snprintf(name, sizeof name, "%s%d", PREFIXES[kind], index);
    if (kind == TIMER)
        return hotspan_timer_create(name);
    if (kind == DELTA)
        return hotspan_delta_create(name, HOTSPAN_UNITS_BYTES);
    return hotspan_probe_create(name, HOTSPAN_UNITS_COUNT);
}

static void step_stateless(struct model *model, enum kind kind, int index, int64_t value)
{
    void *handle = handle_of(kind, index);
    model->in_flight = !model->in_flight;
    if (model->in_flight) {
        model->flight_value = value;
        if (kind == TIMER)
            model->timer_state = hotspan_timer_stateless_start(handle);
        else
            model->delta_state = hotspan_delta_stateless_start(handle, value);
        return;
    }
    kind == TIMER ? hotspan_timer_stateless_stop(handle, model->timer_state)
                  : hotspan_delta_stateless_stop(handle, model->delta_state, value);
    expect(kind, index, value - model->flight_value);
}

static void step_stateful(struct model *model, enum kind kind, int index, int64_t value, bool ends)
{
    void *handle = handle_of(kind, index);
    if (model->phase == IDLE || (model->phase == PAUSED && !ends)) {
        kind == TIMER ? hotspan_timer_start(handle) : hotspan_delta_start(handle, value);
        model->started_at = value;
        model->phase = RUNNING;
        return;
    }
    if (model->phase == PAUSED) {
        kind == TIMER ? hotspan_timer_record(handle) : hotspan_delta_record(handle);
    } else {
        model->total += value - model->started_at;
        if (ends)
            kind == TIMER ? hotspan_timer_stop(handle) : hotspan_delta_stop(handle, value);
        else
            kind == TIMER ? hotspan_timer_pause(handle) : hotspan_delta_pause(handle, value);
    }
    model->phase = ends ? IDLE : PAUSED;
    if (ends) {
        expect(kind, index, model->total);
        model->total = 0;
    }
}

static void *call_validly(void *seed)
{
    struct model models[KINDS][NAMES] = {{{0}}};
    for (int i = 0; i < CALLS; i++) {
        enum kind kind = rand_r(seed) % KINDS;
        int index = rand_r(seed) % NAMES, choice = rand_r(seed) % 5;
        int64_t value = (int64_t)(rand_r(seed) % 2000001 - 1000000) * 100003;
        if (kind == PROBE) {
            hotspan_probe_record(handle_of(kind, index), value);
            expect(kind, index, value);
        } else if (choice == 0) {
            step_stateless(&models[kind][index], kind, index, value);
        } else {
            step_stateful(&models[kind][index], kind, index, value, choice % 2);
        }
    }
    return NULL;
}

static void call_timers_anyhow(unsigned *seed, void *handle, int64_t value)
{
    hotspan_timer_state state = hotspan_timer_stateless_start(handle);
    /* clang-format off */
    switch (rand_r(seed) % 13) {
    case 0: hotspan_timer_start(handle); break;
    case 1: hotspan_timer_stop(handle); break;
    case 2: hotspan_timer_pause(handle); break;
    case 3: hotspan_timer_record(handle); break;
    case 4: hotspan_delta_start(handle, value); break;
    case 5: hotspan_delta_stop(handle, value); break;
    case 6: hotspan_delta_pause(handle, value); break;
    case 7: hotspan_delta_record(handle); break;
    case 8: hotspan_delta_stateless_stop(handle, ~value, value); break;
    case 9: hotspan_probe_record(handle, value); break;
    case 10: hotspan_probe_create(NULL, (enum hotspan_units)(value & 7)); break;
    case 11: value % 2 ? hotspan_pause() : hotspan_resume(); break;
    default:
        state.ticks = (uint64_t)value;
        state.tid = value % 2 ? (int32_t)value : state.tid;
        hotspan_timer_stateless_stop(handle, state);
    }
    /* clang-format on */
}

static void call_statuses_anyhow(unsigned *seed)
{
    static const char *const names[] = {"a", "b", NULL};
    int registers[] = {rand_r(seed) % 4 - 1, 1}, count = rand_r(seed) % 4 - 1, handle = count;
    /* clang-format off */
    switch (rand_r(seed) % 8) {
    case 0: pstat_init(count, rand_r(seed) % 4, names); break;
    case 1: pstat_terminate(); break;
    case 2: pstat_free(rand_r(seed) - RAND_MAX / 2); break;
    case 3: pmc_writelog(0); pmc_flush_logfile(); break;
    case 4: pmc_configure_logfile(-1 - rand_r(seed) % 2); pmc_close_logfile(); break;
    default:
        pstat_allocate(names[rand_r(seed) % 3], rand_r(seed) % 40 - 1, count, registers, &handle);
        if (count % 2)
            pstat_free(handle);
    }
    /* clang-format on */
}

static void *call_anyhow(void *seed)
{
    static const int64_t values[] = {INT64_MIN, INT64_MAX, -1, 0, 1, 123456789};
    for (int i = 0; i < CALLS; i++) {
        void *handles[] = {NULL, seed, handle_of(rand_r(seed) % KINDS, 0), handle_of(TIMER, 1)};
        call_timers_anyhow(seed, handles[rand_r(seed) % 4], values[rand_r(seed) % 6]);
        call_statuses_anyhow(seed);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    unsigned seeds[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        seeds[i] = (unsigned)strtoul(argv[2], NULL, 10) * THREADS + (unsigned)i;
        threads[i] = start_thread(strcmp(argv[1], "valid") ? call_anyhow : call_validly, &seeds[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int kind = 0; kind < KINDS; kind++) {
        for (int i = 0; i < NAMES; i++) {
            const struct tally *tally = &tallies[kind][i];
            printf("%s%d %" PRId64, PREFIXES[kind], i, tally->count);
            if (kind != TIMER)
                printf(" %" PRId64 " %" PRId64 " %" PRId64, tally->sum, tally->min, tally->max);
            putchar('\n');
        }
    }
    return 0;
}
