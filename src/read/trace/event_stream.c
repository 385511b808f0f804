/* Threads over a trace's events. Each takes the next block, cut where an event seems to start, and
 * parses it; then they hand in their batches in turn. A block that turns out to have been cut
 * inside an event leaves that part to the next, which is parsed again. So a guess costs only time,
 * and the result is the same for any number of threads. */
#include <signal.h>

#include "base/os.h"
#include "read/trace/events.h"

enum { BLOCK_USUAL = 512 * 1024, THREADS_USUAL = 8, SEARCH_MOST = 64 * 1024 };

typedef struct {
    char *at;
    size_t size;
} bytes;

typedef struct {
    ss_source *source;
    bool (*take)(void *context, ss_batch *batch);
    void *context;
    size_t block_size;

    pthread_mutex_t reading; /* guards the source, and these */
    size_t blocks;
    bool exhausted;

    pthread_mutex_t handing; /* guards `turn`; whose turn it is has the rest */
    pthread_cond_t turn_passed;
    size_t turn;
    bool stopped; /* also read atomically, by those about to read */
    ss_batch_end ending;
    bytes rest; /* what the latest block left */
    ss_repairs repairs;
    ss_status status;
    ss_error error;
} stream;

typedef struct {
    stream *shared;
    pthread_t thread;
    ss_batch batch;
    size_t block, size, offset;
    ss_status status;
    ss_error error;
} worker;

static const char *before_space(const char *at, const char *floor) {
    while (at > floor && (unsigned char)at[-1] <= ' ')
        at--;
    return at;
}

/* The last brace that follows "}," or else the end. */
static size_t guess_event_start(const char *text, size_t size) {
    const char *floor = text + size - SS_MIN(size, (size_t)SEARCH_MOST);
    for (const char *at = text + size; (at = memrchr(floor, '{', (size_t)(at - floor)));) {
        const char *comma = before_space(at, floor);
        const char *brace =
            comma > floor && comma[-1] == ',' ? before_space(comma - 1, floor) : floor;
        if (brace > floor && brace[-1] == '}')
            return (size_t)(at - text);
    }
    return size;
}

static bool read_block(worker *self) {
    stream *shared = self->shared;
    ss_json *json = &self->batch.json;
    pthread_mutex_lock(&shared->reading);
    bool wanted = !shared->exhausted && !SS_LOAD(shared->stopped);
    if (wanted) {
        size_t got = 0;
        self->block = shared->blocks++;
        self->offset = shared->source->offset;
        self->status =
            ss_json_reserve(json, shared->block_size)
                ? ss_source_read(shared->source, json->text, shared->block_size, &got, &self->error)
                : ss_fail_memory(&self->error);
        json->last = got < shared->block_size;
        self->size = json->last ? got : guess_event_start(json->text, got);
        if (self->status == SS_OK)
            self->status = ss_source_unread(shared->source, json->text + self->size,
                                            got - self->size, &self->error);
        shared->exhausted = json->last || self->status != SS_OK;
    }
    pthread_mutex_unlock(&shared->reading);
    return wanted;
}

static bool append(bytes *to, const char *more, size_t size) {
    char *grown = size ? realloc(to->at, to->size + size) : NULL;
    if (grown) {
        memcpy(grown + to->size, more, size);
        *to = (bytes){grown, to->size + size};
    }
    return grown || !size;
}

static void parse(worker *self) {
    ss_json_start(&self->batch.json, self->size, self->offset);
    ss_batch_parse(&self->batch);
}

static bool parse_after_rest(worker *self) {
    ss_json *json = &self->batch.json;
    bytes *rest = &self->shared->rest;
    if (!ss_json_reserve(json, rest->size + self->size))
        return false;
    memmove(json->text + rest->size, json->text, self->size);
    memcpy(json->text, rest->at, rest->size);
    self->size += rest->size;
    self->offset -= rest->size;
    rest->size = 0;
    parse(self);
    return true;
}

