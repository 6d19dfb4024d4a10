#include "store/block.h"

#include "trace/hash.h"

#include "base/table.h"

enum {
    DREW = 1,
    TIMED = 2,
    EVENT_FLAGS = 4, /* the first value that those cannot make */
    HAS_SKETCH = 8,  /* these two are added to the sight RC_SEEN */
    IS_INHERITED = 16
};

/* Writes the distance to the word's last use. False, having written 0, if it is new. */
static bool put_known(rc_block_encoder *encoder, rc_block_history *history, uint64_t word)
{
    uint64_t *last = rc_map_at(&history->last_use, word), before = *last;
    *last = ++history->uses;
    rc_bytes_put_number(&encoder->structure, before ? history->uses - before : 0);
    return before != 0;
}

static void put_value(rc_block_encoder *encoder, uint64_t value)
{
    if (!put_known(encoder, &encoder->values, value))
        rc_bytes_put_word(&encoder->words, value);
}

static void put_change(rc_block_encoder *encoder, uint64_t *last, uint64_t now)
{
    rc_bytes_put_signed(&encoder->structure, (int64_t)(now - *last));
    *last = now;
}

static void put_operand(rc_block_encoder *encoder, const rc_operand *operand, rc_ref self)
{
    rc_bytes *out = &encoder->structure;
    const rc_sketch *sketch = operand->sight == RC_SEEN ? operand->sketch : NULL;
    rc_bytes_put_number(out, operand->sight + (sketch ? HAS_SKETCH : 0) +
                                 (operand->sight == RC_SEEN && operand->is_inherited ? IS_INHERITED : 0));
    if (operand->sight == RC_SEEN)
        put_value(encoder, operand->digest);
    if (sketch && !put_known(encoder, &encoder->sketches, rc_hash_bytes(sketch, sizeof *sketch)))
        rc_sketch_encode(&encoder->words, sketch);
    if (!put_known(encoder, &encoder->buffers, operand->buffer))
        put_change(encoder, &encoder->buffer, operand->buffer);
    rc_bytes_put_number(out, operand->offset);
    rc_bytes_put_number(out, operand->exported ? self.event + 1 - operand->exported : 0);
    rc_bytes_put_number(out, operand->writer_count);
    for (uint32_t i = 0; i < operand->writer_count; i++) {
        rc_ref writer = operand->writers[i];
        rc_bytes_put_number(out, self.process - writer.process);
        rc_bytes_put_number(out,
                            writer.process == self.process ? self.event - 1 - writer.event : writer.event);
        rc_bytes_put_number(out, writer.operand);
    }
    encoder->writers += operand->writer_count;
}

void rc_block_add(rc_block_encoder *encoder, const rc_event *event, rc_ref self)
{
    rc_bytes *out = &encoder->structure;
    put_change(encoder, &encoder->site, event->site);
    put_change(encoder, &encoder->step, event->step);
    rc_bytes_put_number(out, event->thread);
    rc_bytes_put_number(out, (event->drew ? DREW : 0) | (event->duration ? TIMED : 0));
    rc_bytes_put_number(out, event->operand_count);
    rc_bytes_put_number(out, event->scalar_count);
    if (event->duration)
        rc_bytes_put_number(&encoder->words, event->duration);
    if (event->drew) {
        put_value(encoder, event->draw.seed);
        put_value(encoder, event->draw.before);
        put_value(encoder, event->draw.after);
    }
    for (uint32_t i = 0; i < event->scalar_count; i++)
        put_value(encoder, event->scalars[i]);
    for (uint32_t i = 0; i < event->operand_count; i++)
        put_operand(encoder, &event->operands[i], self);
    encoder->events++;
    encoder->operands += event->operand_count;
    encoder->scalars += event->scalar_count;
}

