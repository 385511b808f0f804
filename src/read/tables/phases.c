/* The files that tbp.monty's profiler writes: profile-<phase>.csv for a phase, and
 * profile-<phase>_epoch_0_episode_3.csv for each of its episodes.
 *
 * Python has one profiler at a time. The first episode's takes over from the phase's, which then
 * books all the time until the phase ends, episodes included, to the call that enabled it. */
#include "base/files.h"
#include "base/text.h"
#include "read/tables/functions.h"

#define ENABLE "<method 'enable' of '_lsprof.Profiler' objects>"

typedef struct {
    const char *file, *name, *phase; /* the last two interned */
    bool episode;
    bool inner; /* an episode, or all of a phase's in one file */
} part;

/* Steps back over `word` and the digits after it. 0 if the name does not end with those. */
static size_t before_number(const char *name, size_t end, const char *word) {
    size_t digits = end;
    while (digits && ss_is_digit(name[digits - 1]))
        digits--;
    size_t size = strlen(word);
    return digits < end && digits > size && !memcmp(name + digits - size, word, size)
               ? digits - size
               : 0;
}

static bool read_part(ss_profile *profile, const char *file, part *out) {
    const char *suffix = ss_ends_with(file, ".gz") ? ".csv.gz" : ".csv";
    size_t around = strlen("profile-") + strlen(suffix);
    if (!ss_starts_with(file, "profile-") || !ss_ends_with(file, suffix) || strlen(file) <= around)
        return false;
    const char *name = ss_profile_bytes(profile, file + strlen("profile-"), strlen(file) - around);
    size_t size = strlen(name);
    size_t episode = before_number(name, size, "_episode_");
    size_t epoch = before_number(name, episode, "_epoch_");
    bool joined = ss_ends_with(name, "_episodes") && name[0] != '_'; /* by a parallel run */
    size = epoch ? epoch : episode ? episode : joined ? size - strlen("_episodes") : size;
    *out = (part){file, name, ss_profile_bytes(profile, name, size), episode, episode || joined};
    return true;
}

/* The phase in the names of its episodes. */
static const char *inner_phase(const part *file) {
    return ss_equal(file->phase, "evaluate") ? "eval" : file->phase;
}

static int run_rank(const part *file) {
    static const char *const order[] = {"setup_experiment", "train", "eval"};
    int rank = 0;
    while (rank < (int)SS_COUNT(order) && !ss_equal(inner_phase(file), order[rank]))
        rank++;
    return rank;
}

/* As they ran, except that a phase follows its episodes, whose time it needs. */
static int in_run_order(const void *left, const void *right) {
    const part *a = left;
    const part *b = right;
    int order = run_rank(a) - run_rank(b);
    order = order ? order : strverscmp(inner_phase(a), inner_phase(b));
    order = order ? order : b->inner - a->inner;
    order = order ? order : strverscmp(a->name, b->name);
    return order ? order : strcmp(a->file, b->file);
}

/* Takes up to `most` out of the time booked to enabling a profiler, and says how much there was. */
static int64_t take_booked(const ss_profile *profile, ss_functions *table, int64_t most) {
    int64_t booked = 0;
    SS_EACH (row, table->rows) {
        if (!ss_equal(profile->frames.at[row->frame].name, ENABLE))
            continue;
        int64_t taken = SS_MIN(row->self, most);
        if (row->caller == SS_NONE) {
            booked = row->self;
            table->total -= SS_MIN(table->total, taken);
        }
        row->self -= taken;
        row->total -= SS_MIN(row->total, taken);
    }
    return booked;
}

static void store_part(ss_profile *profile, uint32_t root, const part *file, uint64_t step,
                       ss_functions *table) {
    table->phase = file->phase;
    table->step = file->episode ? step : SS_NO_STEP;
    ss_functions_store(profile, root, table);
    ss_episode *added = file->episode ? SS_PROFILE_PUSH(profile, episodes) : NULL;
    if (!added || profile->out_of_memory)
        return;
    *added = (ss_episode){file->name, file->phase, step};
    profile->processes.at[profile->processes.count - 1].steps++;
}

