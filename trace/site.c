#include "trace/site.h"

#include "trace/hash.h"
#include "trace/view.h"

#include <stdlib.h>

enum tag {
    TAG_OPERATOR = 1,
    TAG_SIGNATURE,
    TAG_CONTEXT,
    TAG_LINE,
    TAG_READ,
    TAG_WRITE,
    TAG_SCALAR,
    TAG_LAUNCH,
    TAG_VARIANT
};

#define TEXT_LIMIT 5 /* of the item that has most: an operator */
#define ITEMS(type, ...) (type const[]){__VA_ARGS__}, sizeof((type const[]){__VA_ARGS__}) / sizeof(type)
#define TEXTS(...) ITEMS(const char *, __VA_ARGS__)
#define NUMBERS(...) ITEMS(uint64_t, __VA_ARGS__)

/* The guest comes here several times for each kernel, with cold caches, so one copy serves every item. */
__attribute__((noinline)) static void put_item(rc_bytes *bytes, enum tag tag, const char *const *texts,
                                               size_t text_count, const uint64_t *numbers,
                                               size_t number_count)
{
    size_t lengths[TEXT_LIMIT], size = 1 + text_count + RC_BYTES_NUMBER_LIMIT * number_count;
    for (size_t i = 0; i < text_count; i++)
        size += lengths[i] = texts[i] && *texts[i] ? strlen(texts[i]) : 0;
    if (!rc_bytes_reserve(bytes, size))
        return;
    uint8_t *at = bytes->data + bytes->size;
    *at++ = (uint8_t)tag;
    for (size_t i = 0; i < text_count; i++) {
        if (lengths[i])
            at = mempcpy(at, texts[i], lengths[i]);
        *at++ = 0;
    }
    for (size_t i = 0; i < number_count; i++)
        at = rc_bytes_encode_number(at, numbers[i]);
    bytes->size = (size_t)(at - bytes->data);
}

void rc_site_put_operator(rc_bytes *bytes, const rc_operator *op)
{
    rc_kind kind = (unsigned)op->kind < RC_KIND_COUNT ? op->kind : RC_KERNEL;
    put_item(bytes, TAG_OPERATOR, TEXTS(op->name, op->variant, op->arguments, op->settings, op->origins),
             NUMBERS(kind, op->flags, op->threads, op->code, op->source));
}

void rc_site_put_variant(rc_bytes *bytes, const char *variant)
{
    put_item(bytes, TAG_VARIANT, &variant, 1, NULL, 0);
}

void rc_site_put_signature(rc_bytes *bytes, uint64_t signature)
{
    put_item(bytes, TAG_SIGNATURE, NULL, 0, &signature, 1);
}

void rc_site_put_place(rc_bytes *bytes, const rc_place *place)
{
    rc_bytes_put_number(bytes, TAG_CONTEXT);
    rc_bytes_put_number(bytes, (unsigned)place->phase < RC_PHASE_COUNT ? place->phase : RC_PHASE_OTHER);
    rc_bytes_put_string(bytes, place->module);
    for (size_t i = 0; i < place->line_count; i++) {
        const rc_line *line = &place->lines[i];
        rc_bytes_put_number(bytes, TAG_LINE);
        rc_bytes_put_number(bytes, (unsigned)line->role < RC_LINE_ROLE_COUNT ? line->role : RC_LINE_USER);
        rc_bytes_put_number(bytes, line->number);
        rc_bytes_put_string(bytes, line->file);
        rc_bytes_put_string(bytes, line->function);
        rc_bytes_put_string(bytes, line->text);
    }
}

void rc_site_put_slot(rc_bytes *bytes, const rc_tensor *tensor, bool written)
{
    uint32_t rank = tensor->sizes && tensor->rank <= RC_SITE_RANK_LIMIT ? tensor->rank : 0;
    uint64_t numbers[4 + 2 * RC_SITE_RANK_LIMIT], *next = numbers, contiguous = 1;
    *next++ = (unsigned)tensor->dtype < RC_DTYPE_COUNT ? tensor->dtype : RC_BYTES;
    *next++ = tensor->device;
    *next++ = tensor->flags & ~(uint32_t)(RC_TENSOR_PRIVATE | RC_TENSOR_LITTLE_USED);
    *next++ = rank;
    for (uint32_t d = rank; d--;) {
        *next++ = (uint64_t)tensor->sizes[d];
        *next++ = tensor->strides ? (uint64_t)tensor->strides[d] : contiguous;
        contiguous *= (uint64_t)tensor->sizes[d];
    }
    put_item(bytes, written ? TAG_WRITE : TAG_READ, TEXTS(tensor->name, tensor->label), numbers,
             (size_t)(next - numbers));
}

void rc_site_put_scalar(rc_bytes *bytes, const rc_scalar *scalar)
{
    put_item(bytes, TAG_SCALAR, &scalar->name, 1, NUMBERS(scalar->type == RC_SCALAR_REAL));
}

