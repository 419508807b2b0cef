backend_sources += files('coefficients.cpp', 'decoder.cpp', 'decoder_memory.cpp', 'encoder.cpp', 'encoder_memory.cpp')
