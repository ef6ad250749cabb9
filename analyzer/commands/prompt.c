#include "commands/prompt.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "base/file.h"
#include "commands/candidates.h"

enum { HISTORY_LINES = 1000 };

/* Readline's callbacks carry no context. */
static struct {
    const struct session *session;
    struct candidates candidates;
    size_t given;
    char *history_path;
} prompt;

static char *next_candidate(const char *text, int state)
{
    (void)text;
    if (!state)
        prompt.given = 0;
    const struct string_pool *found = &prompt.candidates.found;
    return prompt.given < found->strings.count ? memory_string(found->strings.items[prompt.given++])
                                               : NULL;
}

static char **complete(const char *text, int start, int end)
{
    (void)end;
    char *before = memory_substring(rl_line_buffer, (size_t)start);
    prompt.candidates = (struct candidates){.typed = text};
    candidates_for_command(&prompt.candidates, prompt.session, before);
    rl_attempted_completion_over = !prompt.candidates.files;
    char **matches = rl_completion_matches(text, next_candidate);
    candidates_free(&prompt.candidates);
    free(before);
    return matches;
}

static char *find_history_path(void)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (state && *state == '/')
        return memory_format("%s/hotspan/history", state);
    return home && *home ? memory_format("%s/.local/state/hotspan/history", home) : NULL;
}

void prompt_begin(struct session *session)
{
    prompt.session = session;
    rl_readline_name = "hotspan";
    rl_attempted_completion_function = complete;
    rl_completer_word_break_characters = " \t\n,!&|(=~";
    rl_completer_quote_characters = "\"";
    rl_filename_quote_characters = " \t'";
    using_history();
    stifle_history(HISTORY_LINES);
    prompt.history_path = find_history_path();
    if (prompt.history_path)
        read_history(prompt.history_path);
}

/* Under sudo, HOME may be another user's, and root's files do not belong there. */
static bool make_own_folders(char *path)
{
    bool own = false;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        struct stat status;
        *slash = '\0';
        if (own)
            mkdir(path, 0700);
        own = stat(path, &status) == 0 && status.st_uid == geteuid();
        *slash = '/';
    }
    return own;
}

void prompt_remember(const char *line)
{
    const HIST_ENTRY *last = history_length ? history_get(history_base + history_length - 1) : NULL;
    if (!line[strspn(line, " \t")] || (last && strcmp(last->line, line) == 0))
        return;
    add_history(line);
    if (!prompt.history_path || !make_own_folders(prompt.history_path))
        return;
    int fd = open(prompt.history_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    char *entry = memory_format("%s\n", line);
    file_write_all(fd, entry, strlen(entry));
    free(entry);
    close(fd);
}

void prompt_end(void)
{
    if (prompt.history_path && history_length >= HISTORY_LINES &&
        make_own_folders(prompt.history_path))
        history_truncate_file(prompt.history_path, HISTORY_LINES);
    clear_history();
    free(prompt.history_path);
    prompt.history_path = NULL;
    prompt.session = NULL;
}
