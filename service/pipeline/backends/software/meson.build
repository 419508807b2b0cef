backend_sources += files('coefficients.cpp', 'decoder.cpp', 'encoder.cpp', 'encoder_memory.cpp')
