#!/usr/bin/python3
"""Tidepool as a subproject that meson clones, with the wrap file of docs/start/install.md."""

import re
import shlex
import shutil
import unittest
from pathlib import Path

from builds import SOURCE, compile_all, compiler, features_in, first_option, publish, run, scratch, setup_command
from builds import toolchain
from installation import FRAMES, count_frames, make_clip

HERE = Path(__file__).resolve().parent


class Case(unittest.TestCase):
    def setUp(self):
        folder = scratch(self)
        self.parent = shutil.copytree(HERE / "parent", folder / "parent")
        self.build = self.parent / "build"
        for example in (SOURCE / "tests/examples").glob("*.cpp"):
            shutil.copy(example, self.parent)
        wrap = re.search(r"```ini\n(\[wrap-git].*?)```", (SOURCE / "docs/start/install.md").read_text(), re.DOTALL)[1]
        (self.parent / "subprojects").mkdir()
        (self.parent / "subprojects/tidepool.wrap").write_text(re.sub(r"file://\S+", publish(folder), wrap))

    def set_up(self, command, environment):
        return features_in(run(*command, "--force-fallback-for=tidepool", env=environment))

    def run_examples(self):
        make_clip(self.parent / "in.mkv")
        run(self.build / "transcode", "in.mkv", "out.mp4", cwd=self.parent)
        self.assertEqual(count_frames(self.parent / "out.mp4"), FRAMES)
        run(self.build / "shared_budget")


class Usual(Case):
    def test_the_examples_build_and_run_with_only_the_public_headers(self):
        same = ["-Dwerror=false", f"-Dtidepool:werror={first_option('werror')}"]
        features = self.set_up(setup_command(self.build, *same),
                               toolchain() | {"CXX": shlex.join([str(HERE / "unnest"), *compiler()])})
        self.assertEqual({name for name, status in features.items() if status != "YES"}, {"service", "tests"})
        # For `unnest`, the subproject's build folder must lie right inside its sources.
        nested = self.build / "subprojects/tidepool"
        nested.symlink_to(nested.rename(self.parent / "subprojects/tidepool/build"))
        compile_all(self.build)
        self.run_examples()
        commands = run("ninja", "-C", self.build, "-t", "commands", "transcode").splitlines()
        command = next(line for line in commands if " -o transcode.p/" in line)
        self.assertEqual({Path(path).name for path in re.findall(r"-I(\S*subprojects\S*)", command)}, {"include"})
        self.assertNotIn("TIDEPOOL_VERSION", command)

    def test_it_never_has_tests(self):
        features = self.set_up(setup_command(self.build, "-Dauto_features=enabled"), toolchain())
        self.assertEqual({name: status for name, status in features.items() if status != "YES"},
                         {"tests": "NO: not in a subproject"})


class FromScratch(Case):
    def test_the_examples_run_in_a_parents_debug_build(self):
        self.set_up(["meson", "setup", self.build, self.parent], toolchain())
        compile_all(self.build)
        self.run_examples()


if __name__ == "__main__":
    unittest.main(verbosity=2)
