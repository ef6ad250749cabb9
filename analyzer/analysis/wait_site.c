/* A program often waits through a wrapper of its own: every wait of PostgreSQL's is epoll_wait
 * under WaitEventSetWait. So the paths of all waits are merged into a tree that grows from the
 * blocking call outwards. Where it forks close to the call, each branch is a site of its own, and
 * is named by its first frame. */
#include "analysis/wait_site.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "profile/name_match.h"

/* So many frames outwards from the blocking call can tell what it is for. */
enum { TELLING_FRAMES = 8 };
/* What is waited on gets a row of its own if its site has only a few, or if it has a fair share. */
enum { FEW_OBJECTS = 4 };
static const double share_of_a_row = 0.15;
/* In place of an object's id plus one, beside 0 for none yet. */
static const uint32_t several_objects = NO_ID;

static void merge_object(uint32_t *known, uint32_t other)
{
    *known = !*known || *known == other ? other : several_objects;
}

/* Writes ` wait on lock ` for WaitOnLock, wait_on_lock and wait::on::lock alike. */
static void split_words(const char *name, struct buffer *words)
{
    struct buffer bare = {0};
    function_add_bare_name(&bare, name);
    words->count = 0;
    buffer_add_text(words, " ");
    for (const unsigned char *at = (const unsigned char *)buffer_text(&bare); *at; at++) {
        bool begins_word = isupper(*at) && words->count > 1 && (islower(at[-1]) || islower(at[1]));
        if ((begins_word || !isalpha(*at)) && *array_last(words) != ' ')
            buffer_add_text(words, " ");
        if (isalpha(*at))
            buffer_add(words, &(char){(char)tolower(*at)}, 1);
    }
    buffer_add_text(words, *array_last(words) == ' ' ? "" : " ");
    buffer_free(&bare);
}

static const char *const lock_phrases[] = {" lock ",     "mutex ",    "rwlock ",         " flock ",
                                           " lockf ",    " barrier ", " monitor enter ", " gil ",
                                           "semacquire", NULL};

static enum wait_purpose purpose_of_call(const char *words)
{
    if (name_mentions(words, lock_phrases))
        return WAIT_FOR_LOCK;
    if (name_mentions(words, ANY_OF(" fsync ", "datasync ", " msync ", "write", " pread", " send",
                                    " connect ", " open ")))
        return WAIT_FOR_IO;
    if (strstr(words, " accept "))
        return WAIT_FOR_WORK;
    if (name_mentions(words,
                      ANY_OF(" cond ", " cnd ", " condition variable ", " condvar ", " park ")))
        return WAIT_FOR_CONDITION;
    if (strstr(words, " read "))
        return WAIT_UNCLEAR;
    if (name_mentions(words, ANY_OF("poll", "select ", " sig", " pause ", "join ", " waitpid ",
                                    " waitid ", " getevents ")) ||
        strcmp(words, " wait ") == 0)
        return WAIT_FOR_EVENT;
    if (strstr(words, "sleep ") && !strstr(words, "futex") && !strstr(words, " note"))
        return WAIT_FOR_TIME;
    return WAIT_UNCLEAR;
}

static bool says_it_waits_for_work(const char *words)
{
    return name_mentions(words, ANY_OF(" wait for work ", " wait for task ", " wait for job ",
                                       " thread pool executor get task ", " runtime stopm ",
                                       " runtime findrunnable ", " runtime find runnable ",
                                       " runtime sysmon ", " runtime template thread "));
}

/* A virtual machine builds its locks from condition variables. */
static bool runs_script(const struct profile *profile, const struct function_list *path)
{
    bool in_jvm = false, has_generated_code = false;
    array_each (function, path) {
        const char *name = function_name(profile, *function);
        const char *object = function_object_name(profile, *function);
        if (strncmp(name + (*name == '_'), "PyEval_", strlen("PyEval_")) == 0 ||
            strcmp(object, "[python]") == 0 || strcmp(object, "[java]") == 0)
            return true;
        in_jvm |= strcmp(object, "libjvm.so") == 0;
        has_generated_code |= !strstr(object, ".so") && strcmp(object, "[kernel]") != 0;
    }
    return in_jvm && has_generated_code;
}

/* Such as a collector's or a compiler's thread, or a pool's between tasks: the whole stack is the
 * Java virtual machine's or its class library's. */
