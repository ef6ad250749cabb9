#include "query/filter.h"

#include <ctype.h>
#include <string.h>

#include "base/quantity.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "query/filter_tree.h"
#include "query/pattern.h"

#define SPACES " \t\r\n"

enum { SHOWN_BEFORE = 50, SHOWN_AFTER = 25 };

const char *const filter_keywords[] = {"time",    "stack", "leaf", "object", "file", "thread",
                                       "command", "pid",   "tid",  "cpu",    "rank", NULL};

struct parser {
    struct filter *filter;
    const char *at;
    size_t depth, terms, patterns;
    struct error *error;
};

static size_t count_characters(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

static void add_excerpt(struct buffer *out, const char *from, size_t length)
{
    char *excerpt = memory_substring(from, length);
    text_add_printable(out, excerpt);
    free(excerpt);
}

/* Completes the parser's error with the column of `where`, and a line that points at it. */
static bool point_at(struct parser *parser, const char *where)
{
    const char *text = parser->filter->text;
    const char *from = where - text > SHOWN_BEFORE ? where - SHOWN_BEFORE : text;
    struct buffer shown = {0};
    add_excerpt(&shown, from, (size_t)(where - from));
    int indent = (int)count_characters(shown.items, shown.count);
    add_excerpt(&shown, where, strnlen(where, SHOWN_AFTER));
    error_context(parser->error, "filter, column %zu",
                  count_characters(text, (size_t)(where - text)) + 1);
    error_append(parser->error, "\n%s\n%*s^", buffer_text(&shown), indent, "");
    buffer_free(&shown);
    return false;
}

static bool fail(struct parser *parser, const char *message)
{
    error_malformed(parser->error, "%s", message);
    return point_at(parser, parser->at);
}

static const char *skip_spaces(struct parser *parser)
{
    return parser->at += strspn(parser->at, SPACES);
}

static bool accept(struct parser *parser, const char *symbol)
{
    bool found = strncmp(skip_spaces(parser), symbol, strlen(symbol)) == 0;
    parser->at += found ? strlen(symbol) : 0;
    return found;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

/* NODE_NAME unless the word is a keyword. */
static enum node_kind kind_of_word(const char *word, size_t length)
{
    for (unsigned i = 0; filter_keywords[i]; i++)
        if (strlen(filter_keywords[i]) == length && strncmp(word, filter_keywords[i], length) == 0)
            return NODE_TIME + i;
    return NODE_NAME;
}

static uint32_t add_node(struct parser *parser, enum node_kind kind, uint32_t first_child)
{
    array_push(&parser->filter->nodes, (struct filter_node){kind, first_child, NO_ID});
    return (uint32_t)parser->filter->nodes.count - 1;
}

/* A word, or text in quotes. */
static bool take_text(struct parser *parser, bool is_pattern, struct buffer *text)
{
    const char *at = skip_spaces(parser);
    char quote = *at;
    if (quote != '"' && quote != '\'') {
        buffer_add(text, at, word_length(at));
        parser->at += word_length(at);
        return parser->at != at ||
               fail(parser, is_pattern ? "a regular expression in quotes must follow ~"
                                       : "a timer's name must follow " TIMER_PREFIX);
    }
    const char *end = pattern_unquote(at, is_pattern, text);
    if (!end)
        return fail(parser, "this quote is never closed");
    parser->at = end;
    return true;
}

static bool count_pattern(struct parser *parser)
{
    return ++parser->patterns <= FILTER_MAX_PATTERNS ||
           fail(parser, "more than 100 regular expressions; join them with | inside one");
}

static bool parse_selector(struct parser *parser, struct filter_node *node)
{
    /* A pattern may hold brackets of its own. */
    const char *end = parser->at + strcspn(parser->at, "]\"'");
    struct buffer pattern = {0};
    if (*end == '"' || *end == '\'')
        end = pattern_unquote(end, true, &pattern);
    buffer_free(&pattern);
    end = end ? strchr(end, ']') : NULL;
    if (!end) {
        parser->at--;
        return fail(parser, "this [ is never closed");
    }
    char *text = memory_substring(parser->at, (size_t)(end - parser->at));
    bool parsed =
        selector_parse(text, &node->selector, parser->error) || point_at(parser, parser->at);
    free(text);
    parser->at = end + 1;
    return parsed && (!node->selector.pattern || count_pattern(parser));
}

static bool explain_operator(struct parser *parser, const char *name, const char *start)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; filter_keywords[i]; i++)
        suggestion_offer(&suggestion, filter_keywords[i]);
    error_malformed(
        parser->error,
        "\"%.80s\" cannot be compared or matched; stack, leaf, object, file, thread and command "
        "take ~, and pid, tid, cpu and rank take numbers",
        name);
    suggestion_append(&suggestion, parser->error);
    return point_at(parser, start);
}

