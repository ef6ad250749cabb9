/* Text that a target or a binary controls: perf maps, files of /proc and the names of symbols;
 * and the findings that doctor passes between its two programs. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/cxx_name.h"
#include "base/text.h"
#include "cli/diagnosis.h"
#include "fuzz/harness.h"
#include "proc/command_line.h"
#include "proc/cpu_list.h"
#include "proc/proc.h"
#include "proc/process_tree.h"
#include "symbols/source_name.h"
#include "target/maps_text.h"
#include "target/name_table.h"
#include "target/syscall_text.h"
#include "timer_ring/rendezvous.h"

static void try_name_table(const char *text, size_t length)
{
    struct name_table table = {0};
    size_t taken = name_table_add_perf_map(&table, text, length / 2);
    name_table_settle(&table);
    REQUIRE(name_table_add_perf_map(&table, text + taken, length - taken) <= length - taken);
    name_table_add_kallsyms(&table, text, length);
    name_table_settle(&table);
    array_each (entry, &table.entries) {
        uint64_t start;
        harness_touch(name_table_find(&table, entry->start + entry->size / 2, &start));
    }
    name_table_free(&table);
}

static void try_names(const char *text)
{
    struct string_pool pool = {0};
    struct source_name name = source_name_of_symbol(&pool, text);
    harness_touch(name.scope);
    struct buffer printable = {0};
    text_add_printable(&printable, name.function);
    array_each (byte, &printable)
        REQUIRE((unsigned char)*byte >= ' ' && *byte != '\177');
    buffer_free(&printable);

    struct buffer shortened = {0};
    cxx_name_add(&shortened, text, (struct cxx_name_cuts){1, true, "..."});
    cxx_name_add(&shortened, name.function, (struct cxx_name_cuts){0, false, NULL});
    buffer_free(&shortened);
    string_pool_free(&pool);
}

static void try_diagnosis(const uint8_t *data, size_t size)
{
    struct buffer encoded = {0};
    struct diagnosis diagnosis = {0};
    buffer_add(&encoded, data, size);
    diagnosis_decode(&diagnosis, &encoded);
    array_each (finding, &diagnosis.findings)
        REQUIRE(finding->verdict <= VERDICT_DENIED);
    diagnosis_free(&diagnosis);
    buffer_free(&encoded);
}

static void try_cpu_list(const uint8_t *data, size_t size)
{
    char path[32];
    int fd = harness_file(data, size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct cpu_list cpus = {0};
    cpu_list_read(AT_FDCWD, path, &cpus);
    array_free(&cpus);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_diagnosis(data, size);
    try_cpu_list(data, size);
    try_name_table((const char *)data, size);
    char *text = memory_substring((const char *)data, size);
    try_names(text);
    struct buffer quoted = {0};
    command_line_add_word(&quoted, text);
    buffer_free(&quoted);
    syscall_text_parse(text, &(struct registers){0});
    thread_facts_parse(text, &(struct thread_facts){0});
    proc_schedule_parse(text);
    harness_touch(proc_status_field(text, "Uid"));
    rendezvous_parse(text, &(struct ring_contact){0});
    struct target_mapping mapping;
    bool executable;
    for (char *next = text; maps_text_next(&next, &mapping, &executable);)
        harness_touch(mapping.path);
    free(text);
    return 0;
}
