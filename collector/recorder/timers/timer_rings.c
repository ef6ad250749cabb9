#include "recorder/timers/timer_rings.h"

#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"
#include "recorder/timers/ring_inbox.h"
#include "recorder/timers/ring_search.h"
#include "recorder/timers/ring_source.h"
#include "timer_ring/tsc.h"

/* A new process brings its ring to us, if it can, and most have none. */
#define FIRST_SEARCH_NS (100 * NS_PER_MS)
#define HISTORY_NS (5 * NS_PER_SECOND)
#define CHORES_EVERY_NS (20 * NS_PER_MS)

enum trouble {
    TROUBLE_TOO_NEW,
    TROUBLE_CROWDED,
    TROUBLE_RESOURCES,
    TROUBLE_DISMISSED,
    TROUBLE_LATE
};

static const char *const TROUBLE_NOTES[] = {
    [TROUBLE_TOO_NEW] = "A process uses a newer libhotspan than this collector, so its timers are "
                        "missing; record with a newer hotspan.",
    [TROUBLE_CROWDED] = "Four other collectors were reading a process's timers, so they are "
                        "missing here; stop one of those.",
    [TROUBLE_RESOURCES] = "The collector ran out of descriptors or memory, so some processes' "
                          "timers are missing; raise the limits with ulimit.",
    [TROUBLE_DISMISSED] = "A process closed libhotspan's descriptor, so its later timers are "
                          "missing; create the timers after closing descriptors.",
    [TROUBLE_LATE] = "A process could not reach the collector, so its first timers are missing; "
                     "record from inside its network namespace.",
};

struct timer_rings {
    struct ring_setting setting;
    struct ring_inbox inbox;
    struct ring_search search;
    ARRAY(struct ring_source) sources;
    struct id_map targets; /* the pids that the user named */
    uint64_t pid_namespace;
    int64_t chores_ns; /* when they were last done; 0 before the first drain */
    char *environment;
    unsigned troubles; /* not yet noted; a bit for each */
};

struct timer_rings *timer_rings_create(const struct timer_rings_options *options)
{
    struct timer_rings *rings = memory_zeroed(1, sizeof *rings);
    rings->setting.options = *options;
    rings->pid_namespace = rendezvous_pid_namespace();
    if (TSC_EXISTS)
        tsc_scale_add_now(&rings->setting.scale);
    ring_inbox_open(&rings->inbox);
    if (rings->inbox.contact.address[0]) {
        char *value = rendezvous_format(&rings->inbox.contact);
        rings->environment = memory_format(RENDEZVOUS_VARIABLE "=%s", value);
        free(value);
    }
    return rings;
}

void timer_rings_destroy(struct timer_rings *rings)
{
    if (!rings)
        return;
    ring_inbox_close(&rings->inbox);
    array_each (source, &rings->sources)
        ring_source_close(source);
    array_free(&rings->sources);
    ring_search_free(&rings->search);
    id_map_free(&rings->targets);
    tsc_scale_free(&rings->setting.scale);
    array_free(&rings->setting.windows);
    task_history_free(&rings->setting.history);
    free(rings->environment);
    free(rings);
}

void timer_rings_abandon(struct timer_rings *rings, bool in_child)
{
    ring_inbox_close_descriptors(&rings->inbox);
    array_each (source, &rings->sources)
        if (in_child)
            close(source->reader.fd);
        else
            ring_reader_close(&source->reader);
}

const char *timer_rings_environment(const struct timer_rings *rings)
{
    return rings->environment;
}

static bool open_ring(struct timer_rings *rings, struct ring_reader *reader, int fd, bool wanted)
{
    enum ring_refusal refusal = fd < 0 ? RING_NO_RESOURCES : ring_reader_open(reader, fd);
    if (wanted && refusal == RING_TOO_NEW)
        rings->troubles |= 1U << TROUBLE_TOO_NEW;
    if (wanted && refusal == RING_NO_RESOURCES)
        rings->troubles |= 1U << TROUBLE_RESOURCES;
    return refusal == RING_ACCEPTED;
}

static bool is_being_read(const struct timer_rings *rings, const struct ring_reader *reader)
{
    for (size_t i = 0; i < rings->sources.count; i++)
        if (rings->sources.items[i].reader.inode == reader->inode)
            return true;
    return false;
}

static void add_source(struct timer_rings *rings, struct ring_reader reader, pid_t pid)
{
    bool foreign = reader.pid != pid || (reader.pid_namespace && rings->pid_namespace &&
                                         reader.pid_namespace != rings->pid_namespace);
    array_push(&rings->sources, ring_source_for(reader, pid, foreign));
}

