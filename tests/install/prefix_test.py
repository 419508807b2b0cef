#!/usr/bin/python3
"""`meson install` from a git URL, into an unusual prefix that is then moved, with the checkout gone."""

import shutil
import signal
import subprocess
import unittest

from builds import clone, compile_all, compiler, features_in, install, run, scratch, setup_command, toolchain
from installation import FRAMES, Installation, count_frames, dynamic, make_clip
from symbols import exports, imports, strong_symbols, usable_from_outside
from whole_product import WholeProduct

PACKAGES = ["tidepool-gst", "tidepool-pipeline", "tidepool-pool", "tidepool-vpl"]


class Prefix(WholeProduct, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = scratch(cls)
        checkout, prefix = clone(folder), folder / "a prefix"
        build = checkout / "build"
        cls.features = features_in(run(*setup_command(build, f"--prefix={prefix}", "--libdir=lib64"), env=toolchain()))
        compile_all(build, "product")
        install(build)
        run("ninja", "-C", build, "uninstall")
        cls.left_by_uninstall = [path for path in prefix.rglob("*") if not path.is_dir()]
        install(build)
        cls.defined = {name: strong_symbols(next(build.rglob(f"lib{name}.so.*.p"))) for name in PACKAGES}
        shutil.rmtree(checkout)
        (folder / "moved").mkdir()
        cls.installed = Installation(prefix.rename(folder / "moved/to here"), folder / "home")
        cls.former_paths = [checkout, prefix]
        cls.libraries = sorted(cls.installed.libdir.glob("libtidepool-*.so.*"))

    def test_a_plain_setup_builds_all_but_the_tests(self):
        self.assertEqual({name: status for name, status in self.features.items() if status != "YES"},
                         {"tests": "NO: only on request"})
        self.assertIn("service", self.features)

    def test_uninstalling_leaves_no_file(self):
        self.assertEqual(self.left_by_uninstall, [])

    def test_the_program_runs_through_a_link(self):
        link = self.installed.home / "link"
        link.symlink_to(self.installed.program)
        self.assertIn("--media-root", run(link, "serve", "--help", **self.installed.as_user()))

    def test_the_libraries_have_sonames(self):
        self.assertEqual([dynamic(path, "SONAME") for path in self.libraries],
                         [[f"lib{name}.so.{1 if name == 'tidepool-pipeline' else 0}"]
                          for name in sorted([*PACKAGES, "tidepool-lean"])])

    def test_pkg_config_follows_the_move(self):
        self.assertEqual(sorted(path.stem for path in self.installed.libdir.glob("pkgconfig/*")), PACKAGES)
        for name in PACKAGES:
            for static in [[], ["--static"]]:
                flags = self.installed.flags("--cflags", "--libs", *static, name)
                own = {(flag[:2], self.installed.prefix.joinpath(flag[2:]).resolve())
                       for flag in flags if str(self.installed.prefix) in flag}
                self.assertEqual(own, {("-I", self.installed.prefix / "include"), ("-L", self.installed.libdir)})
                self.assertEqual({flag for flag in flags if flag.startswith("-ltidepool")},
                                 {f"-l{name}", "-ltidepool-pool"})

    def test_only_tidepools_own_names_are_exported_and_all_have_a_version(self):
        for path in self.libraries:
            self.assertEqual([(name, version) for name, version in exports(path).items()
                              if version not in ["TIDEPOOL_0", "TIDEPOOL_PRIVATE"] or "tidepool" not in name], [], path)

    def test_modules_export_only_their_entry_points(self):
        modules = list(self.installed.libdir.glob("*/*.so"))
        self.assertEqual(len(modules), 3)
        for path in modules:
            self.assertEqual([name for name in exports(path) if not name.startswith(("gst_plugin_", "tidepool_open_"))],
                             [], path)

    def test_the_public_version_has_what_the_headers_declare_and_no_more(self):
        public = {name for path in self.libraries for name, version in exports(path).items() if version == "TIDEPOOL_0"}
        defined = set().union(*self.defined.values())
        self.assertGreater(len(defined), 2 * len(public))
        command = [compiler()[-1], *self.installed.flags("--cflags", *PACKAGES)]
        headers = list(self.installed.prefix.glob("include/**/*.h"))
        usable = usable_from_outside(defined | public, headers, command)
        self.assertIn("tidepool::to_string[abi:cxx11](tidepool::Bytes)", usable)
        self.assertEqual(usable - public, set(), "are declared in a public header, and not in TIDEPOOL_0")
        # An inline function may call a private member.
        declared = usable_from_outside(public - usable, headers, [*command, "-fno-access-control"])
        self.assertEqual(public - usable - declared, set(), "are in TIDEPOOL_0, and in no public header")

    def example(self, name, *packages):
        program = self.installed.build_example(name, *packages)
        self.assertEqual({version for version in imports(program).values() if "TIDEPOOL" in version}, {"TIDEPOOL_0"})
        return program

    def test_the_transcode_example_finishes_or_is_cancelled(self):
        program, home = self.example("transcode", "tidepool-pipeline"), self.installed.home
        run(program, "in.mkv", "example.mp4", **self.installed.as_user())
        self.assertEqual(count_frames(home / "example.mp4"), FRAMES)

        make_clip(home / "long.mkv", 3000)
        before = set(home.iterdir())
        with subprocess.Popen([program, "long.mkv", "cancelled.mp4"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              text=True, **self.installed.as_user()) as process:
            self.assertIn("%", iter(lambda: process.stdout.read(1), ""))
            process.send_signal(signal.SIGINT)
            self.assertIn("cancelled", process.stdout.read())
        self.assertEqual((process.returncode, set(home.iterdir())), (1, before))

    def test_the_shared_budget_example_runs(self):
        run(self.example("shared_budget", "tidepool-gst"), **self.installed.as_user())

    def test_the_other_examples_link(self):
        self.example("pinned", "tidepool-pool")
        self.example("vpl_transcode", "tidepool-vpl", "libva-drm")


if __name__ == "__main__":
    unittest.main(verbosity=2)
