/* Seeded experiments whose truth is known, to see how often why and diff claim what is not there
 * and how often their errors cover what is. */
#include "unit/testing.h"

#include <math.h>
#include <string.h>

#include "analysis/why/why.h"
#include "base/buffer.h"
#include "tools/seeded_random.h"
#include "tools/synthetic_profile.h"
#include "views/view.h"

extern const struct view diff_view;

/* Of 100 runs, a true rate of 5% gives over 10 once in a hundred tries. */
enum { RUNS = 100, MOST_FALSE_CLAIMS = 10, REQUESTS = 200, STEPS = 6, FUNCTIONS = 30 };
static const double least_coverage = 0.92, most_coverage = 0.99;

struct simulation {
    struct seeded_random random;
    struct buffer text;
};

static double uniform(struct simulation *simulation, double low, double high)
{
    return low + (high - low) * seeded_random_fraction(&simulation->random);
}

static double exponential(struct simulation *simulation, double mean)
{
    return -mean * log(1 - uniform(simulation, 0, 1));
}

static void spend(struct simulation *simulation, const char *verb, double ms, const char *function)
{
    buffer_format(&simulation->text, "%s %lldns main;handle;%s\n", verb, llround(ms * 1e6),
                  function);
}

static void run_step(struct simulation *simulation, double ms, unsigned step)
{
    buffer_format(&simulation->text, "run %lldns main;handle;step_%u\n", llround(ms * 1e6), step);
}

/* Every part of a request varies by itself, by up to half. */
static void jittering_request(struct simulation *simulation, int number)
{
    (void)number;
    for (unsigned step = 0; step < STEPS; step++)
        run_step(simulation, uniform(simulation, 0.3, 0.9), step);
    spend(simulation, "block", uniform(simulation, 0.5, 1.5), "libc.so.6!read");
}

/* Requests differ in size, with a long tail, and all of their parts in proportion. */
static void scaling_request(struct simulation *simulation, int number)
{
    (void)number;
    double size = 0.2 + exponential(simulation, 0.5);
    for (unsigned step = 0; step < STEPS; step++)
        run_step(simulation, size, step);
    spend(simulation, "block", size, "libc.so.6!read");
}

/* Requests are much alike in length, and each does whatever comes. */
static void shuffled_request(struct simulation *simulation, int number)
{
    (void)number;
    for (unsigned step = 0; step < STEPS; step++)
        run_step(simulation, uniform(simulation, 0.99, 1.01),
                 seeded_random_below(&simulation->random, FUNCTIONS));
}

static const double planted_run_ms = 6, planted_block_ms = 9;

static void planted_request(struct simulation *simulation, int number)
{
    jittering_request(simulation, number);
    if (number % 20 != 0)
        return;
    spend(simulation, "run", planted_run_ms * uniform(simulation, 0.3, 0.7), "rehash;hash");
    spend(simulation, "run", planted_run_ms * uniform(simulation, 0.3, 0.7), "rehash;move");
    spend(simulation, "block", planted_block_ms * uniform(simulation, 0.5, 1.5), "libc.so.6!fsync");
}

static struct profile *simulate_requests(uint64_t seed,
                                         void (*request)(struct simulation *simulation, int number))
{
    struct simulation simulation = {{seed}};
    buffer_add_text(&simulation.text, "stream traits=states\n");
    for (int number = 0; number < REQUESTS; number++) {
        buffer_add_text(&simulation.text, "begin request\n");
        request(&simulation, number);
        buffer_add_text(&simulation.text, "end request\n");
        spend(&simulation, "run", uniform(&simulation, 0, 1), "accept");
    }
    struct profile *profile = synthetic_profile_open(buffer_text(&simulation.text));
    buffer_free(&simulation.text);
    return profile;
}

static void ask_why(const struct profile *profile, struct why *why)
{
    struct error error = {0};
    struct selection *selection = selection_create(profile, "", &error);
    assert_true(why_analyze(selection, &(struct why_request){.label = "request"}, why, &error));
    assert_true(why->enough_data);
    selection_destroy(selection);
}

static void assert_few_claims(const char *what, int claims)
{
    print_message("%s: a cause was claimed in %d of %d runs\n", what, claims, RUNS);
    assert_in_range(claims, 0, MOST_FALSE_CLAIMS);
}

static void assert_coverage(const char *what, int covered, int count)
{
    print_message("%s: %d of %d errors covered the truth\n", what, covered, count);
    assert_in_range(covered, llround(least_coverage * count), llround(most_coverage * count));
}

