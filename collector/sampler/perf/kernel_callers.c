#include "sampler/perf/kernel_callers.h"

#include <string.h>

#include "base/clock.h"
#include "base/id_map.h"

enum { MAX_CALLERS = 48, SHARE_TICKS = 256, UNPLACED_TICKS = 64, USUAL_CATCHES = 8 };
/* Credit lasts for about this many catches, and a catch speaks for this many times its weight on
 * either side. */
enum { MEMORY_CATCHES = 3, REACH_CATCHES = 4, STALE_SPACINGS = 8 };
enum { SETTLED_RUN = 4, CORRECTION_CATCHES = 8 };

#define HOLD_NS (90 * NS_PER_MS)
#define EVIDENCE_CPU_NS (40 * NS_PER_MS)
#define LONG_HOLD_NS (2 * NS_PER_SECOND)
#define LONGEST_PAUSE_NS (150 * NS_PER_MS)
#define FARTHEST_REACH_NS (200.0 * NS_PER_MS)
#define BALANCE_MEMORY_NS (4.0 * NS_PER_SECOND)
#define MAX_DEBT_NS (100.0 * NS_PER_MS)
#define OVERDRAFT_VARIANCES 1.5
#define SURPRISE 0.02

static void move_toward(double *mean, double value, double count)
{
    *mean += (value - *mean) / count;
}

static void free_caller(struct kernel_caller *caller)
{
    for (uint32_t i = 0; i < caller->depth; i++) {
        free((char *)caller->frames[i].name);
        free((char *)caller->frames[i].file);
    }
    free(caller->frames);
}

static struct kernel_caller *find_caller(const struct kernel_callers *callers, uint64_t hash)
{
    array_each (caller, &callers->callers)
        if (caller->hash == hash)
            return caller;
    return NULL;
}

static uint64_t hash_stack(const struct stack_record *stack)
{
    uint64_t hash = stack->root + 1;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame_record *frame = &stack->frames[i];
        hash = path_extend(hash, frame);
        if (frame->name)
            hash += hash_text(frame->name);
    }
    return hash ? hash : 1;
}

static struct kernel_caller *caller_for(struct kernel_callers *callers,
                                        const struct stack_record *stack, int64_t time_ns)
{
    uint64_t hash = hash_stack(stack);
    path_activity_note(&callers->activity, stack, (uint32_t)callers->ticks, time_ns);
    struct kernel_caller *caller = find_caller(callers, hash);
    if (caller) {
        caller->seen_ns = time_ns;
        return caller;
    }
    if (callers->callers.count < MAX_CALLERS)
        array_push(&callers->callers, (struct kernel_caller){0});
    caller = array_last(&callers->callers);
    array_each (other, &callers->callers)
        if (other->seen_ns < caller->seen_ns)
            caller = other;
    free_caller(caller);
    *caller = (struct kernel_caller){hash, memory_zeroed(stack->depth + 1, sizeof *caller->frames),
                                     stack->depth + 1, stack->root, .seen_ns = time_ns};
    caller->frames[0] = (struct frame_record){
        stream_writer_object(callers->writer, &(struct object_record){OBJECT_KERNEL, "[kernel]"}),
        0, memory_string("[kernel]")};
    for (uint32_t i = 0; i < stack->depth; i++) {
        caller->frames[i + 1] = stack->frames[i];
        if (stack->frames[i].name)
            caller->frames[i + 1].name = memory_string(stack->frames[i].name);
        if (stack->frames[i].file)
            caller->frames[i + 1].file = memory_string(stack->frames[i].file);
    }
    return caller;
}

/* `caller` may be NULL. */
static void write_tick(struct kernel_callers *callers, struct sample_record tick,
                       const struct kernel_caller *caller)
{
    double fading = 1 - MIN((double)callers->period_ns / BALANCE_MEMORY_NS, 0.5);
    callers->balance_ns *= fading;
    callers->variance *= fading;
    move_toward(&callers->unplaced_share, !caller, UNPLACED_TICKS);
    if (caller) {
        tick.stack = (struct stack_record){caller->frames, caller->depth, caller->root, true};
        callers->balance_ns -= (double)callers->period_ns;
    }
    stream_writer_sample(callers->writer, &tick);
}

