#include "unwind/step.h"

#include "elf/cfi_index.h"
#include "unwind/cfi_row.h"
#include "unwind/go_table.h"
#include "unwind/machine_code.h"

/* Entry points are a few instructions of assembly, which the dynamic loader does not describe. */
enum { ENTRY_CODE_BYTES = 80 };

static bool reduce_register(struct cfi_rule rule, int64_t word, step_slot *slot)
{
    int64_t offset = (int64_t)rule.value;
    if (rule.kind == CFI_SAME || rule.kind == CFI_UNDEFINED) {
        *slot = rule.kind == CFI_SAME ? 0 : STEP_SLOT_LOST;
        return true;
    }
    if (rule.kind != CFI_AT_OFFSET || offset >= 0 || offset % word ||
        offset / word < -STEP_SLOT_LOST)
        return false;
    *slot = (step_slot)(offset / word);
    return true;
}

static bool reduce_return_address(struct cfi_rule rule, int64_t word, step_slot *slot)
{
    if (rule.kind == CFI_IS_REGISTER)
        return HAS_LINK_REGISTER && rule.base == REGISTER_LINK;
    return rule.kind == CFI_AT_OFFSET && reduce_register(rule, word, slot) &&
           (HAS_LINK_REGISTER || *slot == -1);
}

static struct step reduce(const struct cfi_row *row, int64_t word)
{
    const struct step general = {.kind = STEP_GENERAL};
    struct cfi_rule return_address = row->registers[REGISTER_IP];
    if (return_address.kind == CFI_UNDEFINED)
        return (struct step){.kind = STEP_ROOT};
    int64_t cfa_offset = (int64_t)row->cfa.value;
    if (row->cfa.kind != CFI_IS_REGISTER || cfa_offset != (int32_t)cfa_offset ||
        (row->cfa.base != REGISTER_SP && row->cfa.base != REGISTER_FP) ||
        row->registers[REGISTER_SP].kind != CFI_SAME)
        return general;
    struct step step = {(int32_t)cfa_offset, STEP_SIMPLE, row->cfa.base};
    if (!reduce_return_address(return_address, word, &step.return_slot))
        return general;
    for (unsigned i = 0; i < PRESERVED_COUNT; i++)
        if (!reduce_register(row->registers[architecture.preserved[i]], word, &step.slots[i]))
            return general;
    return step;
}

static struct step from_description(const struct module *module,
                                    const struct cfi_description *description, uint64_t address,
                                    struct module_range *span)
{
    struct cfi_row row;
    if (!cfi_row_at(module, description, address, &row))
        return (struct step){.kind = STEP_STUCK};
    if (span)
        *span = row.code;
    if (description->common.signal_frame)
        return (struct step){.kind = STEP_GENERAL, .flags = STEP_INTERRUPTED | STEP_PLANTED};
    struct step step = reduce(&row, module_word_bytes(module));
    if (HAS_LINK_REGISTER && span && step.kind == STEP_SIMPLE) {
        machine_code_correct_step(module, address, &step, span);
        if (machine_code_follows_clone(module, address))
            step.flags |= STEP_AFTER_CLONE;
    }
    return step;
}

static struct step from_instructions(const struct module *module, uint64_t address, bool is_caller)
{
    uint64_t entry = module->layout.entry;
    if (entry && address - entry < ENTRY_CODE_BYTES &&
        machine_code_runs_into(module, entry, address))
        return (struct step){.kind = STEP_ROOT};
    if (is_caller && module->serial && machine_code_starts_thread(module, address))
        return (struct step){.kind = STEP_ROOT};
    struct step step = machine_code_infer_step(module, address, is_caller);
    if (!is_caller && module->serial && machine_code_follows_clone(module, address))
        step.flags |= STEP_AFTER_CLONE;
    return step;
}

/* A return address that no call pushed: makecontext and its kind plant a function's first byte. */
static struct step for_stray_caller(struct module *module, uint64_t address)
{
    struct cfi_description description;
    if (!cfi_index_find(module, address, &description))
        return (struct step){.kind = STEP_STUCK, .flags = STEP_NO_CALL};
    if (description.common.signal_frame)
        return from_description(module, &description, address, NULL);
    if (description.code.address == address)
        return (struct step){.kind = STEP_ROOT, .flags = STEP_NO_CALL | STEP_PLANTED};
    return (struct step){.kind = STEP_STUCK, .flags = STEP_NO_CALL};
}

static struct step for_frame_depth(struct module *module, uint64_t address)
{
    struct cfi_description description;
    struct step step = {.kind = STEP_STUCK};
    if (cfi_index_find(module, address - 1, &description) &&
        machine_code_frame_depth(module, description.code, address, &step.cfa_offset))
        step.kind = STEP_SIMPLE;
    return step;
}

struct step step_derive(struct module *module, uint64_t address, enum step_question question,
                        struct module_range *span)
{
    *span = (struct module_range){0};
    if (question == STEP_FOR_FRAME_DEPTH)
        return for_frame_depth(module, address);
    if (question == STEP_FOR_GENERATED)
        return machine_code_search_generated(module, address);
    bool is_caller = question == STEP_FOR_CALLER;
    /* Generated code keeps frame pointers, and may have been replaced since it made its call. */
    if (!module->serial && is_caller)
        return (struct step){.kind = STEP_FRAME_POINTER};
    struct step step;
    if (go_table_step(module, address, &step))
        return step;

    struct cfi_description description;
    uint64_t inside = address - is_caller;
    bool described = cfi_index_find(module, inside, &description);
    bool signal_frame = described && description.common.signal_frame;
    bool stray = is_caller && machine_code_call_before(module, address, NULL) == CALL_NONE;
    if (described && !signal_frame && !stray)
        return from_description(module, &description, inside, is_caller ? NULL : span);
    /* The kernel has described AArch64's trampoline wrongly, so the code comes first. */
    if (module->serial && machine_code_returns_from_signal(module, address))
        return (struct step){.kind = STEP_SIGNAL_RETURN, .flags = STEP_INTERRUPTED | STEP_PLANTED};
    if (signal_frame)
        return from_description(module, &description, inside, NULL);
    return stray ? for_stray_caller(module, address)
                 : from_instructions(module, address, is_caller);
}
