#!/usr/bin/python3
"""The Debian package, made and unpacked without root."""

import re
import shutil
import sys
import tomllib
import unittest
from pathlib import Path

from builds import SOURCE, attempt, clone, compile_all, run, scratch, setup_command, toolchain
from installation import UNPRIVILEGED, Installation, dynamic, give_to_user
from whole_product import WholeProduct


def packages_in(field):
    return re.findall(r"(?:^|,) *([\w.+-]+)", field)


class Package(WholeProduct, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = scratch(cls)
        checkout = clone(folder)
        run(*setup_command(checkout / "build"), env=toolchain())
        # This runs as the caller, so that it can use the caller's ccache.
        compile_all(checkout / "build", "product")
        give_to_user(checkout)
        printed = run("nice", checkout / "configs/debian/build", cwd="/", umask=0o077, **UNPRIVILEGED,
                      env={"PATH": "/usr/bin:/bin", "HOME": checkout, "DEBFULLNAME": "R & D",
                           "DEBEMAIL": "packages@example.com", "DPKG_DEB_COMPRESSOR_LEVEL": "1"})
        cls.package = shutil.move(printed.removesuffix("\n"), folder)
        shutil.rmtree(checkout)
        cls.root = folder / "root"
        run("dpkg-deb", "--raw-extract", cls.package, cls.root)
        cls.installed = Installation(cls.root / "usr", folder / "home")
        cls.former_paths = [checkout]

    def field(self, name):
        return run("dpkg-deb", "--field", self.package, name).strip()

    def assert_provided(self, libraries):
        """Checks that each library belongs to a package that this one depends on, directly or not."""
        table = run("dpkg-query", "--show", "--showformat", "${Package}\t${Depends},${Pre-Depends}\n")
        depends = {name: packages_in(rest) for name, rest in re.findall(r"(.*)\t(.*)", table)}
        provided, pending = set(), packages_in(self.field("Depends"))
        while pending:
            if (name := pending.pop()) not in provided:
                provided.add(name)
                pending += depends.get(name, [])
        # dpkg knows some by their path under /lib, and others under /usr/lib.
        patterns = ["*" + re.sub("^/usr", "", library) for library in libraries]
        owners = {owner.replace("-extra", "")
                  for owner in re.findall(r"(?m)^([\w.+-]+)[:,]", run("dpkg-query", "--search", *patterns))}
        self.assertTrue([owner for owner in owners if owner.startswith("libav")])
        self.assertEqual(owners - provided, set())

    def test_it_has_the_programs_version_and_its_makers_name(self):
        self.assertEqual(run(self.installed.program, "--version"), f"tidepool {self.field('Version')}\n")
        self.assertEqual(self.field("Maintainer"), "R & D <packages@example.com>")

    def test_its_files_are_roots_and_all_may_read_them(self):
        entries = {tuple(line.split()[:2]) for line in run("dpkg-deb", "--contents", self.package).splitlines()}
        self.assertEqual(entries, {(mode, "root/root")
                                   for mode in ["drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"]})

    def test_the_units_settings_are_a_conffile(self):
        unit = next(self.root.rglob("systemd/system/tidepool.service")).read_text()
        self.assertEqual((self.root / "DEBIAN/conffiles").read_text().split(), re.findall(r"--config (\S+)", unit))

    def test_its_settings_name_the_token_file_that_it_makes(self):
        settings = tomllib.loads((self.root / "etc/tidepool/tidepool.toml").read_text())
        for script in ["postinst", "postrm"]:
            self.assertIn(settings["token_file"], (self.root / "DEBIAN" / script).read_text())

    def test_it_recommends_the_gpu_drivers_that_the_tests_run_on(self):
        if self.field("Architecture") != "amd64":
            self.skipTest("Intel's drivers are for x86-64")
        packages = (SOURCE / "tests/support/dev/packages.sh").read_text()
        drivers = re.search(r"INTEL_PACKAGES=\((.*)\)", packages)[1].split()
        self.assertEqual(set(drivers) - set(re.split(r"[ ,|]+", self.field("Recommends"))), set())

    def test_it_depends_on_what_its_files_link(self):
        libraries = set()
        for path in self.installed.binaries():
            found = dict(re.findall(r"(\S+) => (\S+)", run("ldd", path)))
            libraries |= {found[name] for name in dynamic(path, "NEEDED")
                          if name in found and not name.startswith("libtidepool")}
        self.assert_provided(libraries)

    def test_it_depends_on_what_a_job_loads(self):
        home = self.installed.home
        # An interlaced input makes the job load libavfilter, and a rotated one a GStreamer plugin.
        ffmpeg = ["ffmpeg", "-v", "error"]
        run(*ffmpeg, "-i", "in.mkv", "-vf", "interlace", "-flags", "+ildct", "flat.mp4", cwd=home)
        turn = 'ffmpeg -display_rotation 90 -i "$0" -c copy "$1" || ffmpeg -i "$0" -c copy -metadata:s:v rotate=90 "$1"'
        run("sh", "-c", turn, "flat.mp4", "turned.mp4", cwd=home)  # The second way is FFmpeg 5's.
        # This fills GStreamer's registry first. Otherwise the job would load every plugin to scan it.
        run("gst-inspect-1.0", "coreelements", **self.installed.as_user())
        job = self.installed.transcode("turned.mp4", "upright.mp4", "--engine", "software",
                                       GST_REGISTRY_UPDATE="no", LD_DEBUG="files", LD_DEBUG_OUTPUT=home / "loader")
        self.assertEqual(job["state"], "succeeded", job)
        log = "".join(path.read_text() for path in home.glob("loader.*"))
        paths = {Path(path).name: path for path in re.findall(r"calling init: (\S+)", log)}
        loaded = {Path(name).name for name in re.findall(r"file=(\S+) .* by \S*(?:libtidepool|libgmodule)", log)}
        self.assertLessEqual({"libavfilter"}, {name.partition(".")[0] for name in loaded})
        self.assert_provided(paths[name] for name in loaded if name in paths and not name.startswith("libtidepool"))

    @unittest.skipUnless(shutil.which("lintian"), "lintian is not installed")
    def test_lintian_has_no_warning(self):
        done = attempt("nice", "lintian", "--fail-on", "error,warning", self.package, **self.installed.as_user())
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


if __name__ == "__main__":
    if not shutil.which("dh"):
        print("skipped: debhelper is not installed")
        sys.exit(77)
    unittest.main(verbosity=2)
