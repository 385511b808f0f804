/* Opening an input: which reader it goes to. */
#include <sys/stat.h>

#include "base/text.h"
#include "read/importer.h"

/* The first match wins, so formats with a magic number precede loose text formats. */
static const ss_importer *const importers[] = {&ss_importer_recording};

static ss_status import(ss_source *source, ss_profile *profile, ss_error *err) {
    if (!source->head_size)
        return ss_fail(err, SS_ERR_FORMAT, source->path, 0, "the file is empty");
    for (size_t i = 0; i < SS_COUNT(importers); i++)
        if (importers[i]->sniff(source)) /* No second try: it would bury the useful error. */
            return importers[i]->read(source, profile, err);
    return ss_fail(err, SS_ERR_FORMAT, source->path, 0,
                   "not a known profile format; give a run folder or one of its .ssr files");
}

ss_status ss_import_file(const char *path, ss_profile *profile, ss_error *err) {
    ss_source source;
    ss_status status = ss_source_open(&source, path, err);
    if (status == SS_OK)
        status = import(&source, profile, err);
    ss_source_close(&source);
    return status == SS_OK && profile->out_of_memory ? ss_fail_memory(err) : status;
}

ss_status ss_profile_add(ss_profile *profile, const char *path, ss_error *err) {
    uint32_t first = profile->processes.count;
    struct stat info;
    bool folder = !ss_equal(path, "-") && stat(path, &info) == 0 && S_ISDIR(info.st_mode);
    ss_status status =
        folder ? ss_import_folder(path, profile, err) : ss_import_file(path, profile, err);
    if (status != SS_OK)
        return status;
    ss_profile_end_input(profile, first);
    return profile->out_of_memory ? ss_fail_memory(err) : SS_OK;
}

ss_status ss_profile_open(const char *path, ss_profile **out, ss_error *err) {
    *out = ss_profile_new();
    ss_status status = *out ? ss_profile_add(*out, path, err) : ss_fail_memory(err);
    if (status != SS_OK) {
        ss_profile_close(*out);
        *out = NULL;
    }
    return status;
}
