#include "tui/pages/subject.h"

#include "base/quantity.h"

char *subject_name(const struct profile *profile, const struct row *subject)
{
    if (subject->label)
        return memory_string(subject->label);
    if (subject->timer == NO_ID)
        return NULL;
    const char *name = profile->timers.items[subject->timer].record.name;
    return memory_format("%s%s", label_set_find(profile->labels, name) ? "timer:" : "", name);
}

bool subject_instances(const struct profile *profile, const struct row *subject,
                       struct instances *instances)
{
    *instances = (struct instances){0};
    if (subject->label)
        instances->label = label_set_find(profile->labels, subject->label);
    else if (subject->timer != NO_ID)
        instances->timer = &profile->timers.items[subject->timer];
    return instances->label || instances->timer;
}

char *subject_instance_term(const struct profile *profile, const struct row *subject)
{
    struct buffer term = {0};
    char *name = subject_name(profile, subject);
    filter_add_name(&term, name);
    if (subject->instance != NO_ID)
        buffer_format(&term, "[%u]", subject->instance + 1);
    free(name);
    return buffer_take(&term);
}

char *subject_range_term(const struct session *session, const struct row *subject)
{
    if (subject->instance != NO_ID)
        return subject_instance_term(session->profile, subject);
    struct buffer term = {0};
    /* A selection is made of columns, which begin at round times, but may end with the run. */
    bool to_end =
        session->range.stop_ns >= session->profile->duration_ns && !session->profile->recording;
    buffer_format(&term, "time in %s..%s", quantity_time(session->range.start_ns).text,
                  to_end ? "" : quantity_time(session->range.stop_ns).text);
    if (subject->thread != NO_ID)
        buffer_format(&term, " && tid == %d",
                      session->profile->threads.items[subject->thread].id.tid);
    return buffer_take(&term);
}
