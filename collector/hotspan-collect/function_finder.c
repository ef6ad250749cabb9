#include "hotspan-collect/function_finder.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/program.h"
#include "proc/process_tree.h"
#include "target/loaded_elf.h"
#include "target/page_cache.h"
#include "target/process_files.h"

enum { MAX_BATCH = 64, MAX_REPLY_BYTES = 1 << 20, THREAD_NAME_BYTES = 15 };

/* One name in one binary. */
struct sought_function {
    char *name, *path;
    struct elf_build_id build_id;
    int fd; /* of the binary, while the search is pending */
    enum function_search search;
    unsigned asked; /* its number in the helper's batch, from 1; or 0 */
    struct function_copies copies;
    char *holders; /* the functions that it is inlined into, or NULL */
};

static void settle(struct sought_function *sought)
{
    if (sought->fd >= 0)
        close(sought->fd);
    sought->fd = -1;
    sought->asked = 0;
    sought->search = sought->copies.count ? FUNCTION_FOUND : FUNCTION_ABSENT;
}

void function_finder_free(struct function_finder *finder)
{
    /* The helper ends when it writes to the closed pipe. */
    if (finder->helper)
        close(finder->helper_fd);
    array_each (sought, &finder->sought) {
        settle(*sought);
        free((*sought)->name);
        free((*sought)->path);
        free((*sought)->holders);
        free(*sought);
    }
    array_free(&finder->sought);
    id_map_free(&finder->places);
    buffer_free(&finder->reply);
}

static void add_copy(struct function_copies *copies, struct module_range code)
{
    for (unsigned at = 0; at < copies->count; at++)
        if (code.size > copies->code[at].size) {
            struct module_range smaller = copies->code[at];
            copies->code[at] = code;
            code = smaller;
        }
    if (copies->count < FUNCTION_MAX_COPIES)
        copies->code[copies->count++] = code;
    else
        copies->more = true;
}

struct cached_file {
    int fd;
    struct page_cache pages;
};

static size_t load_page(void *fd, uint64_t offset, void *page)
{
    ssize_t length = pread(*(int *)fd, page, PAGE_CACHE_PAGE_BYTES, (off_t)offset);
    return length > 0 ? (size_t)length : 0;
}

static size_t read_cached(void *context, uint64_t offset, void *out, size_t length)
{
    struct cached_file *file = context;
    return page_cache_read(&file->pages, (struct page_cache_source){1, load_page, &file->fd},
                           offset, out, length);
}

/* Several exports of one name are versions of it, which the helper tells apart. */
static void search_exports(struct sought_function *sought)
{
    struct cached_file *file = memory_zeroed(1, sizeof *file);
    struct elf_source source = {read_cached, file};
    struct loaded_elf elf;
    struct elf_function function;
    file->fd = sought->fd;
    bool parsed = sought->fd >= 0 && loaded_elf_parse(source, &elf);
    for (uint64_t at = 0; parsed && loaded_elf_function(&elf, source, at, &function); at++)
        if (function.code.size && strcmp(function.name, sought->name) == 0)
            add_copy(&sought->copies, function.code);
    if (parsed)
        sought->build_id = loaded_elf_build_id(&elf);
    if (!parsed || sought->copies.count == 1)
        settle(sought);
    else
        sought->copies = (struct function_copies){0};
    page_cache_free(&file->pages);
    free(file);
}

static uint64_t key_of(const char *name, const char *path, uint64_t inode)
{
    return id_map_key(hash_text(name), hash_text(path)) + inode;
}

static struct sought_function *find_sought(const struct function_finder *finder, uint64_t key)
{
    uint32_t place = id_map_get(&finder->places, key);
    return place == NO_ID ? NULL : finder->sought.items[place];
}

