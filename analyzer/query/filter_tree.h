/* Inside this folder: a parsed filter's nodes. */
#pragma once

#include <regex.h>

#include "query/filter.h"
#include "query/instances.h"
#include "query/interval_set.h"

/* From NODE_TIME on, in the order of filter_keywords. */
enum node_kind {
    NODE_ALL_OF, /* true when it has no children */
    NODE_ANY_OF,
    NODE_NOT,
    NODE_NAME,
    NODE_TIME,
    NODE_STACK,
    NODE_LEAF,
    NODE_OBJECT,
    NODE_FILE,
    NODE_THREAD,
    NODE_COMMAND,
    NODE_PID,
    NODE_TID,
    NODE_CPU,
    NODE_RANK,
};

/* A comparison is the set of outcomes that it accepts. */
enum { ACCEPT_LESS = 1, ACCEPT_EQUAL = 2, ACCEPT_GREATER = 4 };

struct filter_node {
    enum node_kind kind;
    uint32_t first_child, next_sibling; /* or NO_ID */
    char *text;                         /* a name as instances_find takes it, or a pattern */
    size_t name_from, name_to;          /* where the filter's text has that name */
    struct selector selector;
    struct interval time;
    regex_t *pattern;
    unsigned accepted;
    int64_t number;
};

struct filter {
    char *text;
    ARRAY(struct filter_node) nodes;
    uint32_t root;
};

#define filter_each_child(child, filter, node)                                       \
    for (uint32_t child = (filter)->nodes.items[node].first_child; (child) != NO_ID; \
         (child) = (filter)->nodes.items[child].next_sibling)

static inline bool node_is_about_stacks(enum node_kind kind)
{
    return kind >= NODE_STACK && kind <= NODE_FILE;
}

/* A `value` below 0 is one that the data lacks: it differs from every number, and that is all. */
static inline bool node_accepts(const struct filter_node *node, int64_t value)
{
    if (value < 0)
        return node->accepted == (ACCEPT_LESS | ACCEPT_GREATER);
    return node->accepted >> (COMPARE(value, node->number) + 1) & 1;
}