static bool parse_name(struct parser *parser, struct filter_node *node)
{
    const char *start = parser->at;
    struct buffer name = {0};
    if (accept(parser, TIMER_PREFIX))
        buffer_add_text(&name, TIMER_PREFIX);
    bool taken = take_text(parser, false, &name);
    node->text = buffer_take(&name);
    node->name_from = (size_t)(start - parser->filter->text);
    node->name_to = (size_t)(parser->at - parser->filter->text);
    if (taken && *skip_spaces(parser) && strchr("~=<>", *parser->at))
        return explain_operator(parser, node->text, start);
    return taken && (!accept(parser, "[") || parse_selector(parser, node));
}

/* One end of a stretch of time; `*ns` stays as it is if that end is left out. */
static bool parse_time_end(struct parser *parser, int64_t *ns)
{
    const char *start = skip_spaces(parser);
    size_t length = strcspn(start, SPACES "()&|!");
    const char *dots = strstr(start, "..");
    if (dots)
        length = MIN(length, (size_t)(dots - start));
    parser->at += length;
    char *text = memory_substring(start, length);
    bool parsed =
        !length || quantity_parse_duration(text, ns, parser->error) || point_at(parser, start);
    free(text);
    return parsed;
}

static bool parse_time(struct parser *parser, struct filter_node *node)
{
    if (!accept(parser, "in"))
        return fail(parser,
                    "`in START..STOP` must follow time; a label of that name goes in quotes");
    const char *start = skip_spaces(parser);
    node->time = (struct interval){0, INT64_MAX};
    if (!parse_time_end(parser, &node->time.start_ns))
        return false;
    if (!accept(parser, ".."))
        return fail(parser, "a stretch of time needs two dots, as in 1.5..2:00, 10.. or ..30");
    if (!parse_time_end(parser, &node->time.stop_ns))
        return false;
    if (node->time.start_ns <= node->time.stop_ns)
        return true;
    parser->at = start;
    return fail(parser, "this stretch is reversed; put the earlier time first");
}

static bool parse_match(struct parser *parser, struct filter_node *node)
{
    if (!accept(parser, "~"))
        return fail(parser, "~ and a regular expression must follow here; a label named like a "
                            "keyword goes in quotes");
    if (!count_pattern(parser))
        return false;
    const char *start = skip_spaces(parser);
    struct buffer text = {0};
    bool taken = take_text(parser, true, &text);
    node->text = buffer_take(&text);
    if (taken && !(node->pattern = pattern_compile(node->text, parser->error)))
        point_at(parser, start);
    return node->pattern;
}

static bool parse_comparison(struct parser *parser, struct filter_node *node)
{
    static const struct {
        const char *symbol;
        unsigned accepted;
    } operators[] = {
        {"==", ACCEPT_EQUAL},
        {"!=", ACCEPT_LESS | ACCEPT_GREATER},
        {"<=", ACCEPT_LESS | ACCEPT_EQUAL},
        {">=", ACCEPT_GREATER | ACCEPT_EQUAL},
        {"<", ACCEPT_LESS},
        {">", ACCEPT_GREATER},
    };
    for (size_t i = 0; i < COUNT_OF(operators) && !node->accepted; i++)
        if (accept(parser, operators[i].symbol))
            node->accepted = operators[i].accepted;
    if (!node->accepted)
        return fail(
            parser,
            "one of == != < <= > >= must follow here; a label named like a keyword goes in quotes");
    const char *start = skip_spaces(parser);
    parser->at += strcspn(start, SPACES "()&|");
    char *text = memory_substring(start, (size_t)(parser->at - start));
    bool parsed = quantity_parse_integer(text, 0, INT64_MAX, &node->number, parser->error) ||
                  point_at(parser, start);
    free(text);
    return parsed;
}

static uint32_t no_node(struct parser *parser, const char *message)
{
    fail(parser, message);
    return NO_ID;
}

static uint32_t parse_term(struct parser *parser)
{
    size_t length = word_length(skip_spaces(parser));
    if (!length && *parser->at != '"' && *parser->at != '\'')
        return no_node(parser,
                       *parser->at
                           ? "a label, a timer or a term such as `pid == 7` belongs here"
                           : "the filter ends too soon; a label, a timer or a term must follow");
    if (++parser->terms > FILTER_MAX_TERMS)
        return no_node(parser, "more than 2000 terms; gather the intervals under one label");
    enum node_kind kind = kind_of_word(parser->at, length);
    /* Servers often call a timer that. */
    if (kind == NODE_COMMAND && parser->at[length + strspn(parser->at + length, SPACES)] != '~')
        kind = NODE_NAME;
    parser->at += kind == NODE_NAME ? 0 : length;
    uint32_t id = add_node(parser, kind, NO_ID);
    struct filter_node *node = &parser->filter->nodes.items[id];
    bool parsed = kind == NODE_NAME      ? parse_name(parser, node)
                  : kind == NODE_TIME    ? parse_time(parser, node)
                  : kind <= NODE_COMMAND ? parse_match(parser, node)
                                         : parse_comparison(parser, node);
    return parsed ? id : NO_ID;
}

