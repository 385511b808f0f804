#include "cli/cli.h"

int cli_convert(cli_args *args) {
    return cli_fail("%s is not built yet", args->command);
}
