#include "analysis/nesting.h"

#include "analysis/saturating.h"
#include "base/id_map.h"

/* Bounds the search for a parent where timers overlap without nesting. */
enum { MOST_CANDIDATES = 64 };

/* An event, or one of the stretches of an event with pauses. */
struct piece {
    int64_t start_ns, stop_ns;
    uint32_t timer, event;
    bool begins_event;
};

/* Pieces in order: those of a timer's events without pauses, or else all that are `paused`. */
struct source {
    struct piece piece;
    size_t next;
    bool is_paused;
};

struct open_piece {
    int64_t stop_ns;
    int64_t covered_to_ns; /* by the timers inside it */
    uint32_t timer;
    uint32_t group;       /* or NO_ID */
    uint32_t kept_parent; /* the nearest timer around it whose event is kept, or NO_ID */
};

struct open_pieces {
    ARRAY_OF(struct open_piece);
};

struct nesting_sweep {
    const struct selection *selection;
    struct nesting nesting;
    ARRAY(struct piece) paused;
    ARRAY(struct source) heap;
    struct open_pieces *threads;
    struct id_map group_ids;
    uint32_t *last_groups; /* by timer, plus one: saves most look-ups */
};

/* Whatever can hold another comes before it. */
static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return a->stop_ns != b->stop_ns ? COMPARE(b->stop_ns, a->stop_ns) : COMPARE(a->timer, b->timer);
}

static bool has_pauses(const struct profile_timer *timer, const struct profile_event *event)
{
    return timer->record.kind == TIMER_TIMER && event->stretch_count;
}

static bool advance(const struct nesting_sweep *sweep, struct source *source)
{
    if (source->is_paused) {
        if (source->next == sweep->paused.count)
            return false;
        source->piece = sweep->paused.items[source->next++];
        return true;
    }
    uint32_t id = source->piece.timer;
    const struct profile_timer *timer = &sweep->selection->profile->timers.items[id];
    while (source->next < timer->events.count) {
        struct profile_event event = profile_event_at(timer, source->next++);
        if (!has_pauses(timer, &event)) {
            source->piece = (struct piece){event.start_ns, event.stop_ns, id,
                                           (uint32_t)(source->next - 1), true};
            return true;
        }
    }
    return false;
}

