#include "experiment/labels/label_hold.h"

#include <fcntl.h>
#include <unistd.h>

#include "experiment/labels/journal_file.h"

#define HOLDS_FILE "labels.holds"

int label_hold_take(const struct experiment *experiment, int64_t start_ns)
{
    if (!experiment_status(experiment).recording)
        return -1;
    int fd = journal_file_open_inside(experiment, HOLDS_FILE, O_RDONLY | O_CREAT);
    struct flock byte = {
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = MAX(start_ns, 0), .l_len = 1};
    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &byte) == 0)
        return fd;
    close(fd);
    return -1;
}

int64_t label_hold_earliest_ns(const struct experiment *experiment)
{
    int64_t earliest_ns = NOTHING_HELD;
    int fd = journal_file_open_inside(experiment, HOLDS_FILE, O_RDONLY);
    if (fd < 0)
        return earliest_ns;
    /* The kernel names any one lock in the range, so ask again below it. */
    while (earliest_ns > 0) {
        struct flock found = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = earliest_ns};
        if (fcntl(fd, F_OFD_GETLK, &found) != 0 || found.l_type == F_UNLCK)
            break;
        earliest_ns = MIN(found.l_start, earliest_ns - 1);
    }
    close(fd);
    return earliest_ns;
}
