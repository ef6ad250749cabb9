#include "commands/filter_state.h"

#include <string.h>

#include "query/filter.h"

struct filter_state filter_state_copy(const struct filter_state *state)
{
    struct filter_state copy = {0};
    array_each (part, state)
        array_push(&copy, (struct filter_part){part->role, memory_string(part->text)});
    return copy;
}

void filter_state_free(struct filter_state *state)
{
    array_each (part, state)
        free(part->text);
    array_free(state);
}

void filter_state_add(struct filter_state *state, enum filter_role role, const char *text)
{
    array_each (part, state)
        if (part->role == role && strcmp(part->text, text) == 0)
            return;
    array_push(state, (struct filter_part){role, memory_string(text)});
}

/* Up to the first comma that is not within quotes. */
static size_t name_length(const char *names)
{
    bool quoted = false;
    size_t length = 0;
    for (; names[length] && (quoted || names[length] != ','); length++) {
        quoted ^= names[length] == '"';
        length += quoted && names[length] == '\\' && names[length + 1];
    }
    return length;
}

bool filter_state_add_names(struct filter_state *state, enum filter_role role, const char *names,
                            struct error *error)
{
    for (const char *next = names;; next++) {
        next += strspn(next, " ");
        size_t length = name_length(next);
        if (!length)
            return error_malformed(error, "a name is missing in \"%.200s\"; write A or A,B", names);
        size_t trimmed = length;
        while (next[trimmed - 1] == ' ')
            trimmed--;
        char *name = memory_substring(next, trimmed);
        filter_state_add(state, role, name);
        free(name);
        next += length;
        if (!*next)
            return true;
    }
}

/* Where the `[3]` of `req[3]` begins, or else the text's end. */
static const char *selector_of(const char *text)
{
    const char *end = text + strlen(text);
    const char *pattern = strstr(text, "[~");
    const char *open = pattern ? pattern : strrchr(text, '[');
    return open && open > text && end[-1] == ']' ? open : end;
}

static void add_term(struct buffer *out, const char *text)
{
    const char *selector = selector_of(text);
    char *name = memory_substring(text, (size_t)(selector - text));
    if (*name == '"' || strncmp(name, "timer:\"", strlen("timer:\"")) == 0)
        buffer_add_text(out, name);
    else
        filter_add_name(out, name);
    buffer_add_text(out, selector);
    free(name);
}

static bool is_about(const struct filter_part *part, const char *name)
{
    if (part->role == FILTER_EXPRESSION)
        return false;
    struct buffer quoted = {0};
    filter_add_name(&quoted, name);
    bool same =
        strcasecmp(part->text, name) == 0 || strcasecmp(part->text, buffer_text(&quoted)) == 0;
    buffer_free(&quoted);
    return same;
}

/* The part's new text, or NULL if it stays. */
static char *renamed_part(const struct filter_part *part, const char *name, const char *new_name)
{
    if (part->role == FILTER_EXPRESSION) {
        struct error ignored;
        struct filter *filter = filter_parse(part->text, &ignored);
        char *renamed = filter ? filter_renamed(filter, name, new_name) : NULL;
        filter_destroy(filter);
        return renamed;
    }
    const char *selector = selector_of(part->text);
    bool named = (size_t)(selector - part->text) == strlen(name) &&
                 strncasecmp(part->text, name, strlen(name)) == 0;
    return named ? memory_format("%s%s", new_name, selector) : NULL;
}

void filter_state_rename(struct filter_state *state, const char *name, const char *new_name)
{
    array_each (part, state) {
        char *renamed = renamed_part(part, name, new_name);
        if (!renamed)
            continue;
        free(part->text);
        part->text = renamed;
    }
}

void filter_state_forget(struct filter_state *state, const char *name)
{
    size_t kept = 0;
    array_each (part, state) {
        if (is_about(part, name))
            free(part->text);
        else
            state->items[kept++] = *part;
    }
    state->count = kept;
}

enum filter_role filter_state_role(const struct filter_state *state, const char *name)
{
    array_each (part, state)
        if (is_about(part, name))
            return part->role;
    return FILTER_UNUSED;
}

bool filter_state_check_expression(const char *text, struct error *error)
{
    struct filter *filter = filter_parse(text, error);
    if (!filter)
        return false;
    filter_destroy(filter);
    return true;
}

bool filter_state_check(const struct filter_state *state, struct error *error)
{
    array_each (part, state)
        if (part->role == FILTER_EXPRESSION && !filter_state_check_expression(part->text, error))
            return false;
    return true;
}

static void add_includes(struct buffer *out, const struct filter_state *state)
{
    size_t count = 0;
    array_each (part, state)
        count += part->role == FILTER_INCLUDE;
    bool bracketed = count > 1 && count < state->count;
    const char *before = bracketed ? "(" : "";
    array_each (part, state) {
        if (part->role != FILTER_INCLUDE)
            continue;
        buffer_add_text(out, before);
        add_term(out, part->text);
        before = " || ";
    }
    buffer_add_text(out, bracketed ? ")" : "");
}

char *filter_state_text(const struct filter_state *state)
{
    struct buffer text = {0};
    add_includes(&text, state);
    array_each (part, state) {
        if (part->role == FILTER_INCLUDE || !part->text[strspn(part->text, " \t\n")])
            continue;
        buffer_add_text(&text, text.count ? " && " : "");
        if (part->role == FILTER_EXCLUDE) {
            buffer_add_byte(&text, '!');
            add_term(&text, part->text);
        } else if (state->count > 1 && strstr(part->text, "||")) {
            buffer_format(&text, "(%s)", part->text);
        } else {
            buffer_add_text(&text, part->text);
        }
    }
    return buffer_take(&text);
}
