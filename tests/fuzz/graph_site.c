#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/graph.h"

static const char *const names[] = {"aten::add",        "aten::mm",    "aten::sum",       "aten::index_put_",
                                    "aten::index",      "aten::copy_", "cpp_fused_add_0", "c10d::allreduce_",
                                    "c10d::broadcast_", "c10d::recv_", "kernel",          ""};
static const char *const lists[] = {"", "accumulate=True", "precision.matmul=high; dim=1", "=;=", "; ;"};
static const char *const slot_names[SLOTS] = {"0", "0.exp_avg", "1/bn.mean", "", "out"};
static const rc_kind kinds[] = {RC_KERNEL,   RC_KERNEL,   RC_KERNEL, RC_STATE,
                                RC_READBACK, RC_ALLOCATE, RC_IMPORT, RC_JOIN};
static const rc_dtype dtypes[] = {RC_FLOAT32, RC_BFLOAT16, RC_INT64, RC_BYTES};
static const int64_t sizes[] = {4, 8, 0, 1, INT64_MAX, -1, INT64_MIN, 3};

static uint32_t flag(uint8_t byte)
{
    return byte % 17 ? 1U << (byte % 17 - 1) : 0;
}

rc_site *fuzz_graph_site(const instruction *in)
{
    rc_bytes bytes = {0};
    rc_kind kind = PICK(kinds, in->kind);
    rc_site_put_operator(&bytes, &(rc_operator){.name = PICK(names, in->name),
                                                .variant = PICK(lists, in->name / 128),
                                                .arguments = PICK(lists, in->name / 16),
                                                .settings = PICK(lists, in->kind / 8),
                                                .kind = kind,
                                                .flags = flag(in->flags[0]) | flag(in->flags[1]),
                                                .threads = 2 - in->counts / 128,
                                                .code = in->code % 5,
                                                .source = in->code / 8 % 3});
    rc_line lines[2] = {{in->place / 8 % RC_LINE_ROLE_COUNT, 1 + in->place % 8, "train.py", "main", ""},
                        {RC_LINE_FUSED, 1, "site-packages/torch/nn.py", "Net.forward", "x + y"}};
    rc_site_put_place(&bytes,
                      &(rc_place){in->place / 32 % RC_PHASE_COUNT, "net", lines, (1 + in->counts / 16) % 3});
    uint32_t reads = (in->counts + 1) % (READS + 1), writes = (in->counts / 4 + (kind != RC_STATE)) % 3;
    for (uint32_t i = 0; i < reads + writes; i++)
        rc_site_put_slot(&bytes,
                         &(rc_tensor){.name = slot_names[i],
                                      .dtype = PICK(dtypes, i || in->shape & 128 ? 0 : in->shape),
                                      .rank = (1 + in->shape / 4) % 3,
                                      .sizes = &sizes[in->shape / 16 % (RC_COUNT(sizes) - 1)],
                                      .strides = in->slot_flag & 64 ? &sizes[in->shape % 7] : NULL,
                                      .device = in->slot_flag / 128,
                                      .flags = flag(in->slot_flag)},
                         i >= reads);
    if (in->scalar)
        rc_site_put_scalar(&bytes, &(rc_scalar){.name = "src", .type = in->scalar / 128});
    for (int i = 0; i < in->code / 64; i++)
        rc_site_put_launch(
            &bytes,
            &(rc_launch){PICK(names, in->code / 32 + i), "kernel", 3 + in->code % 2, {in->code % 3}, {1}, 0});
    rc_site *site = rc_site_decode(bytes.data, bytes.size);
    FUZZ_REQUIRE(site);
    rc_bytes_clear(&bytes);
    return site;
}