static bool is_within_error(const struct kernel_callers *callers, double amount_ns)
{
    return amount_ns <= 0 || amount_ns * amount_ns <= OVERDRAFT_VARIANCES * callers->variance;
}

/* Whether brief calls are unlikely to silence so many ticks in a row. */
static bool is_surprising(const struct kernel_callers *callers, uint32_t run)
{
    double chance = 1;
    for (uint32_t i = 1; i < MIN(run, SETTLED_RUN * 4); i++)
        chance *= callers->kernel_share;
    return chance < SURPRISE;
}

static bool was_elsewhere(const struct kernel_callers *callers, const struct kernel_caller *caller,
                          int64_t time_ns)
{
    struct stack_record stack = {caller->frames + 1, caller->depth - 1};
    return path_activity_rules_out(&callers->activity, &stack, (uint32_t)callers->ticks, time_ns);
}

static struct kernel_caller *choose_long_call(struct kernel_callers *callers, bool may_overdraw,
                                              int64_t time_ns)
{
    struct kernel_caller *chosen = NULL;
    array_each (caller, &callers->callers)
        if (caller->long_calls && !was_elsewhere(callers, caller, time_ns) &&
            (!chosen || caller->credit_ns - caller->debt_ns > chosen->credit_ns - chosen->debt_ns))
            chosen = caller;
    double period_ns = (double)callers->period_ns;
    if (chosen && chosen->credit_ns > 0)
        chosen->credit_ns -= period_ns;
    else if (chosen && may_overdraw && chosen->debt_ns < REACH_CATCHES * callers->weight_ns)
        chosen->debt_ns += period_ns;
    else
        return NULL;
    return chosen;
}

/* A tick uses up a period of credit in all: a little more while much is left, and a little less
 * while little is, so that the credit neither piles up nor runs out. */
static struct kernel_caller *choose_brief_call(struct kernel_callers *callers, int64_t time_ns)
{
    double total_ns = 0, period_ns = (double)callers->period_ns;
    array_each (caller, &callers->callers)
        total_ns += caller->long_calls ? 0 : MAX(caller->credit_ns, 0);
    if (total_ns <= 0)
        return NULL;
    double usual_ns = MEMORY_CATCHES * MAX(callers->weight_ns, period_ns);
    double used = MIN(period_ns / (0.75 * total_ns + 0.25 * usual_ns), 0.9);
    struct kernel_caller *chosen = NULL;
    array_each (caller, &callers->callers) {
        if (caller->long_calls || caller->credit_ns <= 0)
            continue;
        caller->precedence += caller->credit_ns / total_ns;
        /* What is left of an old credit must not win by the precedence that it once gained. */
        if (caller->credit_ns * MAX_CALLERS >= total_ns / 2 &&
            (!chosen || caller->precedence > chosen->precedence) &&
            !was_elsewhere(callers, caller, time_ns))
            chosen = caller;
        caller->credit_ns *= 1 - used;
    }
    if (chosen) {
        chosen->precedence--;
        chosen->owed_ns -= period_ns;
    }
    return chosen;
}

static void place(struct kernel_callers *callers, const struct held_tick *tick, bool within_reach)
{
    struct kernel_caller *caller = NULL;
    uint32_t run = tick->run ? tick->run : callers->run;
    if (is_within_error(callers, (double)callers->period_ns / 2 - callers->balance_ns)) {
        bool surprising = is_surprising(callers, run);
        if (run > 1)
            caller = choose_long_call(callers, surprising, tick->record.time_ns);
        if (!caller && within_reach)
            caller = choose_brief_call(callers, tick->record.time_ns);
    }
    write_tick(callers, tick->record, caller);
}

/* Whether the thread has yet to run for long enough to show which paths had begun or ended. */
static bool awaits_samples(const struct kernel_callers *callers, const struct held_tick *tick)
{
    return (int64_t)(callers->ticks - tick->number) * callers->period_ns < EVIDENCE_CPU_NS;
}

