/* Keeping a run folder in order while its job runs. This joins the recorder to the readers and
 * writers; the recorder reaches it through ss_recorder.upkeep. */
#ifndef SS_UPKEEP_UPKEEP_H
#define SS_UPKEEP_UPKEEP_H

/* If many processes of this host have exited, adds the shorter-lived ones into one file. */
void ss_fold_exited(const char *folder);

#endif