static bool is_jvm_service(const struct profile *profile, const struct function_list *path)
{
    bool in_jvm = false;
    array_each (function, path) {
        const char *object = function_object_name(profile, *function);
        bool is_class_library =
            strcmp(object, "[java]") == 0 && call_site_origin(profile, *function) == ORIGIN_RUNTIME;
        if (is_class_library || strcmp(object, "libjvm.so") == 0)
            in_jvm = true;
        else if (!call_site_is_system(profile, *function) && strcmp(object, "libjli.so") != 0)
            return false;
    }
    return in_jvm;
}

/* The call and the runtime's frames around it say what kind of wait it is. The program's own frames
 * can only add that it is for work, or for a lock of the program's own making. */
static enum wait_purpose find_purpose(const struct profile *profile,
                                      const struct function_list *path)
{
    size_t place = call_site_of_system_call(profile, path);
    /* Alone, it is a worker between regions. */
    if (strcmp(function_name(profile, path->items[place]), OPENMP_WAIT_NAME) == 0)
        return place ? WAIT_FOR_LOCK : WAIT_FOR_WORK;
    struct buffer words = {0};
    split_words(function_name(profile, path->items[place]), &words);
    enum wait_purpose purpose = purpose_of_call(buffer_text(&words));
    bool in_runtime = true, for_lock = false, for_work = false, for_group = false;
    bool is_settled = purpose == WAIT_FOR_LOCK || purpose == WAIT_FOR_IO;
    for (size_t above = place, seen = 0; !is_settled && above-- > 0 && seen < TELLING_FRAMES;) {
        split_words(function_name(profile, path->items[above]), &words);
        const char *text = buffer_text(&words);
        in_runtime &= call_site_origin(profile, path->items[above]) >= ORIGIN_RUNTIME;
        seen += !in_runtime;
        for_group |= in_runtime && strstr(text, " wait group ");
        for_work |= says_it_waits_for_work(text);
        if (in_runtime && purpose == WAIT_UNCLEAR)
            purpose = purpose_of_call(text);
        for_lock |=
            name_mentions(text, lock_phrases) && !strstr(text, " lock support ") &&
            (in_runtime || name_mentions(text, ANY_OF("acquire", "wait", "contended", "enter")));
    }
    buffer_free(&words);
    if (for_group)
        return WAIT_FOR_EVENT;
    if (for_work || for_lock)
        return for_work ? WAIT_FOR_WORK : WAIT_FOR_LOCK;
    if (!is_settled && is_jvm_service(profile, path))
        return WAIT_FOR_WORK;
    return purpose == WAIT_FOR_CONDITION && runs_script(profile, path) ? WAIT_UNCLEAR : purpose;
}

struct caller_node {
    uint32_t function;
    uint32_t caller_count;
    uint32_t object; /* that all its waits are on, plus one */
};

struct caller_tree {
    const struct profile *profile;
    ARRAY(struct caller_node) nodes;
    struct id_map node_ids; /* by the node that it calls, and its function */
    struct function_list path, callers;
    ARRAY(uint32_t) branch; /* the nodes of one stack, from its blocking call outwards */
};

static void extend_branch(struct caller_tree *tree, uint32_t function)
{
    uint32_t callee = tree->branch.count ? *array_last(&tree->branch) : NO_ID;
    uint32_t id = id_map_get(&tree->node_ids, id_map_key(callee, function));
    if (id == NO_ID) {
        id = (uint32_t)tree->nodes.count;
        id_map_put(&tree->node_ids, id_map_key(callee, function), id);
        array_push(&tree->nodes, (struct caller_node){function});
        if (callee != NO_ID)
            tree->nodes.items[callee].caller_count++;
    }
    array_push(&tree->branch, id);
}

/* Fills `branch`, adding the nodes that are new. Returns the place of the call in `path`. */
static size_t trace_branch(struct caller_tree *tree, uint32_t stack)
{
    fold_stack_path(tree->profile, stack, &tree->path);
    size_t place = call_site_of_wait(tree->profile, &tree->path);
    call_site_callers(tree->profile, &tree->path, place, &tree->callers);
    tree->branch.count = 0;
    extend_branch(tree, tree->path.items[place]);
    for (size_t i = 0; i < MIN(tree->callers.count, TELLING_FRAMES); i++)
        extend_branch(tree, tree->callers.items[i]);
    return place;
}

