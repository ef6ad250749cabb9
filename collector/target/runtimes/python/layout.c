#include "target/runtimes/python/layout.h"

enum { FIRST_MINOR = 9, FIRST_SELF_DESCRIBING_MINOR = 13, RELEASE_CANDIDATE = 0xc0 };
enum { DEBUG_FREE_THREADED_OFFSET = 16 };

/* A row for each minor version, in the order of enum python_field. From 3.13 _PyRuntime begins with
 * a table of offsets, and the columns before FRAME_LOCALS give each one's place in that. */
static const uint16_t versions[][PYTHON_FIELD_COUNT] = {
    {32, 0, 8, 8, 176, 24, 24, 32, 104, 0, 112, 104, 120, 40, 0, 56, 48, 72},
    {32, 0, 8, 8, 176, 24, 24, 32, 96, 0, 112, 104, 120, 40, 0, 56, 48, 72},
    {40, 0, 16, 8, 152, 56, 48, 32, 56, 68, 128, 112, 136, 72, 184, 24, 48, 72},
    {40, 0, 72, 8, 136, 56, 8, 0, 56, 70, 128, 112, 136, 68, 192, 40, 40, 56},
    {40, 64, 72, 168, 192, 184, 232, 240, 248, 264, 296, 280, 304, 312, 344, 40, 40, 56},
    {40, 64, 72, 192, 216, 208, 256, 264, 272, 288, 336, 320, 344, 352, 384, 40, 40, 56},
    {40, 64, 72, 192, 240, 208, 320, 328, 336, 352, 400, 384, 408, 416, 448, 40, 40, 56},
};

/* What is read here is constant, so the file has it even after the process has ended. */
static uint64_t constant_at(const struct exports *binary, uint64_t address)
{
    uint64_t scratch;
    struct cursor bytes =
        module_view(binary->module, address - binary->bias, &scratch, sizeof scratch);
    return cursor_u64(&bytes);
}

/* As PY_VERSION_HEX, or 0 before 3.9. */
static uint64_t version_of(const struct exports *binary)
{
    uint64_t exported = exports_find(binary, "Py_Version").address;
    if (exported)
        return constant_at(binary, exported);
    if (exports_find(binary, "PyIter_Send").address)
        return 0x030a00f0;
    return exports_find(binary, "PyFrame_GetBack").address ? 0x030900f0 : 0;
}

bool python_layout_find(const struct exports *binary, struct python_layout *layout,
                        struct error *error)
{
    uint64_t version = version_of(binary);
    *layout = (struct python_layout){
        exports_find(binary, "_PyRuntime").address,
        exports_find(binary, "PyCode_Type").address,
        exports_find(binary, "PyUnicode_Type").address,
        exports_find(binary, "PyBytes_Type").address,
        (uint16_t)(version >> 16 & 0xff),
    };
    size_t row = (size_t)layout->minor - FIRST_MINOR;
    bool described = layout->minor >= FIRST_SELF_DESCRIBING_MINOR;
    if (version >> 24 != 3 || row >= COUNT_OF(versions) || (version & 0xff) < RELEASE_CANDIDATE ||
        !layout->runtime)
        return error_set(
            error,
            "Python shows as its C functions, since this is not a release of CPython 3.%d to 3.%zu",
            FIRST_MINOR, FIRST_MINOR + COUNT_OF(versions) - 1);
    if (described && constant_at(binary, layout->runtime + DEBUG_FREE_THREADED_OFFSET))
        return error_set(error,
                         "Python shows as its C functions, since this is a free-threaded build");
    for (size_t field = 0; field < PYTHON_FIELD_COUNT; field++)
        layout->at[field] =
            described && field < FRAME_LOCALS
                ? (uint16_t)constant_at(binary, layout->runtime + versions[row][field])
                : versions[row][field];
    return true;
}