/* Takes the descriptor, which may be -1. */
static struct sought_function *add_sought(struct function_finder *finder, const char *name,
                                          const char *path, uint64_t inode, int fd)
{
    struct sought_function *sought = memory_zeroed(1, sizeof *sought);
    *sought = (struct sought_function){memory_string(name), memory_string(path), .fd = fd,
                                       FUNCTION_PENDING};
    id_map_put(&finder->places, key_of(name, path, inode), (uint32_t)finder->sought.count);
    array_push(&finder->sought, sought);
    search_exports(sought);
    return sought;
}

/* Gives the length of OBJECT in OBJECT+0xSTART, or 0 for any other name. */
static size_t parse_address(const char *name, uint64_t *address)
{
    const char *plus = strrchr(name, '+');
    char *end = NULL;
    if (plus && strncmp(plus, "+0x", 3) == 0)
        *address = strtoull(plus + 1, &end, 16);
    return end && !*end ? (size_t)(plus - name) : 0;
}

/* A program that was started through a link goes by the name of the link. */
static bool is_called(const char *object, size_t length, int32_t pid,
                      const struct target_mapping *mapping)
{
    const char *base = file_base_name(mapping->path);
    if (strncmp(base, object, length) == 0 && !base[length])
        return true;
    struct thread_facts facts;
    struct stat program;
    char *link = memory_format("/proc/%d/exe", pid);
    bool is_program = stat(link, &program) == 0 && program.st_ino == mapping->inode;
    free(link);
    length = MIN(length, THREAD_NAME_BYTES);
    return is_program && thread_facts_read((struct thread_id){pid, pid}, &facts) &&
           strncmp(facts.name, object, length) == 0 && !facts.name[length];
}

static enum function_search search_mapping(struct function_finder *finder, const char *name,
                                           int32_t pid, const struct target_mapping *mapping,
                                           struct function_copies *copies)
{
    size_t object_length = parse_address(name, &copies->code[0].address);
    if (object_length) {
        copies->count = 1;
        return is_called(name, object_length, pid, mapping) ? FUNCTION_FOUND : FUNCTION_ABSENT;
    }
    struct sought_function *sought =
        find_sought(finder, key_of(name, mapping->path, mapping->inode));
    if (!sought) {
        struct process_files files;
        process_files_identify(&files, pid, getpid());
        int fd = process_files_open_mapped(&files, mapping);
        process_files_free(&files);
        if (fd < 0)
            return FUNCTION_ABSENT;
        sought = add_sought(finder, name, mapping->path, mapping->inode, fd);
    }
    *copies = sought->copies;
    return sought->search;
}

static enum function_search locate(void *context, const char *name, int32_t pid,
                                   const struct target_mapping *mapping,
                                   struct function_copies *copies)
{
    struct function_finder *finder = context;
    enum function_search search = search_mapping(finder, name, pid, mapping, copies);
    return search == FUNCTION_FOUND && finder->withholds ? FUNCTION_PENDING : search;
}

struct function_locator function_finder_locator(struct function_finder *finder)
{
    return (struct function_locator){locate, finder};
}

/* Debug files are found from a binary's own path, where that leads to it. */
static char *path_for_helper(const struct sought_function *sought,
                             posix_spawn_file_actions_t *actions)
{
    struct stat named, opened;
    if (stat(sought->path, &named) == 0 && fstat(sought->fd, &opened) == 0 &&
        file_is_same(&named, &opened))
        return memory_string(sought->path);
    posix_spawn_file_actions_adddup2(actions, sought->fd, sought->fd);
    return memory_format("/proc/self/fd/%d", sought->fd);
}

static bool spawn_helper(pid_t *pid, posix_spawn_file_actions_t *actions, char **words)
{
    char *path = program_find(words[0], &(struct error){0});
    bool spawned = path && posix_spawn(pid, path, actions, NULL, words, environ) == 0;
    free(path);
    return spawned;
}

static void end_batch(struct function_finder *finder)
{
    array_each (sought, &finder->sought)
        if ((*sought)->asked)
            settle(*sought);
    finder->helper = 0;
    finder->reply.count = 0;
}

