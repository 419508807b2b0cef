spec_sources = files('job.cpp', 'terms.cpp')
