/* Where HotSpot keeps things. libjvm exports tables, for debuggers, that give the offset of each
 * field, the address of each static variable and the size of each type. */
#pragma once

#include "base/error.h"
#include "target/runtimes/exports.h"

/* Each is its name here, whether every version has it, and its name in the tables. Where versions
 * differ, vm_structs.c knows the other names. */
#define VM_FACTS(X)                                                   \
    X(MAJOR_VERSION, true, "Abstract_VM_Version::_vm_major_version")  \
    X(FLAGS, true, "JVMFlag::flags")                                  \
    X(FLAG_COUNT, true, "JVMFlag::numFlags")                          \
    X(FLAG_BYTES, true, "JVMFlag")                                    \
    X(FLAG_NAME, true, "JVMFlag::_name")                              \
    X(FLAG_VALUE, true, "JVMFlag::_addr")                             \
    X(HEAPS, true, "CodeCache::_heaps")                               \
    X(ARRAY_LENGTH, true, "GrowableArrayBase::_len")                  \
    X(ARRAY_DATA, true, "GrowableArray<int>::_data")                  \
    X(HEAP_MEMORY, true, "CodeHeap::_memory")                         \
    X(HEAP_SEGMENT_MAP, true, "CodeHeap::_segmap")                    \
    X(HEAP_SEGMENT_SHIFT, true, "CodeHeap::_log2_segment_size")       \
    X(SPACE_START, true, "VirtualSpace::_low_boundary")               \
    X(SPACE_END, true, "VirtualSpace::_high_boundary")                \
    X(BLOCK_BYTES, true, "HeapBlock")                                 \
    X(BLOB_NAME, true, "CodeBlob::_name")                             \
    X(BLOB_SIZE, true, "CodeBlob::_size")                             \
    X(BLOB_FRAME_WORDS, true, "CodeBlob::_frame_size")                \
    X(BLOB_FRAME_COMPLETE, true, "CodeBlob::_frame_complete_offset")  \
    X(BLOB_DATA_OFFSET, true, "CodeBlob::_data_offset")               \
    X(BLOB_CODE, false, "CodeBlob::_code_begin")                      \
    X(BLOB_CODE_OFFSET, false, "CodeBlob::_code_offset")              \
    X(BLOB_MUTABLE_DATA, false, "CodeBlob::_mutable_data")            \
    X(BLOB_RELOCATION_BYTES, false, "CodeBlob::_relocation_size")     \
    X(NMETHOD_METHOD, true, "nmethod::_method")                       \
    X(NMETHOD_ID, true, "nmethod::_compile_id")                       \
    X(NMETHOD_STUBS_OFFSET, true, "nmethod::_stub_offset")            \
    X(NMETHOD_ORIGINAL_PC, true, "nmethod::_orig_pc_offset")          \
    X(NMETHOD_PCS_OFFSET, true, "nmethod::_scopes_pcs_offset")        \
    X(NMETHOD_PCS_END_OFFSET, false, "nmethod::_dependencies_offset") \
    X(NMETHOD_SCOPES, false, "nmethod::_scopes_data_begin")           \
    X(NMETHOD_SCOPES_OFFSET, false, "nmethod::_scopes_data_offset")   \
    X(NMETHOD_IMMUTABLE_DATA, false, "nmethod::_immutable_data")      \
    X(NMETHOD_METADATA_OFFSET, false, "nmethod::_metadata_offset")    \
    X(PC_BYTES, true, "PcDesc")                                       \
    X(PC_OFFSET, true, "PcDesc::_pc_offset")                          \
    X(PC_SCOPE, true, "PcDesc::_scope_decode_offset")                 \
    X(METHOD_CONST, true, "Method::_constMethod")                     \
    X(METHOD_ACCESS, true, "Method::_access_flags")                   \
    X(CONST_BYTES, true, "ConstMethod")                               \
    X(CONST_POOL, true, "ConstMethod::_constants")                    \
    X(CONST_FLAGS, true, "ConstMethod::_flags._flags")                \
    X(CONST_WORDS, true, "ConstMethod::_constMethod_size")            \
    X(CONST_CODE_BYTES, true, "ConstMethod::_code_size")              \
    X(CONST_NAME_INDEX, true, "ConstMethod::_name_index")             \
    X(POOL_BYTES, true, "ConstantPool")                               \
    X(POOL_CLASS, true, "ConstantPool::_pool_holder")                 \
    X(POOL_FILE_INDEX, true, "ConstantPool::_source_file_name_index") \
    X(CLASS_NAME, true, "Klass::_name")                               \
    X(SYMBOL_LENGTH, true, "Symbol::_length")                         \
    X(SYMBOL_TEXT, true, "Symbol::_body")

#define VM_FACT_NAME(name, required, text) VM_##name,
enum vm_fact { VM_FACTS(VM_FACT_NAME) VM_FACT_COUNT };

struct vm_structs {
    const struct module *memory; /* the living process, by its own addresses */
    uint64_t at[VM_FACT_COUNT];
    uint8_t widths[VM_FACT_COUNT]; /* of the fields; 0 for what this version lacks */
    uint64_t version;
};

/* Fills in all but `memory`. Fails with the reason why this JVM cannot be read. */
bool vm_structs_read(struct vm_structs *vm, const struct exports *libjvm, struct error *error);

/* An unsigned number of `width` bytes, or 0 if it cannot be read. So is a field, of which a static
 * one has the `object` 0. */
uint64_t vm_number(const struct vm_structs *vm, uint64_t address, size_t width);
uint64_t vm_field(const struct vm_structs *vm, uint64_t object, enum vm_fact field);
/* A C string, or "" if it does not fit in `scratch`. */
const char *vm_text(const struct vm_structs *vm, uint64_t address, char *scratch, size_t size);
/* Whether the boolean option -XX:+NAME is on. */
bool vm_option(const struct vm_structs *vm, const char *name);

/* A number in the UNSIGNED5 coding of HotSpot's tables of lines and scopes. */
uint32_t vm_unpack(const struct vm_structs *vm, struct cursor *bytes);