/* Asks for one name in all the binaries that wait for it. */
static void start_batch(struct function_finder *finder, const char *name)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    ARRAY(char *) words = {0};
    array_push(&words, memory_string("hotspan"));
    array_push(&words, memory_string("locate"));
    array_push(&words, memory_string(name));
    unsigned count = 0;
    array_each (entry, &finder->sought) {
        struct sought_function *sought = *entry;
        if (sought->search != FUNCTION_PENDING || strcmp(sought->name, name) != 0 ||
            count == MAX_BATCH)
            continue;
        sought->asked = ++count;
        array_push(&words, path_for_helper(sought, &actions));
        array_push(&words, memory_string(sought->build_id.text));
    }
    array_push(&words, NULL);
    finder->helper_missing = !spawn_helper(&finder->helper, &actions, words.items);
    finder->helper_fd = ends[0];
    close(ends[1]);
    if (finder->helper_missing) {
        close(ends[0]);
        end_batch(finder);
    }
    posix_spawn_file_actions_destroy(&actions);
    array_each (word, &words)
        free(*word);
    array_free(&words);
}

/* Each line is "NUMBER START SIZE", or "NUMBER inlined HOLDERS". */
static void take_reply(struct function_finder *finder)
{
    for (char *rest = buffer_text(&finder->reply), *line; (line = strsep(&rest, "\n"));) {
        unsigned long number = strtoul(line, &line, 10);
        array_each (sought, &finder->sought) {
            if (!number || (*sought)->asked != number || (*sought)->holders)
                continue;
            if (strncmp(line, " inlined ", strlen(" inlined ")) == 0) {
                (*sought)->holders = memory_string(line + strlen(" inlined "));
            } else {
                uint64_t start = strtoull(line, &line, 16);
                add_copy(&(*sought)->copies,
                         (struct module_range){start, strtoull(line, NULL, 16)});
            }
        }
    }
}

static void advance(struct function_finder *finder, int timeout_ms)
{
    array_each (sought, &finder->sought)
        if (!finder->helper && (*sought)->search == FUNCTION_PENDING)
            start_batch(finder, (*sought)->name);
    while (finder->helper && poll(&(struct pollfd){finder->helper_fd, POLLIN}, 1, timeout_ms) > 0) {
        char bytes[4096];
        ssize_t length = read(finder->helper_fd, bytes, sizeof bytes);
        if (length > 0 && finder->reply.count < MAX_REPLY_BYTES) {
            buffer_add(&finder->reply, bytes, (size_t)length);
            continue;
        }
        close(finder->helper_fd);
        take_reply(finder);
        end_batch(finder);
    }
}

void function_finder_step(struct function_finder *finder)
{
    advance(finder, 0);
}

bool function_finder_check(struct function_finder *finder, const char *name, const char *program,
                           struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    uint64_t address;
    if (parse_address(name, &address) || !realpath(program, path) || stat(path, &status) != 0)
        return true;
    struct sought_function *sought = find_sought(finder, key_of(name, path, status.st_ino));
    if (!sought)
        sought = add_sought(finder, name, path, status.st_ino, open(path, O_RDONLY | O_CLOEXEC));
    advance(finder, -1);
    return !sought->holders || function_finder_explain(finder, name, error);
}

bool function_finder_explain(const struct function_finder *finder, const char *name,
                             struct error *error)
{
    uint64_t address;
    array_each (sought, &finder->sought)
        if ((*sought)->holders && strcmp((*sought)->name, name) == 0)
            return error_set(error,
                             "cannot time %s: in %s it exists only inlined, so it is never "
                             "called; time a function that holds it: %s",
                             name, file_base_name((*sought)->path), (*sought)->holders);
    error_set(error, "no native function %s is in the program or the libraries that it has loaded",
              name);
    if (parse_address(name, &address))
        error_append(error, "; START must be where a function begins");
    else if (finder->helper_missing)
        error_append(error, "; without the hotspan program beside the collector, only exported "
                            "names and OBJECT+0xSTART are known");
    return false;
}
