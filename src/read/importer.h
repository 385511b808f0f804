/* One format that we can read. */
#ifndef SS_READ_IMPORTER_H
#define SS_READ_IMPORTER_H

#include "base/source.h"
#include "model/profile.h"

typedef struct {
    bool (*sniff)(const ss_source *source); /* by content, from the source's head */
    ss_status (*read)(ss_source *source, ss_profile *profile, ss_error *err);
} ss_importer;

extern const ss_importer ss_importer_recording;

/* Adds one file of any known format. */
ss_status ss_import_file(const char *path, ss_profile *profile, ss_error *err);
/* Adds a run folder, or the latest run in a folder of runs. */
ss_status ss_import_folder(const char *path, ss_profile *profile, ss_error *err);

/* Readers of a run folder share this lock, and whoever folds its files holds it alone. Returns a
 * descriptor to close, or -1 if the lock was not to be had. */
int ss_folder_lock(const char *folder, bool exclusive);

#endif
