/* Functions whose name, file and line come as one text, which is interned. One that is not in the
 * form is all name. */
#ifndef SS_READ_FRAMES_H
#define SS_READ_FRAMES_H

#include "model/profile.h"

/* "fit (model.py:7)" or "fit (model.py)", from viztracer and py-spy. */
ss_frame ss_frame_from_brackets(ss_profile *profile, const char *text);
/* "model.py(7): fit" */
ss_frame ss_frame_from_pytorch(ss_profile *profile, const char *text);
/* "$model.py:7 fit". One that is not in the form may be no function. */
ss_frame ss_frame_from_jax(ss_profile *profile, const char *text);
/* "model.py:fit:7" */
ss_frame ss_frame_from_austin(ss_profile *profile, const char *text);

#endif