void rc_block_encode(const rc_block_encoder *encoder, rc_bytes *out)
{
    out->size = 0;
    rc_bytes_put_number(out, encoder->events);
    rc_bytes_put_number(out, encoder->operands);
    rc_bytes_put_number(out, encoder->writers);
    rc_bytes_put_number(out, encoder->scalars);
    rc_bytes_put_number(out, encoder->structure.size);
    rc_bytes_put(out, encoder->structure.data, encoder->structure.size);
    rc_bytes_put(out, encoder->words.data, encoder->words.size);
    if (out->failed || encoder->structure.failed || encoder->words.failed)
        rc_memory_exhausted();
}

void rc_block_restart(rc_block_encoder *encoder)
{
    rc_map_empty(&encoder->values.last_use);
    rc_map_empty(&encoder->buffers.last_use);
    rc_map_empty(&encoder->sketches.last_use);
    encoder->structure.size = encoder->words.size = 0;
    *encoder = (rc_block_encoder){.structure = encoder->structure,
                                  .words = encoder->words,
                                  .values.last_use = encoder->values.last_use,
                                  .buffers.last_use = encoder->buffers.last_use,
                                  .sketches.last_use = encoder->sketches.last_use};
}

void rc_block_clear(rc_block_encoder *encoder)
{
    rc_bytes_clear(&encoder->structure);
    rc_bytes_clear(&encoder->words);
    rc_map_clear(&encoder->values.last_use);
    rc_map_clear(&encoder->buffers.last_use);
    rc_map_clear(&encoder->sketches.last_use);
    *encoder = (rc_block_encoder){0};
}

typedef RC_ARRAY(uint64_t) history;

typedef struct decoder {
    rc_cursor structure, words;
    history values, buffers;
    RC_ARRAY(const rc_sketch *) used_sketches;
    rc_sketch *sketches;
    rc_operand *operands;
    rc_ref *writers;
    uint64_t *scalars;
    uint64_t operands_left, writers_left, scalars_left, sketches_left;
    uint64_t step, site, buffer;
} decoder;

static uint64_t take_change(decoder *in, uint64_t *last)
{
    return *last += (uint64_t)rc_cursor_signed(&in->structure);
}

static uint64_t take_word(decoder *in, history *past)
{
    uint64_t distance = rc_cursor_below(&in->structure, past->count + 1);
    uint64_t word = distance && past->items ? past->items[past->count - distance]
                    : past == &in->values   ? rc_cursor_word(&in->words)
                                            : take_change(in, &in->buffer);
    RC_PUSH(past, word);
    return word;
}

static uint32_t take_count(decoder *in, uint64_t *left)
{
    uint32_t count = (uint32_t)rc_cursor_below(&in->structure, *left + 1);
    *left -= count;
    return count;
}

static const rc_sketch *take_sketch(decoder *in)
{
    uint64_t distance = rc_cursor_below(&in->structure, in->used_sketches.count + 1);
    const rc_sketch *sketch = NULL;
    if (distance && in->used_sketches.items) {
        sketch = in->used_sketches.items[in->used_sketches.count - distance];
    } else if (in->sketches_left) {
        in->sketches_left--;
        rc_sketch_decode(&in->words, in->sketches);
        sketch = in->sketches++;
    }
    in->structure.failed |= !sketch;
    RC_PUSH(&in->used_sketches, sketch);
    return sketch;
}

