#include "hotspan-collect/command_text.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"

static bool is_plain(const char *word)
{
    for (const unsigned char *next = (const unsigned char *)word; *next; next++)
        if (!isalnum(*next) && *next < 0x80 && !strchr("%+,-./:=@_", *next))
            return false;
    return *word;
}

void command_text_add_word(struct buffer *out, const char *word)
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
static void add_process(struct buffer *out, pid_t pid)
{
    struct buffer words = {0};
    char *path = memory_format("/proc/%d/cmdline", pid);
    file_read(AT_FDCWD, path, 1 << 22, &words);
    while (words.count && (!*array_last(&words) || *array_last(&words) == ' '))
        words.count--;
    const char *text = buffer_text(&words);
    if (strlen(text) == words.count)
        buffer_add_text(out, text);
    else
        for (const char *word = text; word < text + words.count; word += strlen(word) + 1)
            command_text_add_word(out, word);
    if (!out->count)
        buffer_format(out, "process %d", pid);
    free(path);
    buffer_free(&words);
}

char *command_text_of(const struct record_request *request)
{
    struct buffer text = {0};
    for (char **word = request->command; word && *word; word++)
        command_text_add_word(&text, *word);
    if (!request->command)
        add_process(&text, request->pids.items[0]);
    return buffer_take(&text);
}