static ss_status hand_in(worker *self, ss_error *err) {
    stream *shared = self->shared;
    ss_batch *batch = &self->batch;
    if (self->status != SS_OK)
        return ss_fail_like(err, self->status, &self->error);
    if (shared->ending != SS_BATCH_GOES_ON) /* This block was read too soon. */
        return append(&shared->rest, batch->json.text, self->size) ? SS_OK : ss_fail_memory(err);
    if ((shared->rest.size && !parse_after_rest(self)) || batch->out_of_memory)
        return ss_fail_memory(err);
    if (batch->ending == SS_BATCH_FAILED)
        return ss_json_outcome(&batch->json, shared->source->path, err);
    shared->ending = batch->ending;
    ss_repairs_merge(&shared->repairs, &batch->repairs);
    size_t left = (size_t)(batch->json.end - batch->stop);
    if (batch->ending == SS_BATCH_GOES_ON && left > SS_PIECE_MOST && !batch->json.end[-1]) {
        ss_repair(&shared->repairs, ss_json_place(&batch->json, batch->stop),
                  "the file turns to zeros, as after a crash", "the events before them are read");
        shared->ending = batch->ending = SS_BATCH_ENDED;
    }
    if (batch->ending == SS_BATCH_GOES_ON && left > SS_PIECE_MOST)
        return ss_fail(
            err, SS_ERR_FORMAT, shared->source->path, ss_json_place(&batch->json, batch->stop),
            "no event ends within %d MiB of here, which is the limit", SS_PIECE_MOST >> 20);
    return shared->take(shared->context, batch) && append(&shared->rest, batch->stop, left)
               ? SS_OK
               : ss_fail_memory(err);
}

static void process_block(worker *self) {
    stream *shared = self->shared;
    if (self->status == SS_OK)
        parse(self);
    pthread_mutex_lock(&shared->handing);
    while (shared->turn != self->block)
        pthread_cond_wait(&shared->turn_passed, &shared->handing);
    pthread_mutex_unlock(&shared->handing);
    if (shared->status == SS_OK)
        shared->status = hand_in(self, &shared->error);
    SS_STORE(shared->stopped, shared->status != SS_OK || shared->ending != SS_BATCH_GOES_ON);
    pthread_mutex_lock(&shared->handing);
    shared->turn++;
    pthread_cond_broadcast(&shared->turn_passed);
    pthread_mutex_unlock(&shared->handing);
}

static void *work(void *self) {
    while (read_block(self))
        process_block(self);
    return NULL;
}

/* The caller's thread is the first worker. The others leave signals to it. */
static void run(worker *workers, unsigned count) {
    if (read_block(&workers[0]))
        process_block(&workers[0]);
    if (workers[0].shared->stopped)
        return;
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    unsigned started = 1;
    while (started < count &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    work(&workers[0]);
    while (--started)
        pthread_join(workers[started].thread, NULL);
}

ss_status ss_read_events(ss_source *source, const ss_settings *settings, bool in_array,
                         bool (*take)(void *context, ss_batch *batch), void *context, bool *closed,
                         ss_error *err) {
    stream shared = {.source = source,
                     .take = take,
                     .context = context,
                     .block_size = settings->block ? settings->block : BLOCK_USUAL,
                     .reading = PTHREAD_MUTEX_INITIALIZER,
                     .handing = PTHREAD_MUTEX_INITIALIZER,
                     .turn_passed = PTHREAD_COND_INITIALIZER};
    unsigned threads =
        settings->threads ? settings->threads : SS_MIN(ss_os_cores(), (unsigned)THREADS_USUAL);
    worker *workers = calloc(threads, sizeof *workers);
    if (!workers)
        return ss_fail_memory(err);
    for (unsigned i = 0; i < threads; i++) {
        workers[i].shared = &shared;
        workers[i].batch.in_array = in_array;
    }
    run(workers, threads);
    for (unsigned i = 0; i < threads; i++)
        ss_batch_free(&workers[i].batch);
    free(workers);
    ss_repairs_merge(&source->repairs, &shared.repairs);
    *closed = shared.ending == SS_BATCH_CLOSED;
    if (shared.status == SS_OK && *closed)
        shared.status = ss_source_unread(source, shared.rest.at, shared.rest.size, &shared.error);
    free(shared.rest.at);
    return shared.status == SS_OK ? SS_OK : ss_fail_like(err, shared.status, &shared.error);
}