static void take_operand(decoder *in, rc_operand *operand, rc_ref self)
{
    rc_cursor *numbers = &in->structure;
    uint64_t sight = rc_cursor_number(numbers);
    operand->is_inherited = (sight & ~(uint64_t)HAS_SKETCH) == RC_SEEN + IS_INHERITED;
    sight -= operand->is_inherited ? IS_INHERITED : 0;
    bool has_sketch = sight == RC_SEEN + HAS_SKETCH;
    numbers->failed |= !has_sketch && sight >= RC_PENDING;
    operand->sight = sight < RC_PENDING ? (rc_sight)sight : RC_SEEN;
    if (operand->sight == RC_SEEN)
        operand->digest = take_word(in, &in->values);
    if (has_sketch)
        operand->sketch = take_sketch(in);
    operand->buffer = take_word(in, &in->buffers);
    operand->offset = rc_cursor_number(numbers);
    uint64_t exported = rc_cursor_below(numbers, self.event + 1);
    operand->exported = exported ? self.event + 1 - exported : 0;
    operand->writer_count = take_count(in, &in->writers_left);
    operand->writers = in->writers;
    for (uint32_t i = 0; i < operand->writer_count; i++) {
        rc_ref *writer = in->writers++;
        writer->process = self.process - (uint32_t)rc_cursor_below(numbers, (uint64_t)self.process + 1);
        writer->event = writer->process == self.process
                            ? self.event - 1 - rc_cursor_below(numbers, self.event)
                            : rc_cursor_number(numbers);
        writer->operand = (uint32_t)rc_cursor_below(numbers, UINT32_MAX);
    }
}

static void take_event(decoder *in, rc_event *event, rc_ref self)
{
    event->site = (uint32_t)take_change(in, &in->site);
    event->step = take_change(in, &in->step);
    event->thread = (uint32_t)rc_cursor_number(&in->structure);
    uint64_t flags = rc_cursor_below(&in->structure, EVENT_FLAGS);
    event->operand_count = take_count(in, &in->operands_left);
    event->scalar_count = take_count(in, &in->scalars_left);
    if (flags & TIMED)
        event->duration = rc_cursor_number(&in->words);
    event->drew = flags & DREW;
    if (event->drew) {
        event->draw.seed = take_word(in, &in->values);
        event->draw.before = take_word(in, &in->values);
        event->draw.after = take_word(in, &in->values);
    }
    event->scalars = in->scalars;
    for (uint32_t i = 0; i < event->scalar_count; i++)
        *in->scalars++ = take_word(in, &in->values);
    event->operands = in->operands;
    for (uint32_t i = 0; i < event->operand_count; i++)
        take_operand(in, in->operands++, self);
}

rc_event *rc_block_decode(const void *data, size_t size, rc_ref first, uint64_t count, bool has_sketches)
{
    /* Each item takes some bytes, which bounds what a malformed block can ask for: an operand at least 5,
     * and a writer 3. */
    decoder in = {.words = {.at = data, .left = size}};
    uint64_t stored = rc_cursor_below(&in.words, size);
    in.operands_left = rc_cursor_below(&in.words, size / 5 + 1);
    in.writers_left = rc_cursor_below(&in.words, size / 3 + 1);
    in.scalars_left = rc_cursor_below(&in.words, size);
    in.structure.left = rc_cursor_below(&in.words, size);
    in.structure.at = rc_cursor_take(&in.words, in.structure.left);
    if (in.words.failed || stored != count)
        return NULL;
    in.sketches_left = has_sketches ? in.words.left / RC_SKETCH_LEAST_BYTES : 0;
    rc_event *events =
        rc_memory_new(count * sizeof *events + in.sketches_left * sizeof(rc_sketch) +
                          in.operands_left * sizeof(rc_operand) + in.writers_left * sizeof(rc_ref) +
                          in.scalars_left * sizeof(uint64_t),
                      1);
    in.sketches = (rc_sketch *)(events + count);
    in.operands = (rc_operand *)(in.sketches + in.sketches_left);
    in.writers = (rc_ref *)(in.operands + in.operands_left);
    in.scalars = (uint64_t *)(in.writers + in.writers_left);
    for (uint64_t i = 0; i < count && !in.structure.failed; i++, first.event++)
        take_event(&in, &events[i], first);
    free(in.values.items);
    free(in.buffers.items);
    free((void *)in.used_sketches.items);
    if (!in.structure.failed && !in.words.failed && !in.structure.left && !in.words.left)
        return events;
    free(events);
    return NULL;
}
