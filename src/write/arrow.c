/* A consumer may move a child out of its parent and release it later, so each owns its own memory.
 */
#include "write/arrow.h"

#include <errno.h>

enum {
    NULLABLE = 2,
    BATCH_ROWS = 64 * 1024,
    BATCH_TEXT = 32 << 20, /* bytes in a column, past which the batch ends early */
    BLOCK_ROWS = 128,      /* read at a time, so that they stay in cache */
};

typedef struct {
    const ss_rows *rows;
    size_t next;
    void (*let_go)(void *owner);
    void *owner;
    int failure;
    ss_value block[];
} streaming;

typedef struct {
    void *buffers[3]; /* validity bits; values, or offsets; text */
    size_t text_room;
} column;

/* Space for the pointers to `count` children, and after those the children. */
static void *make_children(size_t count, size_t size) {
    char *memory = calloc(count, sizeof(void *) + size);
    for (size_t i = 0; memory && i < count; i++)
        memcpy(memory + i * sizeof(void *),
               (void *)&(void *){memory + count * sizeof(void *) + i * size}, sizeof(void *));
    return memory;
}

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    free((void *)schema->children);
    free(schema->private_data);
    schema->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    static const char *const formats[] = {
        [SS_WORDS] = "u", [SS_WHOLE] = "l", [SS_REAL] = "g", [SS_FLAG] = "b"};
    streaming *in = stream->private_data;
    const ss_rows *rows = in->rows;
    *out = (struct ArrowSchema){.format = "+s",
                                .name = "",
                                .children =
                                    (struct ArrowSchema **)make_children(rows->width, sizeof *out),
                                .release = release_schema};
    for (size_t i = 0; out->children && i < rows->width; i++) {
        char *name = strdup(rows->columns[i]);
        if (!name)
            break;
        *out->children[out->n_children++] = (struct ArrowSchema){.format = formats[rows->types[i]],
                                                                 .name = name,
                                                                 .flags = NULLABLE,
                                                                 .release = release_schema,
                                                                 .private_data = name};
    }
    in->failure = (size_t)out->n_children == rows->width ? 0 : ENOMEM;
    if (in->failure)
        release_schema(out);
    return in->failure;
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    column *own = array->private_data;
    for (size_t i = 0; own && i < SS_COUNT(own->buffers); i++)
        free(own->buffers[i]);
    free(own);
    free((void *)array->children);
    array->release = NULL;
}

static column *start_array(struct ArrowArray *array) {
    column *own = calloc(1, sizeof *own);
    *array = (struct ArrowArray){.n_buffers = 1,
                                 .buffers = own ? (const void **)own->buffers : NULL,
                                 .release = release_array,
                                 .private_data = own};
    return own;
}

/* With room for `count` values. */
static bool start_column(struct ArrowArray *array, ss_type type, size_t count) {
    column *own = start_array(array);
    if (!own)
        return false;
    array->n_buffers = type == SS_WORDS ? 3 : 2;
    own->buffers[0] = calloc(count / 64 + 1, 8);
    own->buffers[1] =
        type == SS_FLAG ? calloc(count / 64 + 1, 8) : calloc(count + 1, type == SS_WORDS ? 4 : 8);
    own->buffers[2] = malloc(own->text_room = 64);
    return own->buffers[0] && own->buffers[1] && own->buffers[2];
}

static int add_text(column *own, size_t row, const char *text) {
    int32_t *offsets = own->buffers[1];
    size_t size = text ? strlen(text) : 0;
    size_t end = (size_t)offsets[row] + size;
    if (end > INT32_MAX)
        return EOVERFLOW;
    if (end > own->text_room) {
        void *grown = realloc(own->buffers[2], 2 * end);
        if (!grown)
            return ENOMEM;
        own->buffers[2] = grown;
        own->text_room = 2 * end;
    }
    if (size)
        memcpy((char *)own->buffers[2] + offsets[row], text, size);
    offsets[row + 1] = (int32_t)end;
    return 0;
}

static void set_bit(void *bits, size_t index, bool on) {
    ((uint8_t *)bits)[index / 8] |= (uint8_t)(on << index % 8);
}

static int add_value(struct ArrowArray *array, ss_type type, ss_value value) {
    column *own = array->private_data;
    size_t row = (size_t)array->length++;
    bool known = value.type != SS_UNKNOWN;
    array->null_count += !known;
    set_bit(own->buffers[0], row, known);
    if (type == SS_WORDS)
        return add_text(own, row, value.type == SS_WORDS ? value.text : NULL);
    if (type == SS_FLAG)
        set_bit(own->buffers[1], row, value.whole);
    else if (type == SS_WHOLE)
        ((int64_t *)own->buffers[1])[row] = value.whole;
    else
        ((double *)own->buffers[1])[row] = ss_value_real(value);
    return 0;
}

static int fill_batch(streaming *in, struct ArrowArray *batch, size_t most) {
    const ss_rows *rows = in->rows;
    for (bool full = false; !full && (size_t)batch->length < most;) {
        size_t count = SS_MIN(most - (size_t)batch->length, (size_t)BLOCK_ROWS);
        rows->read(rows, in->next + (size_t)batch->length, count, in->block);
        batch->length += (int64_t)count;
        for (size_t i = 0; i < rows->width; i++) {
            struct ArrowArray *child = batch->children[i];
            for (size_t row = 0; row < count; row++) {
                int failure = add_value(child, rows->types[i], in->block[row * rows->width + i]);
                if (failure)
                    return failure;
            }
            full |= ((column *)child->private_data)->text_room > 2 * (size_t)BATCH_TEXT;
        }
    }
    in->next += (size_t)batch->length;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    streaming *in = stream->private_data;
    const ss_rows *rows = in->rows;
    size_t most = SS_MIN(rows->count - in->next, (size_t)BATCH_ROWS);
    *out = (struct ArrowArray){0}; /* which is released, and so marks the end */
    if (!most)
        return 0;
    bool ready = start_array(out);
    out->children = (struct ArrowArray **)make_children(rows->width, sizeof *out);
    ready = ready && out->children;
    for (size_t i = 0; ready && i < rows->width; i++)
        ready = start_column(out->children[out->n_children++], rows->types[i], most);
    in->failure = ready ? fill_batch(in, out, most) : ENOMEM;
    if (in->failure)
        release_array(out);
    return in->failure;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    int failure = ((const streaming *)stream->private_data)->failure;
    if (failure == EOVERFLOW)
        return "a batch has more than 2 GiB of text in one column";
    return failure ? "out of memory" : NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    streaming *in = stream->private_data;
    in->let_go(in->owner);
    free(in);
    stream->release = NULL;
}

bool ss_arrow_stream(const ss_rows *rows, void (*let_go)(void *owner), void *owner,
                     struct ArrowArrayStream *out) {
    streaming *in = calloc(1, sizeof *in + BLOCK_ROWS * rows->width * sizeof(ss_value));
    if (!in)
        return false;
    *in = (streaming){.rows = rows, .let_go = let_go, .owner = owner};
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, in};
    return true;
}
