#include "service/pipeline/input/bitstream/telemetry.h"

#include <memory>
#include <string>

#include <glib.h>

// A subtitle track counts as telemetry when two cues in a row hold a position.
namespace tidepool::pipeline {

bool contains_gps_position(std::string_view cue) {
  // The pattern matches a labelled position or coordinate, minutes and seconds of arc, an NMEA sentence, or a
  // pair of coordinates with at least four decimals. It skips ASS drawings and override tags, which have
  // coordinates too.
  constexpr const char* pattern =
      R"re(\{[^}]*\\p[1-9][^}]*\}[^{]*(*SKIP)(*FAIL)|\{\\[^}]*\}(*SKIP)(*FAIL))re"
      R"re(|\b(GPS|RTK|HOME)\s*[(:=\[]\s*[NSEW]?[:\s]*[-+]?\d+(\.\d|,\d{4}))re"
      R"re(|\d'\s*\d+(\.\d+)?("|'')\s*[NS]\b.{0,40}\d("|'')\s*[EW]\b)re"
      R"re(|\b(lat|latitude|lon|lng|longt?itude)"?\s*[:=]\s*"?[NSEW]?[-+]?\d+\.\d)re"
      R"re(|\bG[PNLA](RMC|GGA|GLL),)re"
      R"re(|\d\.\d{4,}[^\w.]{0,3}[NSEW]?[,;/\s]+[NSEW]?[:\s]*[-+]?\d{1,5}\.\d{4})re";
  static const std::unique_ptr<GRegex, decltype(&g_regex_unref)> position{
      g_regex_new(pattern, static_cast<GRegexCompileFlags>(G_REGEX_CASELESS | G_REGEX_RAW), {}, nullptr),
      g_regex_unref};
  return !cue.empty() && g_regex_match_full(position.get(), cue.data(), static_cast<gssize>(cue.size()), 0,
                                            {}, nullptr, nullptr) != FALSE;
}

}  // namespace tidepool::pipeline