static uint32_t parse_list(struct parser *parser, enum node_kind kind);

static uint32_t fail_after_term(struct parser *parser)
{
    if (*parser->at == ')')
        return no_node(parser, "this ) closes nothing");
    return no_node(parser, "&& or || belongs here; a name that is not one word goes in quotes");
}

static uint32_t parse_group(struct parser *parser)
{
    const char *opening = parser->at - 1;
    uint32_t id = parse_list(parser, NODE_ANY_OF);
    if (id == NO_ID || accept(parser, ")"))
        return id;
    if (*parser->at)
        return fail_after_term(parser);
    parser->at = opening;
    return no_node(parser, "this ( is never closed");
}

static uint32_t parse_factor(struct parser *parser)
{
    bool negated = accept(parser, "!");
    if (!negated && !accept(parser, "("))
        return parse_term(parser);
    if (++parser->depth > FILTER_MAX_NESTING)
        return no_node(parser, "nested more than 200 deep");
    uint32_t id = negated ? parse_factor(parser) : parse_group(parser);
    parser->depth--;
    return negated && id != NO_ID ? add_node(parser, NODE_NOT, id) : id;
}

static uint32_t parse_list(struct parser *parser, enum node_kind kind)
{
    uint32_t first = NO_ID;
    uint32_t last = NO_ID;
    do {
        uint32_t id = kind == NODE_ANY_OF ? parse_list(parser, NODE_ALL_OF) : parse_factor(parser);
        if (id == NO_ID)
            return NO_ID;
        *(last == NO_ID ? &first : &parser->filter->nodes.items[last].next_sibling) = id;
        last = id;
    } while (accept(parser, kind == NODE_ANY_OF ? "||" : "&&"));
    return first == last ? first : add_node(parser, kind, first);
}

struct filter *filter_parse(const char *text, struct error *error)
{
    struct filter *filter = memory_zeroed(1, sizeof *filter);
    filter->text = memory_string(text ? text : "");
    struct parser parser = {.filter = filter, .at = filter->text, .error = error};
    filter->root = *skip_spaces(&parser) ? parse_list(&parser, NODE_ANY_OF)
                                         : add_node(&parser, NODE_ALL_OF, NO_ID);
    if (filter->root != NO_ID && *skip_spaces(&parser))
        filter->root = fail_after_term(&parser);
    if (filter->root != NO_ID)
        return filter;
    filter_destroy(filter);
    return NULL;
}

void filter_destroy(struct filter *filter)
{
    if (!filter)
        return;
    array_each (node, &filter->nodes) {
        free(node->text);
        pattern_destroy(node->pattern);
        selector_free(&node->selector);
    }
    array_free(&filter->nodes);
    free(filter->text);
    free(filter);
}

static void add_escaped(struct buffer *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, (unsigned char)*text);
    }
}

void filter_add_name(struct buffer *out, const char *name)
{
    if (strncmp(name, TIMER_PREFIX, strlen(TIMER_PREFIX)) == 0) {
        buffer_add_text(out, TIMER_PREFIX);
        name += strlen(TIMER_PREFIX);
    }
    size_t length = word_length(name);
    const char *quote =
        length && !name[length] && kind_of_word(name, length) == NODE_NAME ? "" : "\"";
    buffer_add_text(out, quote);
    add_escaped(out, name, "\"\\");
    buffer_add_text(out, quote);
}

char *filter_renamed(const struct filter *filter, const char *name, const char *new_name)
{
    struct buffer text = {0};
    size_t copied = 0;
    array_each (node, &filter->nodes) {
        if (node->kind != NODE_NAME || strcasecmp(node->text, name) != 0)
            continue;
        buffer_add(&text, filter->text + copied, node->name_from - copied);
        filter_add_name(&text, new_name);
        copied = node->name_to;
    }
    buffer_add_text(&text, filter->text + copied);
    return buffer_take(&text);
}

void filter_add_exact_pattern(struct buffer *out, const char *text)
{
    buffer_add_text(out, "\"^");
    add_escaped(out, text, "\"\\.[()*+?{|^$");
    buffer_add_text(out, "$\"");
}

bool filter_needs_symbols(const struct filter *filter)
{
    array_each (node, &filter->nodes)
        if (node_is_about_stacks(node->kind) && node->kind != NODE_OBJECT)
            return true;
    return false;
}
