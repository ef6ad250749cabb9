/* Says what code is: finds out what a mapping holds, and turns addresses into frame records. */
#pragma once

#include "target/process.h"
#include "target/vdso.h"

struct catalogue {
    struct stream_writer *writer;
    struct image_set *images;
    struct vdso *vdsos[2]; /* by whether it is narrow */
    /* The code that the process being walked has generated, read from its memory. */
    struct module generated;
    int32_t generated_id;
    uint32_t jit_object;
    uint32_t anonymous_object;
    uint32_t kernel_object;
    struct kernel_names *kernel_names; /* NULL until they are needed */
    unsigned unreadable_notes;
    bool nameless_noted;
};

void catalogue_init(struct catalogue *catalogue, struct stream_writer *writer);
void catalogue_free(struct catalogue *catalogue);

/* Gives a MAPPING_UNSEEN its kind, object, bias and module. */
void catalogue_identify(struct catalogue *catalogue, const struct process *process,
                        struct mapping *mapping);

/* Makes `generated` stand for this process's code. `id` is one of its threads. */
void catalogue_begin_walk(struct catalogue *catalogue, struct process *process, int32_t id,
                          bool narrow);

/* Names in the records last until the next call of the same function. */
void catalogue_user_frames(struct catalogue *catalogue, struct process *process,
                           const struct unwind_frame *frames, uint32_t depth,
                           struct frame_record *records);
struct frame_record catalogue_kernel_frame(struct catalogue *catalogue, uint64_t address);
