#pragma once

#include <malloc.h>

namespace tidepool::pipeline {

/// Returns freed memory to the system. malloc keeps what each thread has freed for that thread, so the memory
/// of one step of a job would otherwise still count against the next step.
inline void release_free_heap() { ::malloc_trim(0); }

}  // namespace tidepool::pipeline
