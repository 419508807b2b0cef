#pragma once

/// Makes a function visible to the process. Everything else in the library is hidden.
#define RENDER_NODE_EXPORT extern "C" __attribute__((visibility("default")))
