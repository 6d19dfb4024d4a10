/* What the digest of an allocation leaves out: its initial contents, and the addresses in it. */
#ifndef RC_OPERANDS_MASK_H
#define RC_OPERANDS_MASK_H

#include "cupti/digest/job_view.h"
#include "cupti/operands/buffers.h"

/* The mask for bytes of an allocation. Outcomes lose only the pointers that are known to be there. */
rc_mask rc_mask_for(const rc_holder *holder, const rc_contents *contents, uint64_t address, bool is_outcome);

#endif
