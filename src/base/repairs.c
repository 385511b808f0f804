#include "base/repairs.h"

#include "base/text.h"

static void add(ss_repairs *repairs, ss_repair_kind more) {
    size_t i = 0;
    while (i < repairs->count && !ss_equal(repairs->kinds[i].fault, more.fault))
        i++;
    if (i == repairs->count && i < SS_REPAIR_KINDS_MOST) {
        repairs->kinds[repairs->count++] = more;
        return;
    }
    ss_repair_kind *kind = &repairs->kinds[SS_MIN(i, (size_t)SS_REPAIR_KINDS_MOST - 1)];
    kind->first = SS_MIN(kind->first, more.first);
    kind->count += more.count;
}

void ss_repair(ss_repairs *repairs, size_t place, const char *fault, const char *remedy) {
    add(repairs, (ss_repair_kind){fault, remedy, place, 1});
}

void ss_repairs_merge(ss_repairs *into, const ss_repairs *from) {
    for (size_t i = 0; i < from->count; i++)
        add(into, from->kinds[i]);
}