void ss_store_lone_table(ss_profile *profile, const char *path, ss_functions *table) {
    uint32_t root = ss_functions_track(profile, "table", path);
    part file;
    if (!read_part(profile, ss_basename(path), &file)) {
        ss_functions_store(profile, root, table);
        return;
    }
    int64_t booked = take_booked(profile, table, 0);
    if (!file.inner && booked > SS_MILLISECOND)
        ss_profile_warn(profile,
                        "%s: the %.3f s in " ENABLE " include the episodes, which have files of "
                        "their own; give the folder to count them once",
                        path, ss_seconds(booked));
    store_part(profile, root, &file, profile->episodes.count, table);
}

typedef struct {
    const char *folder;
    ss_profile *profile;
    uint32_t root;
    uint64_t steps;
    const char *phase; /* of the latest episodes */
    int64_t inner;     /* their time */
} experiment;

static void add_part(experiment *run, const part *file, const char *path, ss_functions *table) {
    ss_profile *profile = run->profile;
    if (run->root == SS_NONE)
        run->root = ss_functions_track(profile, "table", run->folder);
    if (!run->phase || !ss_equal(run->phase, inner_phase(file)))
        run->inner = 0;
    run->phase = inner_phase(file);
    int64_t booked = file->inner ? 0 : take_booked(profile, table, run->inner);
    if (booked > SS_MILLISECOND || (booked && run->inner))
        ss_profile_warn(profile,
                        "%s stops at the first episode; the %.3f s after that which no episode's "
                        "file covers are in " ENABLE,
                        path, ss_seconds(SS_MAX(booked - run->inner, 0)));
    run->inner = file->inner ? ss_add(run->inner, ss_functions_time(table)) : 0;
    store_part(profile, run->root, file, run->steps, table);
}

static ss_status import_part(experiment *run, const part *file, ss_error *err) {
    char path[PATH_MAX];
    if (!ss_path_format(path, "%s/%s", run->folder, file->file))
        return ss_fail_errno(err, run->folder, "open");
    ss_source source;
    ss_functions table = {0};
    ss_status status = ss_import_open(&source, path, run->profile, err);
    if (status == SS_OK && !source.head_size)
        status = ss_fail(err, SS_ERR_FORMAT, path, 0, "the file is empty");
    if (status == SS_OK)
        status = ss_read_function_table(&source, run->profile, &table, err);
    if (status == SS_OK)
        status = ss_import_repairs(&source, run->profile, err);
    if (status == SS_OK)
        add_part(run, file, path, &table);
    ss_functions_free(&table);
    ss_source_close(&source);
    return run->profile->out_of_memory ? ss_fail_memory(err) : status;
}

/* One bad file does not hide the others: a job that is killed leaves its last one empty. */
static ss_status import_parts(experiment *run, const part *files, size_t count, ss_error *err) {
    ss_status status = SS_OK;
    const char *latest = NULL;
    for (const part *file = files; file < files + count; file++) {
        if (file->name == latest) {
            ss_profile_warn(run->profile, "%s/%s is there unzipped too; this file is left out",
                            run->folder, file->file);
            continue;
        }
        ss_error problem;
        status = import_part(run, file, &problem);
        latest = status == SS_OK ? file->name : NULL;
        run->steps += file->episode && status == SS_OK;
        if (status == SS_OK)
            continue;
        if (err)
            *err = problem;
        if (run->profile->settings.strict || (status != SS_ERR_FORMAT && status != SS_ERR_IO))
            return status;
        ss_profile_warn(run->profile, "%s; this file is left out", problem.message);
    }
    return run->root == SS_NONE ? status : SS_OK;
}

ss_status ss_import_phases(const char *folder, ss_profile *profile, bool *found, ss_error *err) {
    ss_listing listing;
    ss_status status = ss_list_folder(folder, "", &listing, err);
    part *files = calloc((size_t)listing.names.count + 1, sizeof *files);
    size_t count = 0;
    SS_EACH (name, listing.names)
        count += files && read_part(profile, *name, &files[count]);
    *found = count > 0;
    if (status == SS_OK && (!files || profile->out_of_memory))
        status = ss_fail_memory(err);
    if (status == SS_OK && count) {
        experiment run = {.folder = folder, .profile = profile, .root = SS_NONE};
        qsort(files, count, sizeof *files, in_run_order);
        status = import_parts(&run, files, count, err);
    }
    free(files);
    ss_listing_free(&listing);
    return status;
}
