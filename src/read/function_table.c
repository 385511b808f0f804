#include "read/importer.h"

static bool sniff(const ss_source *source) {
    return !source;
}

const ss_importer ss_importer_function_table = {.sniff = sniff};
