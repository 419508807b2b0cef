#pragma once

namespace tidepool::codecs {

#ifdef __x86_64__
template <class Work>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(const Work& work) {
  work();
}

template <class Work>
[[gnu::target("avx512f,avx512bw,avx512vl"), gnu::flatten]] void run_with_avx512(const Work& work) {
  work();
}
#endif

/// Runs `work`, and all that can be inlined into it, as compiled for the widest vectors that this CPU has.
/// Other architectures have one vector instruction set, for which everything is compiled.
template <class Work>
void run_vectorised(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    run_with_avx512(work);
    return;
  }
  if (__builtin_cpu_supports("avx2")) {
    run_with_avx2(work);
    return;
  }
#endif
  work();
}

}  // namespace tidepool::codecs
