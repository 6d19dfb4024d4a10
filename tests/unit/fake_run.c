#include "tests/unit/fake_run.h"

#include "base/words.h"
#include "store/folder.h"
#include "tests/unit/support.h"
#include "trace/hash.h"

fake_run fake_begin(const char *name)
{
    rc_error error;
    assert_true(rc_folder_join(test_path(name), NULL, true, &error));
    fake_run run = {.writer = rc_writer_create(test_path(name), "0", &error)};
    assert_non_null(run.writer);
    run.sites = rc_sites_new(run.writer);
    run.flow = rc_flow_new(run.writer, run.sites);
    return run;
}

static rc_operand add_operand(rc_bytes *site, const fake_value *value, const char *name, bool written)
{
    int64_t length = value->length ? value->length : 16;
    rc_site_put_slot(
        site,
        &(rc_tensor){.name = name, .dtype = RC_FLOAT32, .rank = 1, .sizes = &length, .flags = value->flags},
        written);
    rc_sight sight = value->flags & RC_TENSOR_OPAQUE     ? RC_UNSEEN
                     : value->flags & RC_TENSOR_DEFERRED ? RC_DEFERRED
                                                         : RC_SEEN;
    return (rc_operand){
        .buffer = value->buffer, .offset = value->offset, .digest = value->digest, .sight = sight};
}

void fake_add(fake_run *run, fake_call call)
{
    rc_bytes site = {0};
    rc_operand operands[FAKE_OPERAND_LIMIT + 1];
    rc_line_role role = call.flags & RC_OPERATOR_GENERATED ? RC_LINE_FUSED : RC_LINE_USER;
    rc_line lines[2] = {{role, call.line, "train.py", "main", ""},
                        {role, call.fused_line, "train.py", "main", ""}};
    assert_true(call.read_count <= FAKE_OPERAND_LIMIT);
    rc_site_put_operator(
        &site, &(rc_operator){.name = call.name, .kind = call.kind, .flags = call.flags, .threads = 2});
    rc_site_put_place(&site,
                      &(rc_place){.lines = lines, .line_count = (call.line > 0) + (call.fused_line > 0)});
    if (call.signature)
        rc_site_put_signature(&site, call.signature);
    rc_site_put_scalar(&site, &(rc_scalar){.name = "alpha"});
    for (size_t i = 0; i < call.read_count; i++)
        operands[i] = add_operand(&site, &call.reads[i], rc_words_format("%zu", i).text, false);
    if (call.write)
        operands[call.read_count] = add_operand(&site, call.write, "result", true);
    const rc_known_site *known =
        rc_sites_add(run->sites, rc_hash_bytes(site.data, site.size), site.data, site.size);
    assert_non_null(known);
    rc_bytes_clear(&site);
    uint64_t scalar = (uint64_t)call.scalar;
    rc_flow_add(run->flow, known,
                &(rc_event){.operand_count = (uint32_t)call.read_count + (call.write != NULL),
                            .operands = operands,
                            .scalar_count = 1,
                            .scalars = &scalar,
                            .drew = call.draw,
                            .draw = call.draw ? *call.draw : (rc_draw){0}});
}

fake_value fake_kernel(fake_run *run, fake_call call, uint64_t digest)
{
    fake_value result = {.buffer = ++run->buffers, .digest = digest};
    call.write = &result;
    fake_add(run, call);
    return result;
}

void fake_read_back(fake_run *run, uint32_t line, fake_value value)
{
    fake_add(run, (fake_call){
                      .name = "item", .kind = RC_READBACK, .line = line, .reads = &value, .read_count = 1});
}

void fake_step(fake_run *run, const fake_value *state, size_t count)
{
    fake_add(run, (fake_call){.name = "SGD.step", .kind = RC_STATE, .reads = state, .read_count = count});
}

void fake_end(fake_run *run)
{
    rc_error error;
    rc_writer_process(run->writer, rc_flow_process(run->flow))->ended = true;
    rc_flow_end(run->flow, true);
    rc_writer_part(run->writer)->finished = true;
    assert_true(rc_writer_commit(run->writer, &error));
    rc_sites_free(run->sites);
    rc_writer_close(run->writer);
}

fake_diff fake_compare(const char *a, const char *b, rc_diff_options options)
{
    rc_error error;
    fake_diff diff = {.runs = {rc_run_open(test_path(a), &error), rc_run_open(test_path(b), &error)}};
    assert_non_null(diff.runs[0]);
    assert_non_null(diff.runs[1]);
    assert_true(rc_diff(diff.runs[0], diff.runs[1], &options, &diff.finding, &error));
    return diff;
}

void fake_diff_clear(fake_diff *diff)
{
    rc_finding_clear(&diff->finding);
    rc_run_close(diff->runs[0]);
    rc_run_close(diff->runs[1]);
}