static void drop_held(struct kernel_callers *callers, size_t count)
{
    callers->held.count -= count;
    if (count)
        memmove(callers->held.items, callers->held.items + count,
                callers->held.count * sizeof *callers->held.items);
}

/* Places ticks by the earlier catches alone. */
void kernel_callers_release(struct kernel_callers *callers, int64_t now_ns, bool probed)
{
    double period_ns = (double)callers->period_ns;
    bool stale = (double)(callers->ticks - callers->caught_at_tick) >
                 STALE_SPACINGS * callers->spacing + (double)HOLD_NS / period_ns;
    /* No catch is coming from a thread at rest, and a late record makes --keep spare its segment.
     */
    probed = probed && now_ns - callers->active_ns < HOLD_NS + 2 * callers->period_ns;
    size_t count = 0;
    array_each (tick, &callers->held) {
        bool within_reach = callers->reach_ns >= period_ns && !stale;
        bool in_long_call = !tick->run && callers->run >= SETTLED_RUN;
        bool next_may_reach = (double)(callers->held.count - count) * period_ns < FARTHEST_REACH_NS;
        bool awaits_catch = in_long_call || (!within_reach && next_may_reach);
        bool waits = probed && (awaits_catch || awaits_samples(callers, tick));
        if (tick->record.time_ns >= now_ns - (waits ? LONG_HOLD_NS : HOLD_NS))
            break;
        callers->reach_ns -= period_ns;
        place(callers, tick, within_reach);
        count++;
    }
    drop_held(callers, count);
}

void kernel_callers_finish(struct kernel_callers *callers)
{
    kernel_callers_release(callers, INT64_MAX, false);
    array_each (caller, &callers->callers)
        free_caller(caller);
    array_free(&callers->callers);
    array_free(&callers->held);
}

/* What a thread did before a long pause says nothing of what it does after. */
static void note_activity(struct kernel_callers *callers, int64_t time_ns)
{
    if (time_ns - callers->active_ns > LONGEST_PAUSE_NS + 2 * callers->period_ns) {
        kernel_callers_release(callers, INT64_MAX, false);
        array_each (caller, &callers->callers)
            caller->credit_ns = 0;
        callers->reach_ns = 0;
        callers->run = 0;
    }
    callers->active_ns = MAX(callers->active_ns, time_ns);
}

static void count_tick(struct kernel_callers *callers, bool silent, int64_t time_ns)
{
    note_activity(callers, time_ns);
    callers->ticks++;
    move_toward(&callers->kernel_share, silent, (double)MIN(callers->ticks, SHARE_TICKS));
}

/* Takes time that a caller has had out of its credit, and the rest out of the next. */
static void charge(struct kernel_caller *caller, double amount_ns)
{
    double paid_ns = caller->long_calls ? MIN(MAX(caller->credit_ns, 0), amount_ns) : 0;
    caller->credit_ns -= paid_ns;
    caller->debt_ns = MIN(caller->debt_ns + amount_ns - paid_ns, MAX_DEBT_NS);
}

static bool place_in_call(struct kernel_callers *callers, const struct sample_record *tick)
{
    if (tick->time_ns < callers->call_from_ns || tick->time_ns > callers->call_to_ns)
        return false;
    struct kernel_caller *caller = find_caller(callers, callers->call_hash);
    if (caller) {
        write_tick(callers, *tick, caller);
        charge(caller, (double)callers->period_ns);
    }
    return caller;
}

void kernel_callers_silent_tick(struct kernel_callers *callers, const struct sample_record *tick)
{
    count_tick(callers, true, tick->time_ns);
    callers->run++;
    if (!place_in_call(callers, tick))
        array_push(&callers->held, (struct held_tick){*tick, callers->ticks});
}