void rc_site_put_launch(rc_bytes *bytes, const rc_launch *launch)
{
    const uint32_t *grid = launch->grid, *block = launch->block;
    put_item(
        bytes, TAG_LAUNCH, TEXTS(launch->name, launch->symbol),
        NUMBERS(launch->code, grid[0], block[0], grid[1], block[1], grid[2], block[2], launch->shared_bytes));
}

static rc_tensor slot_tensor(const rc_slot *slot)
{
    return (rc_tensor){.name = slot->name,
                       .label = slot->label,
                       .dtype = slot->dtype,
                       .rank = slot->rank,
                       .sizes = slot->sizes,
                       .strides = slot->strides,
                       .device = slot->device,
                       .flags = slot->flags};
}

void rc_site_encode(rc_bytes *bytes, const rc_site *site)
{
    rc_site_put_operator(bytes, &(rc_operator){.name = site->name,
                                               .variant = site->variant,
                                               .arguments = site->arguments,
                                               .settings = site->settings,
                                               .origins = site->origins,
                                               .kind = site->kind,
                                               .flags = site->flags,
                                               .threads = site->threads,
                                               .code = site->code,
                                               .source = site->source});
    if (site->signature)
        rc_site_put_signature(bytes, site->signature);
    rc_site_put_place(bytes, &(rc_place){site->phase, site->module, site->lines, site->line_count});
    for (uint32_t i = 0; i < site->slot_count; i++) {
        rc_tensor tensor = slot_tensor(&site->slots[i]);
        rc_site_put_slot(bytes, &tensor, site->slots[i].written);
    }
    for (uint32_t i = 0; i < site->scalar_count; i++)
        rc_site_put_scalar(bytes, &site->scalars[i]);
    for (uint32_t i = 0; i < site->launch_count; i++)
        rc_site_put_launch(bytes, &site->launches[i]);
}

static uint32_t take_small(rc_cursor *in)
{
    return (uint32_t)rc_cursor_below(in, (uint64_t)UINT32_MAX + 1);
}

static void take_operator(rc_cursor *in, rc_site *site)
{
    site->name = rc_cursor_string(in);
    site->variant = rc_cursor_string(in);
    site->arguments = rc_cursor_string(in);
    site->settings = rc_cursor_string(in);
    site->origins = rc_cursor_string(in);
    site->kind = (rc_kind)rc_cursor_below(in, RC_KIND_COUNT);
    site->flags = take_small(in);
    site->threads = take_small(in);
    site->code = rc_cursor_number(in);
    site->source = rc_cursor_number(in);
}

static rc_line take_line(rc_cursor *in)
{
    rc_line line;
    line.role = (rc_line_role)rc_cursor_below(in, RC_LINE_ROLE_COUNT);
    line.number = take_small(in);
    line.file = rc_cursor_string(in);
    line.function = rc_cursor_string(in);
    line.text = rc_cursor_string(in);
    return line;
}

static rc_slot take_slot(rc_cursor *in, bool written, int64_t *numbers)
{
    rc_slot slot = {.written = written};
    slot.name = rc_cursor_string(in);
    slot.label = rc_cursor_string(in);
    slot.dtype = (rc_dtype)rc_cursor_below(in, RC_DTYPE_COUNT);
    slot.device = take_small(in);
    slot.flags = take_small(in);
    slot.rank = (uint32_t)rc_cursor_below(in, RC_SITE_RANK_LIMIT + 1);
    for (uint32_t d = slot.rank; d--;) {
        numbers[d] = (int64_t)rc_cursor_number(in);
        numbers[slot.rank + d] = (int64_t)rc_cursor_number(in);
    }
    slot.sizes = numbers;
    slot.strides = numbers + slot.rank;
    return slot;
}

static rc_launch take_launch(rc_cursor *in)
{
    rc_launch launch;
    launch.name = rc_cursor_string(in);
    launch.symbol = rc_cursor_string(in);
    launch.code = rc_cursor_number(in);
    for (int d = 0; d < 3; d++) {
        launch.grid[d] = take_small(in);
        launch.block[d] = take_small(in);
    }
    launch.shared_bytes = take_small(in);
    return launch;
}

/* Runs twice: first with no arrays, to count the items, then to fill the arrays. Returns how many sizes and
 * strides there are. */