static void sift_down(struct nesting_sweep *sweep, size_t at)
{
    struct source *heap = sweep->heap.items;
    for (size_t child; (child = 2 * at + 1) < sweep->heap.count; at = child) {
        child += child + 1 < sweep->heap.count &&
                 compare_pieces(&heap[child + 1].piece, &heap[child].piece) < 0;
        if (compare_pieces(&heap[at].piece, &heap[child].piece) <= 0)
            break;
        struct source moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

static void gather_paused(struct nesting_sweep *sweep, uint32_t id)
{
    const struct profile_timer *timer = &sweep->selection->profile->timers.items[id];
    for (uint32_t i = 0; i < timer->events.count && timer->stretches.count; i++) {
        struct profile_event event = profile_event_at(timer, i);
        for (uint32_t j = 0; j < event.stretch_count && has_pauses(timer, &event); j++) {
            struct profile_stretch stretch = timer->stretches.items[event.first_stretch + j];
            array_push(&sweep->paused,
                       (struct piece){stretch.start_ns, stretch.stop_ns, id, i, j == 0});
        }
    }
}

static void add_source(struct nesting_sweep *sweep, struct source source)
{
    if (advance(sweep, &source))
        array_push(&sweep->heap, source);
}

static void begin_sweep(struct nesting_sweep *sweep)
{
    const struct profile *profile = sweep->selection->profile;
    for (uint32_t id = 0; id < profile->timers.count; id++) {
        size_t count = profile->timers.items[id].events.count;
        uint32_t *groups = memory_zeroed(count + 1, sizeof *groups);
        for (size_t i = 0; i < count; i++)
            groups[i] = NO_ID;
        array_push(&sweep->nesting.event_groups, groups);
        gather_paused(sweep, id);
        add_source(sweep, (struct source){.piece.timer = id});
    }
    array_sort(&sweep->paused, compare_pieces);
    add_source(sweep, (struct source){.is_paused = true});
    for (size_t i = sweep->heap.count; i-- > 0;)
        sift_down(sweep, i);
}

static uint32_t find_group(struct nesting_sweep *sweep, uint32_t timer, uint32_t parent)
{
    uint32_t last = sweep->last_groups[timer];
    if (last && sweep->nesting.groups.items[last - 1].parent == parent)
        return last - 1;
    uint32_t group = id_map_get(&sweep->group_ids, id_map_key(timer, parent));
    if (group == NO_ID) {
        group = (uint32_t)sweep->nesting.groups.count;
        id_map_put(&sweep->group_ids, id_map_key(timer, parent), group);
        array_push(&sweep->nesting.groups, (struct nesting_group){timer, parent});
    }
    sweep->last_groups[timer] = group + 1;
    return group;
}

/* The innermost open piece that holds this one, or NULL; `*recurses` if one of its own timer does.
 */
static struct open_piece *find_holder(struct open_pieces *open, const struct piece *piece,
                                      bool *recurses)
{
    while (open->count && array_last(open)->stop_ns <= piece->start_ns)
        open->count--;
    struct open_piece *holder = NULL;
    for (size_t i = open->count; i-- > 0 && open->count - i <= MOST_CANDIDATES && !*recurses;) {
        struct open_piece *candidate = &open->items[i];
        if (candidate->stop_ns < piece->stop_ns || candidate->stop_ns <= piece->start_ns)
            continue;
        holder = holder ? holder : candidate;
        *recurses = candidate->timer == piece->timer && candidate->group != NO_ID;
    }
    return holder;
}

static void take_from_holder(struct nesting_sweep *sweep, struct open_piece *holder,
                             const struct piece *piece)
{
    int64_t ns = piece->stop_ns - MAX(piece->start_ns, holder->covered_to_ns);
    if (ns <= 0 || holder->group == NO_ID)
        return;
    holder->covered_to_ns = piece->stop_ns;
    saturating_add(&sweep->nesting.groups.items[holder->group].self_ns, -ns);
}

static void place_piece(struct nesting_sweep *sweep, const struct piece *piece)
{
    const struct profile_timer *timer = &sweep->selection->profile->timers.items[piece->timer];
    struct profile_event event = profile_event_at(timer, piece->event);
    struct open_pieces *open = &sweep->threads[event.thread];
    bool recurses = false;
    struct open_piece *holder = find_holder(open, piece, &recurses);
    uint32_t parent = NO_ID;
    if (holder)
        parent = holder->group != NO_ID && holder->timer != piece->timer ? holder->timer
                                                                         : holder->kept_parent;

    uint32_t *group = &sweep->nesting.event_groups.items[piece->timer][piece->event];
    if (piece->begins_event &&
        selection_keeps_event(sweep->selection, event.thread, event.start_ns)) {
        *group = find_group(sweep, piece->timer, parent == piece->timer ? NO_ID : parent);
        struct nesting_group *found = &sweep->nesting.groups.items[*group];
        found->count++;
        saturating_add(&found->self_ns, event.value);
        saturating_add(&found->total_ns, recurses ? 0 : event.value);
    }
    if (timer->record.kind != TIMER_TIMER)
        return;
    if (holder)
        take_from_holder(sweep, holder, piece);
    if (!(event.flags & EVENT_UNNESTED))
        array_push(open, (struct open_piece){piece->stop_ns, piece->start_ns, piece->timer, *group,
                                             parent});
}

struct nesting nesting_of(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct nesting_sweep sweep = {
        .selection = selection,
        .threads = memory_zeroed(profile->threads.count + 1, sizeof *sweep.threads),
        .last_groups = memory_zeroed(profile->timers.count + 1, sizeof *sweep.last_groups),
    };
    for (begin_sweep(&sweep); sweep.heap.count; sift_down(&sweep, 0)) {
        struct source *first = &sweep.heap.items[0];
        place_piece(&sweep, &first->piece);
        if (!advance(&sweep, first))
            *first = sweep.heap.items[--sweep.heap.count];
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        array_free(&sweep.threads[i]);
    free(sweep.threads);
    free(sweep.last_groups);
    array_free(&sweep.paused);
    array_free(&sweep.heap);
    id_map_free(&sweep.group_ids);
    return sweep.nesting;
}

void nesting_free(struct nesting *nesting)
{
    array_each (groups, &nesting->event_groups)
        free(*groups);
    array_free(&nesting->event_groups);
    array_free(&nesting->groups);
}
