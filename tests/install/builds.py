"""Other builds of the tree under test, made so that they find the objects of the first in ccache."""

import functools
import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
FIRST_BUILD = Path(os.environ["TIDEPOOL_BUILD"])

# The tests run commands as another user, who must be able to read their files.
os.umask(0o022)


def attempt(*command: Any, **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options)


def run(*command: Any, **options: Any) -> str:
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stdout[-8000:]}{done.stderr[-8000:]}"
    return done.stdout


@functools.cache
def first_build(topic: str) -> Any:
    return json.loads((FIRST_BUILD / f"meson-info/intro-{topic}.json").read_text())


def first_option(name: str) -> str:
    return next(str(option["value"]).lower() for option in first_build("buildoptions") if option["name"] == name)


def compiler() -> list[str]:
    """The first build's compiler command, including ccache if it uses that."""
    return next(entry["compiler"] for target in first_build("targets") for entry in target["target_sources"]
                if entry["language"] == "cpp")


def toolchain() -> dict[str, str]:
    """The environment in which meson picks the first build's compiler and linker."""
    linker = re.search(r"-fuse-ld=(\S+)", (FIRST_BUILD / "build.ninja").read_text())
    inherited = {name: value for name, value in os.environ.items()
                 if name not in ["LD_LIBRARY_PATH", "MALLOC_PERTURB_", "GST_PLUGIN_PATH"]}
    # ccache makes the paths under CCACHE_BASEDIR relative to the build folder, so they match the first build's.
    same = {"CXX": shlex.join(compiler()), "CCACHE_BASEDIR": os.path.realpath(tempfile.gettempdir())}
    return inherited | same | ({"CXX_LD": linker[1]} if linker else {})


def scratch(case: Any) -> Path:
    """A folder that lasts as long as a class of tests, and that other users may enter."""
    folder = Path(case.enterClassContext(tempfile.TemporaryDirectory())).resolve()
    folder.chmod(0o755)
    return folder


def publish(folder: Path) -> str:
    """Commits the tree, as it is now, to a new repository. Returns that one's URL."""
    repository = folder / "tidepool.git"
    git = ["git", "--git-dir", repository, "--work-tree", SOURCE,
           "-c", "user.name=test", "-c", "user.email=test@invalid"]
    alone = {"PATH": os.environ["PATH"]}  # Without the user's hooks and signing.
    run("git", "init", "--bare", "--initial-branch=main", repository, env=alone)
    run(*git, "add", "--all", cwd=SOURCE, env=alone)
    run(*git, "commit", "--message=The tree under test", cwd=SOURCE, env=alone)
    return repository.as_uri()


def clone(folder: Path) -> Path:
    run("git", "clone", publish(folder), folder / "checkout")
    return folder / "checkout"


def setup_command(build: Path, *options: str) -> list[Any]:
    """`build` is right inside its sources, like the first build, since ccache compares relative paths."""
    same = [f"-D{name}={first_option(name)}" for name in ["buildtype", "b_ndebug", "werror", "unity", "unity_size"]]
    return ["meson", "setup", build, build.parent, *same, *options]


def features_in(output: str) -> dict[str, str]:
    """What the summary of `meson setup` says of each feature."""
    rows = re.findall(r"(?m)^    (\w+) *: (YES|NO.*(?:\n {6}.*)*)$", output)
    return {name: " ".join(status.split()) for name, status in rows}


def compile_all(build: Path, *targets: str) -> None:
    """Builds at a low priority, so that the tests that run beside it are not slowed."""
    run("nice", "ninja", "-C", build, *targets, env=toolchain())


def install(build: Path, *options: Any) -> None:
    run("meson", "install", "-C", build, "--no-rebuild", *options, env=toolchain())
