"""An installed tree, and a user without privileges who works with it."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from builds import SOURCE, attempt, compiler, run

NOBODY = 65534
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
FRAMES = 30


def give_to_user(folder: Path) -> None:
    if UNPRIVILEGED:
        run("chown", "--recursive", f"{NOBODY}:{NOBODY}", folder)


def dynamic(path: Path, tag: str) -> list[str]:
    """The values of an ELF file's dynamic entries with this tag, such as NEEDED."""
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", path))


def make_clip(path: Path, frames: int = FRAMES) -> None:
    run("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=320x240", "-frames:v", str(frames),
        "-preset", "ultrafast", path)


def count_frames(path: Path) -> int:
    return int(run("ffprobe", "-v", "error", "-count_frames", "-select_streams", "v", "-show_entries",
                   "stream=nb_read_frames", "-of", "default=nw=1:nk=1", path).split()[0])


class Service:
    def __init__(self, url: str) -> None:
        self.url = url
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, path: str, body: Any = None) -> str:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"})
        with self.opener.open(request) as reply:
            return reply.read().decode()

    def finish(self, request: Any) -> Any:
        """Submits a job, and returns it once it has ended."""
        job = json.loads(self.call("/v1/jobs", request))
        deadline = time.monotonic() + 300
        while job["state"] in ["queued", "running"]:
            assert time.monotonic() < deadline, job
            time.sleep(0.05)
            job = json.loads(self.call("/v1/jobs/" + job["id"]))
        return job


class Installation:
    def __init__(self, prefix: Path, home: Path) -> None:
        """Makes `home`, where the user works, with a clip in it."""
        self.prefix = prefix
        self.home = home
        self.program = prefix / "bin/tidepool"
        self.libdir = next(prefix.rglob("libtidepool-pool.so")).parent
        home.mkdir()
        make_clip(home / "in.mkv")
        give_to_user(home)

    def files(self) -> list[Path]:
        return [path for path in self.prefix.rglob("*") if path.is_file() and not path.is_symlink()]

    def binaries(self) -> list[Path]:
        return [path for path in self.files() if path.read_bytes().startswith(b"\x7fELF")]

    def as_user(self, **variables: Any) -> dict[str, Any]:
        """Options for subprocess, with nothing of the caller's environment."""
        environment = {"PATH": f"{self.prefix}/bin:/usr/bin:/bin", "HOME": self.home, "TIDEPOOL_BUDGET_DIR": self.home,
                       "MEMORY_PRESSURE_WATCH": "/dev/null"}
        return {"cwd": self.home, "env": environment | variables, **UNPRIVILEGED}

    def transcode(self, *arguments: str, **variables: Any) -> Any:
        """Returns the job, whether or not it succeeded."""
        done = attempt("tidepool", "transcode", *arguments, "--json", **self.as_user(**variables))
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def frames_through(self, elements: str) -> int:
        """How many frames come out of these elements in gst-launch-1.0."""
        line = f"videotestsrc num-buffers={FRAMES} ! video/x-raw,format=I420 ! {elements} ! checksumsink"
        return len(run("gst-launch-1.0", "-q", *line.split(),
                       **self.as_user(GST_PLUGIN_PATH=self.libdir / "gstreamer-1.0")).splitlines())

    @contextlib.contextmanager
    def serve(self, *arguments: str) -> Iterator[Service]:
        command = ["tidepool", "serve", "--listen", "127.0.0.1:0", "--media-root", ".", "--state-dir", "state",
                   "--log-level", "error", *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **self.as_user()) as process:
            try:
                line = process.stderr.readline()
                assert line.startswith("listening on "), line
                yield Service(line.split()[-1])
            finally:
                process.terminate()

    def flags(self, *arguments: str) -> list[str]:
        environment = os.environ | {"PKG_CONFIG_PATH": self.libdir / "pkgconfig"}
        return shlex.split(run("pkg-config", *arguments, env=environment))

    def build_example(self, name: str, *packages: str) -> Path:
        program = self.home / name
        run(compiler()[-1], "-std=c++20", SOURCE / f"tests/examples/{name}.cpp", "-o", program,
            *self.flags("--cflags", "--libs", *packages), f"-Wl,-rpath,{self.libdir}")
        return program