static size_t take_items(rc_cursor *in, rc_site *site, int64_t *numbers)
{
    int64_t discarded[2 * RC_SITE_RANK_LIMIT];
    size_t number_count = 0;
    while (in->left && !in->failed) {
        uint64_t tag = rc_cursor_number(in);
        if (tag == TAG_OPERATOR) {
            take_operator(in, site);
        } else if (tag == TAG_VARIANT) {
            site->variant = rc_cursor_string(in);
        } else if (tag == TAG_SIGNATURE) {
            site->signature = rc_cursor_number(in);
        } else if (tag == TAG_CONTEXT) {
            site->phase = (rc_phase)rc_cursor_below(in, RC_PHASE_COUNT);
            site->module = rc_cursor_string(in);
        } else if (tag == TAG_LINE) {
            rc_line line = take_line(in);
            if (numbers)
                site->lines[site->line_count] = line;
            site->line_count++;
        } else if (tag == TAG_WRITE || (tag == TAG_READ && site->read_count == site->slot_count)) {
            rc_slot slot = take_slot(in, tag == TAG_WRITE, numbers ? numbers + number_count : discarded);
            if (numbers)
                site->slots[site->slot_count] = slot;
            site->slot_count++;
            site->read_count += tag == TAG_READ;
            number_count += 2 * (size_t)slot.rank;
        } else if (tag == TAG_SCALAR) {
            rc_scalar scalar = {.name = rc_cursor_string(in)};
            scalar.type = (rc_scalar_type)rc_cursor_below(in, RC_SCALAR_TYPE_COUNT);
            if (numbers)
                site->scalars[site->scalar_count] = scalar;
            site->scalar_count++;
        } else if (tag == TAG_LAUNCH) {
            rc_launch launch = take_launch(in);
            if (numbers)
                site->launches[site->launch_count] = launch;
            site->launch_count++;
        } else {
            in->failed = true;
        }
    }
    return number_count;
}

static void measure(rc_slot *slot)
{
    rc_tensor tensor = slot_tensor(slot);
    rc_view view;
    if (!rc_view_init(&view, &tensor))
        return;
    slot->span = rc_view_span(&view);
    slot->dense = rc_view_is_dense(&view);
    slot->layout = view.bytes;
    for (uint32_t d = 0; d < view.rank && !rc_view_is_contiguous(&view); d++)
        slot->layout =
            rc_hash_mix(rc_hash_mix(slot->layout, (uint64_t)view.sizes[d]), (uint64_t)view.strides[d]);
}

uint64_t rc_line_key(const rc_line *line)
{
    /* Compilers know a method by its bare name, where the stack also gives its class. */
    const char *dot = strrchr(line->function, '.');
    uint64_t key = rc_hash_mix_string(0, dot ? dot + 1 : line->function);
    return *line->text ? rc_hash_mix_string(key, line->text) : rc_hash_mix(key, line->number);
}

uint64_t rc_site_line_key(const rc_site *site)
{
    uint64_t key = 0;
    for (uint32_t i = 0; i < site->line_count; i++)
        key = rc_hash_mix(rc_hash_mix_string(key + site->lines[i].role, site->lines[i].function),
                          rc_line_key(&site->lines[i]));
    return key;
}

rc_site *rc_site_decode(const void *data, size_t size)
{
    rc_site counts = {0};
    rc_cursor in = {.at = data, .left = size};
    size_t number_count = take_items(&in, &counts, NULL);
    if (in.failed || !counts.name)
        return NULL;
    rc_site *site =
        calloc(1, sizeof *site + counts.slot_count * sizeof(rc_slot) +
                      counts.scalar_count * sizeof(rc_scalar) + counts.line_count * sizeof(rc_line) +
                      counts.launch_count * sizeof(rc_launch) + number_count * sizeof(int64_t) + size);
    if (!site)
        return NULL;
    site->module = "";
    site->slots = (rc_slot *)(site + 1);
    site->scalars = (rc_scalar *)(site->slots + counts.slot_count);
    site->lines = (rc_line *)(site->scalars + counts.scalar_count);
    site->launches = (rc_launch *)(site->lines + counts.line_count);
    int64_t *numbers = (int64_t *)(site->launches + counts.launch_count);
    in = (rc_cursor){.at = memcpy(numbers + number_count, data, size), .left = size};
    take_items(&in, site, numbers);
    for (uint32_t i = 0; i < site->slot_count; i++)
        measure(&site->slots[i]);
    site->line_key = rc_site_line_key(site);
    return site;
}

const rc_line *rc_site_line(const rc_site *site, rc_line_role role)
{
    for (uint32_t i = 0; i < site->line_count; i++)
        if (site->lines[i].role == role)
            return &site->lines[i];
    return NULL;
}

uint64_t rc_site_key(const rc_site *site)
{
    return rc_hash_mix_string(site->line_key, site->name);
}

bool rc_site_was_fused_from(const rc_site *fused, const rc_site *other)
{
    for (uint32_t i = 0; i < fused->line_count; i++)
        for (uint32_t j = 0; fused->lines[i].role == RC_LINE_FUSED && j < other->line_count; j++)
            if (rc_line_key(&fused->lines[i]) == rc_line_key(&other->lines[j]))
                return true;
    return false;
}

const char *rc_phase_name(rc_phase phase)
{
    static const char *const names[RC_PHASE_COUNT] = {"other", "data", "forward", "backward", "optimizer"};
    return names[phase];
}
