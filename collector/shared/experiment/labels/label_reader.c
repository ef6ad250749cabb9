#include "experiment/labels/label_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "experiment/labels/journal_file.h"
#include "experiment/labels/journal_follower.h"
#include "experiment/labels/journal_record.h"

struct label_reader {
    const struct experiment *experiment;
    struct journal_follower follower;
};

struct label_reader *label_reader_create(const struct experiment *experiment)
{
    struct label_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->experiment = experiment;
    return reader;
}

void label_reader_destroy(struct label_reader *reader)
{
    if (reader)
        label_model_free(&reader->follower.model);
    free(reader);
}

bool label_reader_refresh(struct label_reader *reader, struct error *error)
{
    /* Opened each time, since on NFS that is what brings in another host's writes. */
    int fd = journal_file_open_inside(reader->experiment, EXPERIMENT_LABELS, O_RDONLY);
    if (fd < 0 && errno == ENOENT) {
        if (reader->follower.model.offset)
            journal_follower_restart(&reader->follower);
        return true;
    }
    struct stat status;
    bool done = fd >= 0 && fstat(fd, &status) == 0 &&
                (journal_follower_is_current(&reader->follower, &status) ||
                 journal_follower_read(&reader->follower, fd));
    if (!done)
        journal_file_explain(reader->experiment, "read the labels of", errno, error);
    if (fd >= 0)
        close(fd);
    label_model_publish(&reader->follower.model);
    return done;
}

const struct label_set *label_reader_labels(const struct label_reader *reader)
{
    return &reader->follower.model.set;
}

size_t label_reader_damaged(const struct label_reader *reader)
{
    return reader->follower.model.damaged_count;
}