TEST(why_seldom_claims_a_cause_when_nothing_is_planted)
{
    const struct {
        const char *name;
        void (*request)(struct simulation *simulation, int number);
    } kinds[] = {{"jittering", jittering_request},
                 {"scaling", scaling_request},
                 {"shuffled", shuffled_request}};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        int claims = 0;
        for (uint64_t seed = 0; seed < RUNS; seed++) {
            struct profile *profile = simulate_requests(seed, kinds[kind].request);
            struct why why;
            ask_why(profile, &why);
            bool claimed = false;
            array_each (row, &why.rows)
                claimed |= row->outcome == WHY_CAUSE;
            claims += claimed;
            why_free(&why);
            synthetic_profile_close(profile);
        }
        assert_few_claims(kinds[kind].name, claims);
    }
}

TEST(why_finds_what_is_planted_and_its_errors_cover_it)
{
    int covered = 0, count = 0;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        struct profile *profile = simulate_requests(seed, planted_request);
        struct why why;
        ask_why(profile, &why);
        int64_t sum_ns = 0;
        array_each (row, &why.rows) {
            double true_ms = strcmp(row->name, "rehash") == 0  ? planted_run_ms
                             : strcmp(row->name, "fsync") == 0 ? planted_block_ms
                                                               : 0;
            assert_int_equal(true_ms > 0, row - why.rows.items < 2);
            assert_true(true_ms == 0 || row->outcome == WHY_CAUSE);
            covered += llabs(row->extra_ns - llround(true_ms * 1e6)) <= row->error_ns;
            count++;
            sum_ns += row->extra_ns;
        }
        assert_int_equal(sum_ns, why.gap_ns);
        why_free(&why);
        synthetic_profile_close(profile);
    }
    assert_coverage("why", covered, count);
}

/* Samples come as they do from work that is finer than the period: each by itself, at random. */
static void add_samples(struct simulation *simulation, const char *label, double first_rate)
{
    buffer_format(&simulation->text, "open %s\n", label);
    for (unsigned function = 0; function < FUNCTIONS; function++) {
        double mean = function ? 400.0 / (function + 1) : first_rate, left = mean;
        int count = 0;
        while ((left -= exponential(simulation, 1)) > 0)
            count++;
        run_step(simulation, count, function);
    }
    buffer_format(&simulation->text, "close %s\n", label);
}

static struct cell cell_of(const struct table *table, const struct row *row, const char *key)
{
    size_t column;
    assert_true(table_find_column(table, key, &column, &(struct error){0}));
    return row->cells[column];
}

struct diff_outcome {
    int false_claims, true_claims, covered, count;
};

static void simulate_diff(uint64_t seed, double planted_ms, struct diff_outcome *outcome)
{
    struct simulation simulation = {{seed}};
    add_samples(&simulation, "before", 400);
    add_samples(&simulation, "after", 400 + planted_ms);
    struct profile *profile = synthetic_profile_open(buffer_text(&simulation.text));
    struct error error = {0};
    struct selection *selection = selection_create(profile, "after", &error);
    struct table table = {0};
    assert_true(view_build(&diff_view, selection, &(struct view_request){.base = "before"}, &table,
                           &error));

    bool claimed_falsely = false;
    array_each (row, &table.rows) {
        const char *name = cell_of(&table, row, "name").text;
        if (strncmp(name, "step_", strlen("step_")) != 0)
            continue;
        int64_t true_ns = strcmp(name, "step_0") == 0 ? llround(planted_ms * 1e6) : 0;
        bool claimed = cell_of(&table, row, "significant").integer;
        claimed_falsely |= claimed && !true_ns;
        outcome->true_claims += claimed && true_ns;
        outcome->covered += llabs(cell_of(&table, row, "delta_ns").integer - true_ns) <=
                            cell_of(&table, row, "error_ns").integer;
        outcome->count++;
    }
    outcome->false_claims += claimed_falsely;
    table_free(&table);
    selection_destroy(selection);
    synthetic_profile_close(profile);
    buffer_free(&simulation.text);
}

TEST(diff_seldom_claims_a_change_when_nothing_is_planted)
{
    struct diff_outcome outcome = {0};
    for (uint64_t seed = 0; seed < RUNS; seed++)
        simulate_diff(seed, 0, &outcome);
    assert_few_claims("diff", outcome.false_claims);
}

TEST(diff_finds_what_is_planted_and_its_errors_cover_it)
{
    struct diff_outcome outcome = {0};
    for (uint64_t seed = 0; seed < RUNS; seed++)
        simulate_diff(RUNS + seed, 200, &outcome);
    assert_in_range(outcome.true_claims, 95, RUNS);
    assert_coverage("diff", outcome.covered, outcome.count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(why_seldom_claims_a_cause_when_nothing_is_planted),
        cmocka_unit_test(why_finds_what_is_planted_and_its_errors_cover_it),
        cmocka_unit_test(diff_seldom_claims_a_change_when_nothing_is_planted),
        cmocka_unit_test(diff_finds_what_is_planted_and_its_errors_cover_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
