#include "experiment/labels/label_copy.h"

#include <stdio.h>

#include "base/string_pool.h"
#include "experiment/labels/journal_file.h"
#include "experiment/labels/journal_record.h"

#define add_step(record, ...) journal_record_add(record, (struct journal_step){__VA_ARGS__})

static void add_label(struct buffer *record, const struct label *label, bool with_texts)
{
    add_step(record, STEP_LABEL, .text = label->name);
    if (*label->comment)
        add_step(record, STEP_COMMENT, .text = label->comment);
    if (label->resolution_ns)
        add_step(record, STEP_RESOLUTION, .resolution_ns = label->resolution_ns);
    struct string_pool texts = {0};
    size_t open_count = 0;
    array_each (interval, &label->intervals) {
        if (interval->stop_ns == LABEL_OPEN) {
            /* Starts that are open at once need distinct keys. The first has none. */
            char key[24];
            snprintf(key, sizeof key, "%.0zu", open_count++);
            add_step(record, STEP_START, .start_ns = interval->start_ns, .text = key);
            continue;
        }
        size_t known = texts.strings.count;
        size_t number =
            with_texts && interval->text ? string_pool_add(&texts, interval->text) + 1 : 0;
        if (number > known)
            add_step(record, STEP_TEXT, .text = interval->text);
        add_step(record, STEP_INTERVAL, .start_ns = interval->start_ns,
                 .stop_ns = interval->stop_ns, .pid = interval->pid, .tid = interval->tid,
                 .text_number = (int64_t)number);
    }
    string_pool_free(&texts);
    journal_record_finish(record);
}

bool label_copy(const struct label_set *labels, bool with_texts, const struct experiment *copy,
                struct error *error)
{
    if (!labels->count)
        return true;
    struct buffer records = {0};
    array_each (label, labels) {
        struct buffer record = {0};
        add_label(&record, label, with_texts);
        buffer_add(&records, record.items, record.count);
        buffer_free(&record);
    }
    struct journal_file journal;
    bool stored =
        journal_file_open(&journal, copy, error) && journal_file_append(&journal, &records, error);
    journal_file_close(&journal);
    buffer_free(&records);
    return stored;
}
