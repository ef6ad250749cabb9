#include "unit/testing.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/folder.h"
#include "sampler/perf/perf_counters.h"

static void put_setting(const char *devices, const char *pmu, const char *name, const char *text)
{
    char *folder = memory_format("%s/%s", devices, pmu),
         *path = memory_format("%s/%s", folder, name);
    mkdir(folder, 0700);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    free(path);
    free(folder);
}

TEST(each_cpu_of_a_hybrid_processor_gets_the_pmu_of_its_kind)
{
    char devices[] = "/tmp/hotspan-pmus-XXXXXX";
    assert_non_null(mkdtemp(devices));
    put_setting(devices, "uncore_imc", "type", "12\n");
    put_setting(devices, "uncore_imc", "cpumask", "0\n");
    put_setting(devices, "cpu_core", "type", "4\n");
    put_setting(devices, "cpu_core", "cpus", "0-2,5\n");
    struct id_map types = perf_counters_pmu_types(devices);
    assert_int_equal(id_map_get(&types, 0), NO_ID);
    id_map_free(&types);

    put_setting(devices, "cpu_atom", "type", "10\n");
    put_setting(devices, "cpu_atom", "cpus", "3-4\n");
    types = perf_counters_pmu_types(devices);
    static const uint32_t expected[] = {4, 4, 4, 10, 10, 4, NO_ID};
    for (unsigned cpu = 0; cpu < COUNT_OF(expected); cpu++)
        assert_int_equal(id_map_get(&types, cpu), expected[cpu]);
    id_map_free(&types);
    assert_true(folder_remove(AT_FDCWD, devices));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cpu_of_a_hybrid_processor_gets_the_pmu_of_its_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