static void receive_ring(void *context, const struct ring_delivery *delivery)
{
    struct timer_rings *rings = context;
    bool wanted = id_map_get(&rings->targets, (uint32_t)delivery->pid) != NO_ID ||
                  (rings->setting.options.follow_children && delivery->trusted && delivery->pid);
    struct ring_reader reader;
    bool opened = open_ring(rings, &reader, delivery->fd, wanted);
    if (delivery->fd >= 0)
        close(delivery->fd);
    if (!opened)
        return;
    /* An unwanted ring is accepted too, since leaving it is what stops its recording. It does not
     * get our contact, whose token is not for strangers. */
    const struct ring_contact *contact = wanted ? &rings->inbox.contact : &(struct ring_contact){0};
    if (ring_reader_accept(&reader, delivery->slot, contact) && wanted &&
        !is_being_read(rings, &reader))
        add_source(rings, reader, delivery->pid);
    else
        ring_reader_close(&reader);
}

static bool visit_found_ring(void *context, pid_t pid, int fd)
{
    struct timer_rings *rings = context;
    struct ring_reader reader;
    if (!open_ring(rings, &reader, fd, true))
        return false;
    /* A child holds its parent's ring for a moment after the fork. */
    bool usable = ring_reader_is_ready(&reader) && reader.pid == proc_inner_id(pid);
    if (usable) {
        /* If it was offered to us, the offer is there by now, and has all of its events. */
        ring_inbox_collect(&rings->inbox, receive_ring, rings);
        if (!is_being_read(rings, &reader)) {
            if (ring_reader_join(&reader, &rings->inbox.contact)) {
                add_source(rings, reader, pid);
                if (rings->chores_ns)
                    rings->troubles |= 1U << TROUBLE_LATE;
                return true;
            }
            rings->troubles |= 1U << TROUBLE_CROWDED;
        }
    }
    ring_reader_close(&reader);
    return usable;
}

void timer_rings_add_target(struct timer_rings *rings, pid_t pid)
{
    if (id_map_get(&rings->targets, (uint32_t)pid) == NO_ID) {
        id_map_put(&rings->targets, (uint32_t)pid, 0);
        ring_inbox_listen_for(&rings->inbox, pid);
    }
    ring_search_add(&rings->search, pid, 0);
    ring_search_run(&rings->search, visit_found_ring, rings);
}

void timer_rings_task_started(struct timer_rings *rings, struct thread_id task, int64_t time_ns)
{
    task_history_start(&rings->setting.history, task, time_ns);
    if (task.pid != task.tid)
        return;
    bool attaching = !rings->chores_ns;
    ring_search_add(&rings->search, task.pid, attaching ? 0 : time_ns + FIRST_SEARCH_NS);
    if (attaching)
        ring_search_run(&rings->search, visit_found_ring, rings);
}

void timer_rings_task_exited(struct timer_rings *rings, struct thread_id task, int64_t time_ns)
{
    task_history_exit(&rings->setting.history, task, time_ns);
    if (task.pid == task.tid) {
        ring_search_remove(&rings->search, task.pid);
        ring_inbox_retire(&rings->inbox, task.pid);
    }
}

void timer_rings_set_recording(struct timer_rings *rings, bool recording, int64_t time_ns)
{
    recording_windows_switch(&rings->setting.windows, recording, time_ns);
}

static void drain_sources(struct timer_rings *rings, struct stream_writer *writer, bool last,
                          bool close_finished)
{
    for (size_t i = rings->sources.count; i--;) {
        struct ring_source *source = &rings->sources.items[i];
        /* Asked first, so that the drain is known to be the final one. */
        bool dismissed = ring_reader_was_dismissed(&source->reader);
        bool over = dismissed || (close_finished && !ring_reader_has_writer(&source->reader));
        ring_source_drain(source, &rings->setting, writer, last);
        if (dismissed)
            rings->troubles |= 1U << TROUBLE_DISMISSED;
        if (over && !source->unplaced.count) {
            ring_source_close(source);
            *source = rings->sources.items[--rings->sources.count];
        }
    }
}

void timer_rings_drain(struct timer_rings *rings, struct stream_writer *writer, bool last)
{
    int64_t now_ns = clock_monotonic_ns();
    bool chores = now_ns - rings->chores_ns >= CHORES_EVERY_NS;
    ring_inbox_collect(&rings->inbox, receive_ring, rings);
    if (chores) {
        rings->chores_ns = now_ns;
        if (TSC_EXISTS)
            tsc_scale_add_now(&rings->setting.scale);
        ring_search_run(&rings->search, visit_found_ring, rings);
    }
    drain_sources(rings, writer, last, chores);
    if (chores)
        task_history_forget(&rings->setting.history, now_ns - HISTORY_NS);

    for (size_t trouble = 0; trouble < COUNT_OF(TROUBLE_NOTES); trouble++)
        if (rings->troubles & 1U << trouble)
            stream_writer_note(writer, TROUBLE_NOTES[trouble]);
    rings->troubles = 0;
}

bool timer_rings_in_use(const struct timer_rings *rings)
{
    return rings->sources.count > 0;
}