static bool is_named_like(const struct caller_tree *tree, uint32_t function,
                          const char *const phrases[])
{
    struct buffer words = {0};
    split_words(function_name(tree->profile, function), &words);
    bool found = name_mentions(buffer_text(&words), phrases);
    buffer_free(&words);
    return found;
}

static bool is_named_for_waiting(const struct caller_tree *tree, uint32_t function)
{
    return is_named_like(tree, function, ANY_OF("wait", "latch", "poll"));
}

static bool is_named_like_a_wrapper(const struct caller_tree *tree, uint32_t function)
{
    return is_named_for_waiting(tree, function) ||
           is_named_like(tree, function,
                         ANY_OF("sleep", "lock", "acquire", " read", " pread", "recv", "write",
                                "send", "sync ", "futex", "park", " select "));
}

/* Where a runtime's frames stand in for the program's, its wrappers of the call are passed. */
static size_t first_telling_node(const struct caller_tree *tree)
{
    for (size_t at = 1; at < tree->branch.count; at++) {
        uint32_t function = tree->nodes.items[tree->branch.items[at]].function;
        if (call_site_origin(tree->profile, function) != ORIGIN_RUNTIME ||
            !is_named_like_a_wrapper(tree, function))
            return at;
    }
    return MIN(tree->branch.count - 1, 1);
}

/* The node of the branch whose function the wait is said to be under. Before the first fork, the
 * search passes through functions that are named like a wrapper. One that is not, and always waits
 * on the same thing, is no wrapper. After the first fork, only a function that is named for waiting
 * and forks at once is passed, so that a site is not split by distant callers. */
static size_t choose_under(const struct caller_tree *tree)
{
    size_t first = first_telling_node(tree), under = first;
    for (size_t at = first; at + 1 < tree->branch.count; at++) {
        const struct caller_node *node = &tree->nodes.items[tree->branch.items[at]];
        bool has_forked = under > first, forks = node->caller_count > 1;
        bool waits = is_named_for_waiting(tree, node->function);
        bool wraps = is_named_like_a_wrapper(tree, node->function);
        if (forks &&
            (has_forked ? waits : wraps || !node->object || node->object == several_objects))
            under = at + 1;
        else if (has_forked || !wraps)
            break;
    }
    return under;
}

static uint32_t *find_first_objects(const struct profile *profile)
{
    uint32_t *first = memory_zeroed(profile->wait_objects.count + 1, sizeof *first);
    struct id_map by_name = {0};
    for (uint32_t id = 0; id < profile->wait_objects.count; id++) {
        uint64_t key = (uintptr_t)profile->wait_objects.items[id].name;
        if (id_map_get(&by_name, key) == NO_ID)
            id_map_put(&by_name, key, id);
        first[id] = id_map_get(&by_name, key);
    }
    id_map_free(&by_name);
    return first;
}

struct blocked_stack {
    bool is_blocked;
    uint32_t object; /* as in a node */
};

static struct blocked_stack *find_blocked_stacks(const struct profile *profile,
                                                 const struct wait_sites *sites)
{
    struct blocked_stack *stacks = memory_zeroed(profile->stacks.count, sizeof *stacks);
    array_each (thread, &profile->threads) {
        array_each (span, &thread->spans) {
            const struct profile_wait *wait = profile_span_wait(profile, span);
            stacks[span->stack].is_blocked |= span->state == THREAD_BLOCKED;
            if (wait && profile->wait_objects.items[wait->object].kind != WAIT_ON_NOTHING)
                merge_object(&stacks[span->stack].object, sites->first_objects[wait->object] + 1);
        }
    }
    return stacks;
}

bool wait_site_reads_as_lock(const struct profile *profile, const struct wait_site *site)
{
    const char *call = function_name(profile, site->call);
    return site->purpose == WAIT_FOR_LOCK && site->under != NO_ID && !strcasestr(call, "barrier") &&
           strcmp(call, OPENMP_WAIT_NAME) != 0;
}

bool wait_object_is_telling(const struct profile_wait_object *object, enum wait_purpose purpose)
{
    return *object->name && (!profile_wait_object_is_nameless(object) || purpose == WAIT_FOR_LOCK ||
                             purpose == WAIT_UNCLEAR);
}

struct site_time {
    double ns;
    size_t object_count;
};

