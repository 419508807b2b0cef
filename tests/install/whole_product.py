"""What holds for the whole product, however it was installed."""

import functools
import http.server
import json
import re
import threading
from pathlib import Path

from builds import FIRST_BUILD, SOURCE, attempt, run
from installation import FRAMES, Installation, count_frames, dynamic


class WholeProduct:
    """A base for a TestCase."""

    installed: Installation
    # The folders where the product was built and first installed, which no longer exist.
    former_paths: list[Path]

    def test_the_program_transcodes_with_a_preset(self):
        job = self.installed.transcode("in.mkv", "program.mp4", "--preset", "web-720p", "--height", "120")
        self.assertEqual(job["state"], "succeeded", job)
        self.assertEqual(count_frames(self.installed.home / "program.mp4"), FRAMES)

    def test_gstreamer_loads_both_plugins(self):
        self.assertEqual(self.installed.frames_through("adaptivepool ! leanx264enc ! h264parse ! leandec"), FRAMES)

    def test_the_service_runs_a_job_and_has_its_presets_and_dashboard(self):
        with self.installed.serve() as service:
            job = service.finish({"input": "in.mkv", "outputs": [{"path": "service.mp4"}]})
            self.assertEqual(job["state"], "succeeded", job)
            self.assertEqual({preset["name"] for preset in json.loads(service.call("/v1/presets"))["presets"]},
                             {path.stem for path in (SOURCE / "configs/presets").iterdir()})
            parts = re.findall(r'<(?:script|link)[^>]* (?:src|href)="\.?/?([\w./-]+)"', service.call("/"))
            self.assertIn(".js", [Path(part).suffix for part in parts])
            for part in parts:
                self.assertTrue(service.call("/" + part), part)
        self.assertEqual(count_frames(self.installed.home / "service.mp4"), FRAMES)

    def test_the_service_finds_its_remote_module(self):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=self.installed.home)
        server = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        host = f"127.0.0.1:{server.server_port}"
        with self.installed.serve("--input-hosts", host) as service:
            job = service.finish({"input": f"http://{host}/in.mkv", "outputs": [{"path": "remote.mp4"}]})
        self.assertEqual(job["state"], "succeeded", job)
        self.assertEqual(count_frames(self.installed.home / "remote.mp4"), FRAMES)

    def test_a_gpu_job_finds_the_trial_program(self):
        # This runs as the caller, whose cache has the driver.
        done = attempt("env", f"RENDER_NODE_LIBRARY={FIRST_BUILD}/tests/support/render-node/librender-node.so",
                       SOURCE / "tests/support/render-node/run", self.installed.program,
                       "transcode", "in.mkv", "gpu.mp4", "--engine", "va", "--json", cwd=self.installed.home)
        if done.returncode == 77:
            self.skipTest("Intel's driver cannot be had")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(json.loads(done.stdout)["progress"]["frames"], FRAMES)

    def test_it_has_a_manual_page_and_completion(self):
        share = self.installed.prefix / "share"
        self.assertEqual(len(list(share.glob("man/man1/tidepool.1*"))), 1)
        self.assertIn("tidepool", run("bash", "-c", 'source "$0" && complete -p tidepool',
                                      share / "bash-completion/completions/tidepool"))

    def test_no_file_names_where_it_was_built(self):
        places = [bytes(place) + b"/" for place in [*self.former_paths, SOURCE, FIRST_BUILD]]
        self.assertEqual([(path, place) for path in self.installed.files() for place in places
                          if re.search(rb"(?<![\w.-])" + re.escape(place), path.read_bytes())], [])

    def test_libraries_are_looked_for_only_in_its_own_libdir(self):
        for path in self.installed.binaries():
            folders = [folder for entry in dynamic(path, "R(?:UN)?PATH") for folder in entry.split(":")]
            for folder in folders:
                self.assertRegex(folder, r"^\$ORIGIN", path)
                self.assertEqual(Path(folder.replace("$ORIGIN", str(path.parent))).resolve(), self.installed.libdir)
