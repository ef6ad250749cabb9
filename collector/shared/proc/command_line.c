#include "proc/command_line.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "proc/proc.h"

static bool is_plain(const char *word)
{
    for (const unsigned char *next = (const unsigned char *)word; *next; next++)
        if (!isalnum(*next) && *next < 0x80 && !strchr("%+,-./:=@_", *next))
            return false;
    return *word;
}

void command_line_add_word(struct buffer *out, const char *word)
{
    if (out->count)
        buffer_add_byte(out, ' ');
    if (is_plain(word)) {
        buffer_add_text(out, word);
        return;
    }
    buffer_add_byte(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_add_text(out, "'\\'");
        buffer_add_byte(out, (unsigned char)*word);
    }
    buffer_add_byte(out, '\'');
}

/* A server that sets its title leaves one word with spaces in it, and padding after that. Its
 * title may also run over its environment, but the kernel then stops at the title's end. */
bool command_line_read(int32_t id, size_t most_bytes, struct buffer *out)
{
    int fd = proc_open(id, "cmdline", O_RDONLY);
    if (fd < 0)
        return false;
    char *words = memory_resize(NULL, most_bytes + 1, 1);
    ssize_t read_bytes = read(fd, words, most_bytes);
    close(fd);
    size_t length = (size_t)MAX(read_bytes, 0);
    while (length && (!words[length - 1] || words[length - 1] == ' '))
        length--;
    words[length] = '\0';
    if (strlen(words) == length)
        buffer_add_text(out, words);
    else
        for (const char *word = words; word < words + length; word += strlen(word) + 1)
            command_line_add_word(out, word);
    if (length == most_bytes)
        buffer_add_text(out, "...");
    free(words);
    return length;
}
