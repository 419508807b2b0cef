#!/usr/bin/python3
"""Builds on machines that have only the libraries which docs/start/install.md names for some of the features."""

import re
import unittest
from pathlib import Path

from builds import SOURCE, attempt, clone, compile_all, features_in, install, run, scratch, setup_command, toolchain
from installation import FRAMES, Installation, count_frames, dynamic

# The headers and the libraries that only a feature may use. The compiler could find them without pkg-config.
TRACES = {
    "plugin": r"/gstreamer-1.0/|/glib-2.0/|libgst|libglib",
    "va": r"/include/va/|/gst/va/|libva\b|libgstva",
    "vpl": r"/include/vpl/mfx|libvpl",
    "cuda": r"/ffnvcodec/|libcuda",
    "pipeline": r"libass\b|libav|libsw|dav1d|zimg",
    "service": r"boost|curl|libpq|openssl|libcrypto|prometheus|sqlite3|toml",
}
ENGINES = {"va": "va", "vpl": "vpl", "cuda": "nvidia"}


def documented_libraries(features):
    """The pkg-config names in the manual's table, for the pool and these features."""
    manual = (SOURCE / "docs/start/install.md").read_text()
    rows = dict(re.findall(r"(?m)^\| `?(\w+)`? \|[^|\n]*\|[^|\n]*\|([^|\n]*)\|[^|\n]*\|$", manual))
    cells = " ".join(rows[name] for name in ["Always", *features])
    if "plugin" not in features:
        cells = re.sub(r"with the plugin, `\S+`", "", cells)
    return set(re.findall(r"`(\S+)`", cells))


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch(cls)
        cls.checkout = clone(cls.folder)

    def setUp(self):
        self.name = self.id().rpartition(".")[2]
        self.build = self.checkout / f"build-{self.name}"

    def machine_with(self, libraries):
        """An environment in which meson finds these, what they require, and no others."""
        folder = self.folder / f"{self.name}-pkgconfig"
        folder.mkdir()
        pending = list(libraries - {"boost"})
        while pending:
            name = pending.pop()
            if not (folder / f"{name}.pc").exists():
                home = run("pkg-config", "--variable=pcfiledir", name).strip()
                (folder / f"{name}.pc").write_text(Path(home, f"{name}.pc").read_text().replace("${pcfiledir}", home))
                required = run("pkg-config", "--print-requires", "--print-requires-private", name)
                pending += re.findall(r"(?m)^\S+", required)
        return (toolchain() | {"PKG_CONFIG_LIBDIR": folder, "PKG_CONFIG_PATH": "", "CMAKE": "false"}
                | ({} if "boost" in libraries else {"BOOST_ROOT": folder}))

    def install_with(self, *features):
        """Runs a plain setup on a machine that has what these need. Sets `summary`, and returns the installation."""
        prefix = self.folder / f"{self.name}-prefix"
        self.summary = features_in(run(*setup_command(self.build, f"--prefix={prefix}"),
                                       env=self.machine_with(documented_libraries(features))))
        self.assertEqual({name for name, status in self.summary.items() if status == "YES"}, set(features))
        compile_all(self.build)
        install(self.build)
        installed = Installation(prefix, self.folder / f"{self.name}-home")
        used = set(re.findall(r"(?m)^    (/.*)$", run("ninja", "-C", self.build, "-t", "deps")))
        used |= {name for path in installed.binaries() for name in dynamic(path, "NEEDED")}
        self.assertEqual({name for name, trace in TRACES.items() if any(re.search(trace, path) for path in used)},
                         set(features), sorted(path for path in used for name, trace in TRACES.items()
                                               if name not in features and re.search(trace, path)))
        return installed

    def check_program_with(self, *back_ends):
        installed = self.install_with("plugin", "pipeline", "service", *back_ends)
        job = installed.transcode("in.mkv", "out.mp4")
        self.assertEqual(job["state"], "succeeded", job)
        self.assertEqual(count_frames(installed.home / "out.mp4"), FRAMES)
        run("tidepool", "devices", **installed.as_user())
        for feature, engine in ENGINES.items():
            if feature not in back_ends:
                error = installed.transcode("in.mkv", "absent.mp4", "--engine", engine)["error"]
                self.assertEqual(error["code"], "engine_unavailable", error)
                self.assertRegex(error["message"], rf"(?=.*\bbuil[dt])(?=.*\b{engine}\b)")


class Usual(Case):
    def test_the_pool_alone(self):
        installed = self.install_with()
        self.assertEqual([path.name for path in installed.binaries()], ["libtidepool-pool.so.0"])
        self.assertEqual(self.summary["vpl"], "NO: needs the feature va, vpl >= 2.6")

    def test_the_plugin_alone(self):
        installed = self.install_with("plugin")
        self.assertEqual(installed.frames_through("adaptivepool budget=64MiB ! queue"), FRAMES)
        self.assertRegex(self.summary["service"], "needs the feature pipeline, boost >= 1.81, .*sqlite3")

    def test_the_program_without_back_ends(self):
        self.check_program_with()

    def test_the_manual_names_all_that_the_tests_need(self):
        machine = self.machine_with(documented_libraries([*TRACES, "tests"]))
        summary = features_in(run(*setup_command(self.build, "-Dauto_features=enabled"), env=machine))
        self.assertEqual(summary, dict.fromkeys([*TRACES, "tests"], "YES"))

    def test_a_feature_that_is_asked_for_says_all_that_it_lacks(self):
        libraries = documented_libraries(TRACES) - {"boost", "libpq"}
        done = attempt(*setup_command(self.build, "-Dservice=enabled"), env=self.machine_with(libraries))
        self.assertEqual(done.returncode, 1)
        self.assertIn("The feature service needs boost >= 1.81, libpq >= 14.", done.stdout)

    def test_the_library_is_set_up_without_the_service(self):
        features = set(TRACES) - {"service"}
        summary = features_in(run(*setup_command(self.build), env=self.machine_with(documented_libraries(features))))
        self.assertEqual({name for name, status in summary.items() if status == "YES"}, features)


class Combinations(Case):
    def test_va_alone(self):
        self.check_program_with("va")

    def test_intel_alone(self):
        self.check_program_with("va", "vpl")

    def test_cuda_alone(self):
        self.check_program_with("cuda")

    def test_va_and_cuda(self):
        self.check_program_with("va", "cuda")

    def test_the_pool_with_every_back_end(self):
        installed = self.install_with("va", "vpl", "cuda")
        installed.build_example("pinned", "tidepool-pool")
        installed.build_example("vpl_transcode", "tidepool-vpl", "libva-drm")


if __name__ == "__main__":
    unittest.main(verbosity=2)