void kernel_callers_sample(struct kernel_callers *callers, const struct stack_record *returned_from,
                           int64_t time_ns)
{
    count_tick(callers, false, time_ns);
    for (size_t at = callers->held.count; at-- > 0 && !callers->held.items[at].run;)
        callers->held.items[at].run = callers->run;
    callers->run = 0;
    if (returned_from) {
        charge(caller_for(callers, returned_from, time_ns), (double)callers->period_ns);
        callers->balance_ns -= (double)callers->period_ns;
    }
}

/* Credit that comes seldom and in large amounts is partly lost, to the benefit of the rest. So a
 * caller's next credit makes up for what it has lately been given too little or too much. */
static double correction(struct kernel_caller *caller, double weight_ns)
{
    double most_ns = CORRECTION_CATCHES * weight_ns;
    caller->owed_ns = MIN(MAX(caller->owed_ns, -most_ns * 0.75), most_ns * 2);
    return caller->long_calls
               ? 1
               : 1 + (caller->owed_ns - caller->credit_ns) / (most_ns + caller->credit_ns);
}

static void credit(struct kernel_callers *callers, struct kernel_caller *caller, double weight_ns)
{
    double gap = (double)(callers->ticks - callers->caught_at_tick);
    double count = callers->weight_ns > 0 ? USUAL_CATCHES : 1;
    move_toward(&callers->weight_ns, weight_ns, count);
    move_toward(&callers->spacing, gap, count);
    /* After a long gap, what the brief calls had left belongs to the past. */
    if (callers->reach_ns < 0 || gap > STALE_SPACINGS / 2.0 * (callers->spacing + 1))
        array_each (other, &callers->callers)
            other->credit_ns *= other->long_calls;
    callers->caught_at_tick = callers->ticks;
    callers->reach_ns =
        REACH_CATCHES * MAX(MAX(callers->weight_ns, weight_ns), (double)callers->period_ns);
    callers->variance += weight_ns * weight_ns;
    /* A surplus beyond chance must not pay for later time that nothing explains. */
    if (is_within_error(callers, callers->balance_ns))
        callers->balance_ns += weight_ns;
    double paid_ns = MIN(caller->debt_ns, weight_ns);
    caller->debt_ns -= paid_ns;
    caller->credit_ns += (weight_ns - paid_ns) * correction(caller, weight_ns);
    caller->owed_ns += caller->long_calls ? 0 : weight_ns - paid_ns;
    caller->credit_ns = MIN(caller->credit_ns, MAX(2 * callers->reach_ns, MAX_DEBT_NS));
}

uint64_t kernel_callers_identify(struct kernel_callers *callers, const struct stack_record *stack,
                                 int64_t time_ns)
{
    return caller_for(callers, stack, time_ns)->hash;
}

void kernel_callers_catch(struct kernel_callers *callers, const struct kernel_catch *caught)
{
    struct kernel_caller *caller = find_caller(callers, caught->caller);
    if (!caller)
        return;
    note_activity(callers, caught->to_ns);
    if (caught->ran_ns >= callers->period_ns)
        caller->long_calls = true;
    else if (caught->ran_ns < callers->period_ns / 16)
        caller->long_calls = false;
    if (caught->weight_ns)
        credit(callers, caller, (double)caught->weight_ns);

    callers->call_hash = caller->hash;
    callers->call_from_ns = caught->from_ns;
    callers->call_to_ns = caught->to_ns;
    size_t kept = 0;
    array_each (tick, &callers->held)
        if (!place_in_call(callers, &tick->record))
            callers->held.items[kept++] = *tick;
    callers->held.count = kept;
    if (!caught->weight_ns)
        return;

    /* A run that has only begun may yet turn out to be a long call. */
    size_t count = 0;
    array_each (tick, &callers->held) {
        bool unsettled = !tick->run && callers->run < SETTLED_RUN;
        if (!caller->long_calls && (unsettled || awaits_samples(callers, tick)))
            break;
        count++;
    }
    for (size_t at = 0; at < count; at++)
        place(callers, &callers->held.items[at],
              (double)(count - 1 - at) * (double)callers->period_ns < callers->reach_ns);
    drop_held(callers, count);
}