static void copy_sites_for_objects(const struct profile *profile, struct wait_sites *sites)
{
    struct site_time *totals = memory_zeroed(sites->count, sizeof *totals);
    struct id_map pairs = {0}; /* of a site and an object, to a place in `pair_ns` */
    ARRAY(double) pair_ns = {0};
    array_each (thread, &profile->threads) {
        for (size_t i = 0; i < thread->spans.count; i++) {
            const struct profile_wait *wait = profile_span_wait(profile, &thread->spans.items[i]);
            uint32_t site = sites->of_stack[thread->spans.items[i].stack];
            const struct profile_wait_object *object =
                wait ? &profile->wait_objects.items[wait->object] : NULL;
            if (!object || object->kind == WAIT_ON_THREAD ||
                !wait_object_is_telling(object, sites->items[site].purpose))
                continue;
            uint64_t key = id_map_key(site, sites->first_objects[wait->object]);
            uint32_t place = id_map_get(&pairs, key);
            if (place >= pair_ns.count) {
                place = (uint32_t)pair_ns.count;
                id_map_put(&pairs, key, place);
                array_push(&pair_ns, 0);
                totals[site].object_count++;
            }
            double ns =
                (double)(profile_span_end_ns(profile, thread, i) - thread->spans.items[i].start_ns);
            pair_ns.items[place] += ns;
            totals[site].ns += ns;
        }
    }
    array_each (pair, &pairs.entries) {
        struct site_time total = totals[pair->key >> 32];
        struct wait_site copy = sites->items[pair->key >> 32];
        if (total.object_count < 2 || (total.object_count > FEW_OBJECTS &&
                                       pair_ns.items[pair->id] < share_of_a_row * total.ns))
            continue;
        id_map_put(&sites->copies, pair->key, (uint32_t)sites->count);
        array_push(sites, copy);
    }
    array_free(&pair_ns);
    id_map_free(&pairs);
    free(totals);
}

uint32_t wait_sites_row(const struct wait_sites *sites, const struct profile *profile,
                        const struct profile_span *span)
{
    const struct profile_wait *wait = profile_span_wait(profile, span);
    uint32_t site = sites->of_stack[span->stack];
    uint32_t copy =
        wait ? id_map_get(&sites->copies, id_map_key(site, sites->first_objects[wait->object]))
             : NO_ID;
    return copy == NO_ID ? site : copy;
}

struct wait_sites wait_sites_find(const struct profile *profile)
{
    struct wait_sites sites = {.of_stack = memory_zeroed(profile->stacks.count, sizeof(uint32_t))};
    array_push(&sites, (struct wait_site){FUNCTION_UNPLACED, NO_ID});
    sites.first_objects = find_first_objects(profile);
    struct blocked_stack *blocked = find_blocked_stacks(profile, &sites);
    struct caller_tree tree = {profile};
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        if (!blocked[stack].is_blocked)
            continue;
        trace_branch(&tree, stack);
        for (size_t i = 0; blocked[stack].object && i < tree.branch.count; i++)
            merge_object(&tree.nodes.items[tree.branch.items[i]].object, blocked[stack].object);
    }

    struct id_map site_ids = {0};
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        if (!blocked[stack].is_blocked)
            continue;
        size_t node_count = tree.nodes.count, place = trace_branch(&tree, stack);
        assert(tree.nodes.count == node_count);
        size_t under = choose_under(&tree);
        struct wait_site site = {tree.path.items[place],
                                 under ? tree.callers.items[under - 1] : NO_ID,
                                 find_purpose(profile, &tree.path)};
        uint64_t key = id_map_key(tree.branch.items[under], site.purpose);
        if (id_map_get(&site_ids, key) == NO_ID) {
            id_map_put(&site_ids, key, (uint32_t)sites.count);
            array_push(&sites, site);
        }
        sites.of_stack[stack] = id_map_get(&site_ids, key);
    }
    id_map_free(&site_ids);
    array_free(&tree.nodes);
    id_map_free(&tree.node_ids);
    array_free(&tree.path);
    array_free(&tree.callers);
    array_free(&tree.branch);
    free(blocked);
    copy_sites_for_objects(profile, &sites);
    return sites;
}

void wait_sites_free(struct wait_sites *sites)
{
    array_free(sites);
    free(sites->of_stack);
    id_map_free(&sites->copies);
    free(sites->first_objects);
}
