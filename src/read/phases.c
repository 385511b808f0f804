#include "read/importer.h"

ss_status ss_import_phases(const char *folder, ss_profile *profile, bool *found, ss_error *err) {
    (void)folder, (void)profile, (void)err;
    *found = false;
    return SS_OK;
}
