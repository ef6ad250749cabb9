#include "target/maps_text.h"

#include <stdlib.h>
#include <string.h>

static bool take_number(char **text, int base, char follower, uint64_t *number)
{
    char *start = *text;
    *number = strtoull(start, text, base);
    if (*text == start || (**text && **text != follower))
        return false;
    *text += **text != '\0';
    return true;
}

/* The one escape in a path is \012 for a newline. */
static void unescape(char *path)
{
    while ((path = strstr(path, "\\012"))) {
        *path++ = '\n';
        memmove(path, path + 3, strlen(path + 3) + 1);
    }
}

static bool parse_line(char *line, struct target_mapping *mapping, bool *executable)
{
    uint64_t end, major, minor;
    *mapping = (struct target_mapping){0};
    if (!take_number(&line, 16, '-', &mapping->start) || !take_number(&line, 16, ' ', &end) ||
        end <= mapping->start || strnlen(line, 5) < 5)
        return false;
    *executable = line[2] == 'x';
    line += 5;
    if (!take_number(&line, 16, ' ', &mapping->file_offset) ||
        !take_number(&line, 16, ':', &major) || !take_number(&line, 16, ' ', &minor) ||
        !take_number(&line, 10, ' ', &mapping->inode))
        return false;
    line += strspn(line, " ");
    unescape(line);
    mapping->length = end - mapping->start;
    mapping->device_major = (uint32_t)major;
    mapping->device_minor = (uint32_t)minor;
    mapping->path = line;
    return true;
}

bool maps_text_next(char **text, struct target_mapping *mapping, bool *executable)
{
    for (char *line; (line = strsep(text, "\n"));)
        if (parse_line(line, mapping, executable))
            return true;
    return false;
}
