#include "analysis/cxx_name.h"

#include <ctype.h>
#include <string.h>

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

/* The length of the `operator<<` or `operator()` at `at`, or 0. */
static size_t operator_length(const char *name, const char *at)
{
    size_t length = strlen("operator");
    if (*at != 'o' || strncmp(at, "operator", length) != 0 || is_word_byte(at[length]) ||
        (at > name && is_word_byte(at[-1])))
        return 0;
    if (strncmp(at + length, "()", 2) == 0 || strncmp(at + length, "[]", 2) == 0)
        return length + 2;
    if (at[length] == '<')
        return length + 1 + (at[length + 1] == '<') + strspn(at + length + 1, "=");
    return length + strspn(at + length, ">=-+*/%&|^!~,");
}

/* What follows the bracket that closes the one at `open`, or NULL. */
static const char *group_end(const char *name, const char *open)
{
    char closer = (char)(*open == '<' ? '>' : *open == '(' ? ')' : *open == '[' ? ']' : '}');
    size_t depth = 0;
    for (const char *at = open; *at; at++) {
        size_t skipped = operator_length(name, at);
        if (skipped || (at[0] == '-' && at[1] == '>'))
            at += skipped ? skipped - 1 : 1;
        else if (*at == *open)
            depth++;
        else if (*at == closer && !--depth)
            return at + 1;
    }
    return NULL;
}

/* Not so in `(anonymous namespace)::f`, Rust's `<T as Trait>::f` or Go's `main.(*T).f`. */
static bool follows_a_name(const char *name, const char *at)
{
    return at > name && !strchr(" .:", at[-1]);
}

/* Where the name proper begins, after any return type. */
static const char *skip_return_type(const char *name)
{
    const char *start = name;
    for (const char *at = name; at && *at;) {
        if (operator_length(name, at) || (*at == '(' && follows_a_name(name, at)))
            return start;
        if (*at == ' ')
            start = at + 1;
        at = strchr("<([{", *at) ? group_end(name, at) : at + 1;
    }
    return name;
}

static const char *skip_qualifiers(const char *at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (strncmp(at, qualifiers[i], strlen(qualifiers[i])) == 0)
            at += strlen(qualifiers[i]);
    return at;
}

static void add_cut_group(struct buffer *out, const char *open, const char *end,
                          const char *ellipsis)
{
    if (ellipsis)
        buffer_format(out, "%c%s%c", *open, end - open > 2 ? ellipsis : "", end[-1]);
}

void cxx_name_add(struct buffer *out, const char *name, struct cxx_name_cuts cuts)
{
    unsigned depth = 0;
    bool after_operator = false;
    bool balanced = true;
    for (const char *at = cuts.parameters ? skip_return_type(name) : name; *at;) {
        size_t length = operator_length(name, at);
        /* The demangler writes `operator< <int>`. */
        if (after_operator && at[0] == ' ' && at[1] == '<' && !cuts.template_depth)
            at++;
        bool attached = after_operator || follows_a_name(name, at);
        bool arguments = *at == '<' && attached && depth >= cuts.template_depth;
        bool parameters = *at == '(' && attached && cuts.parameters;
        const char *end = NULL;
        if (balanced && (arguments || parameters))
            balanced = (end = group_end(name, at));
        after_operator = length;
        if (end) {
            add_cut_group(out, at, end, cuts.ellipsis);
            at = parameters ? skip_qualifiers(end) : end;
            continue;
        }
        if (!length && *at == '<')
            depth += attached;
        else if (!length && *at == '>' && depth)
            depth--;
        length = MAX(length, (size_t)1);
        buffer_add(out, at, length);
        at += length;
    }
}

/* What follows the operator, the bracketed group or else the byte at `at`. */
static const char *step_over(const char *name, const char *at)
{
    size_t length = operator_length(name, at);
    if (length || !strchr("<([{", *at))
        return at + MAX(length, (size_t)1);
    const char *end = group_end(name, at);
    return end ? end : at + strlen(at);
}

const char *cxx_name_next_scope(const char *name, const char *at)
{
    for (; *at; at = step_over(name, at))
        if (at[0] == ':' && at[1] == ':')
            return at;
    return NULL;
}

size_t cxx_name_balanced_length(const char *name, size_t length)
{
    for (const char *at = name, *next; *at && at < name + length; at = next) {
        next = step_over(name, at);
        if (next > name + length && strchr("<([{", *at) && group_end(name, at))
            return (size_t)(at - name);
    }
    return length;
}

void cxx_name_add_short_paths(struct buffer *out, const char *name)
{
    size_t begin = out->count;
    for (const char *at = name, *end; *at; at = end) {
        bool is_arguments = strncmp(at, "::<", 3) == 0 && strncmp(at, "::<impl ", 8) != 0;
        end = step_over(name, at + (is_arguments ? 2 : 0));
        for (const char *next = at; next < end && !is_arguments; next++) {
            if (*at != '<' || strncmp(next, "::", 2) != 0 || !is_word_byte(next[-1])) {
                buffer_add_byte(out, (unsigned char)*next);
                continue;
            }
            while (out->count > begin && is_word_byte(*array_last(out)))
                out->count--;
            next++;
        }
    }
}
