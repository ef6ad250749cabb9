#include "analysis/wait_group.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "analysis/statistics.h"

static const double nearly_all = 0.8, least_known_share = 0.3, notable_share = 0.05;

struct length_class {
    double estimated_ns, seen_count;
};

struct object_time {
    uint32_t object;
    double ns;
};

void wait_group_add(struct wait_group *group, const struct profile *profile,
                    const struct span_piece *piece)
{
    assert(piece->state == THREAD_BLOCKED);
    double ns = (double)(piece->stop_ns - piece->start_ns);
    group->ns += ns;
    if (profile->has_estimates) {
        const struct profile_thread *thread = &profile->threads.items[piece->thread];
        if (!group->classes)
            group->classes = memory_zeroed(PROFILE_WAIT_CLASSES, sizeof *group->classes);
        struct length_class *similar =
            &group->classes[profile_wait_class(span_piece_whole_ns(profile, piece))];
        bool is_estimate = profile->stack_marks.items[piece->stack] & MARK_ESTIMATED;
        group->estimated_ns += is_estimate ? ns : 0;
        /* A goroutine's wait was itself seen, and is known to about one poll. */
        bool is_goroutine = thread->id.tid >= RECORD_FIRST_GOROUTINE_TID;
        similar->estimated_ns += is_goroutine  ? RECORD_GOROUTINE_POLL_NS / 2.0
                                 : is_estimate ? ns
                                               : 0;
        similar->seen_count += is_goroutine || !is_estimate;
    }
    const struct profile_wait *wait = profile_span_wait(profile, piece->span);
    if (!wait)
        return;
    uint64_t key = (uintptr_t)profile->wait_objects.items[wait->object].name;
    if (id_map_get(&group->object_places, key) == NO_ID) {
        id_map_put(&group->object_places, key, (uint32_t)group->objects.count);
        array_push(&group->objects, (struct object_time){wait->object});
    }
    group->objects.items[id_map_get(&group->object_places, key)].ns += ns;
    if (!piece->span->wait_is_borrowed)
        array_push(&group->seen, *piece);
}

void wait_group_free(struct wait_group *group)
{
    free(group->classes);
    array_free(&group->objects);
    id_map_free(&group->object_places);
    array_free(&group->seen);
}

struct wait_summary wait_group_summarize(const struct wait_group *group, enum wait_purpose purpose,
                                         struct holder_search *search)
{
    struct wait_summary summary = {.is_estimate = group->estimated_ns > notable_share * group->ns};
    /* In each class, the number of waits that were seen is about a Poisson count. */
    double variance = 0;
    for (size_t i = 0; group->classes && i < PROFILE_WAIT_CLASSES; i++)
        variance += pow(group->classes[i].estimated_ns, 2) / fmax(1, group->classes[i].seen_count);
    summary.error_ns = statistics_round(statistics_t95(INFINITY) * sqrt(variance));

    double known_ns = 0;
    array_each (time, &group->objects)
        known_ns += time->ns;
    array_each (time, &group->objects) {
        const struct profile_wait_object *object =
            &search->profile->wait_objects.items[time->object];
        if (time->ns >= nearly_all * known_ns && time->ns >= least_known_share * group->ns &&
            wait_object_is_telling(object, purpose))
            summary.object = object;
    }
    if (known_ns >= least_known_share * group->ns && group->seen.count)
        summary.holder_count =
            holder_search_chain(search, &group->seen, summary.holders, WAIT_MOST_HOLDERS);
    return summary;
}

void wait_add_holder(struct buffer *out, const struct profile *profile,
                     const struct wait_holder *holder)
{
    const struct profile_thread *found = &profile->threads.items[holder->thread];
    size_t namesakes = 0;
    array_each (thread, &profile->threads)
        namesakes += strcmp(thread->name, found->name) == 0;
    buffer_add_text(out, found->name);
    if (namesakes > 1 || !*found->name)
        buffer_format(out, "%s%d", *found->name ? " " : "", found->id.tid);
    if (holder->function == NO_ID)
        return;
    buffer_add_text(out, " in ");
    call_site_add_name(out, profile, holder->function);
}

void wait_add_sentence(struct buffer *out, const struct profile *profile,
                       const struct wait_site *site, const struct wait_summary *summary)
{
    assert(site->call != FUNCTION_UNPLACED);
    const struct profile_wait_object *object = summary->object;
    bool for_lock = wait_site_reads_as_lock(profile, site);
    bool has_address_only = object && profile_wait_object_is_nameless(object);
    if (for_lock) {
        bool names_lock = object && !has_address_only &&
                          (object->kind == WAIT_ON_LOCK || object->kind == WAIT_ON_FILE);
        buffer_format(out, "waiting for %s%s in ",
                      names_lock && object->kind == WAIT_ON_FILE ? "a lock on " : "",
                      names_lock ? object->name : "a lock");
    } else {
        buffer_add_text(out, "blocked in ");
        call_site_add_name(out, profile, site->call);
        buffer_add_text(out, site->under == NO_ID ? "" : " under ");
    }
    if (site->under != NO_ID)
        call_site_add_name(out, profile, site->under);
    if (!for_lock && object && !has_address_only)
        buffer_format(out, " on %s", object->name);
    for (size_t i = 0; i < summary->holder_count; i++) {
        buffer_add_text(out, i          ? ", which waited for thread "
                             : for_lock ? ", held by thread "
                                        : ", waiting for thread ");
        wait_add_holder(out, profile, &summary->holders[i]);
        if (summary->holders[i].under == NO_ID)
            continue;
        buffer_add_text(out, " under ");
        call_site_add_name(out, profile, summary->holders[i].under);
    }
}
