"""The published data sets: where they come from, and fetching them."""

import logging
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from reasoner.errors import NO_ROOM, InputError, writing_to
from reasoner.runtime.storage import replacing

SPLIT_FILES = ("train.txt", "valid.txt", "test.txt")

_RETRIES = 2  # after one second, and after two more

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Benchmark:
    """Plain files, or one `.tar.gz` with the three splits at its root."""

    url: str  # of the folder
    checksums: dict[str, str]  # by file name; SHA-256 unless marked

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(self.checksums) if "train.txt" in self.checksums else SPLIT_FILES


_CONVE = "https://github.com/TimDettmers/ConvE/raw/f3c0eb286025410fa5b4c04696c918264163d0ca/"
_RAW = "https://raw.githubusercontent.com/"

BENCHMARKS = {
    "family": Benchmark(
        f"{_RAW}fanyangxyz/Neural-LP/239af3bc907c3d785a3fc033a05df23ea786c42f/datasets/family/",
        {
            "facts.txt": "137b7c79a58d49d4b0bf81321e3b25c9f570e88ab3ce437969cc8012c64b2f8e",
            "train.txt": "86b9f5e563a79723713018b735373694e96807d2df113e89092c50ba593a2385",
            "valid.txt": "b27c96db987d829aeb7ab8025d8b26cb469d9a8b9881fe84beeab96f9c9c7d30",
            "test.txt": "42cc9b400a3bfbd8908c81a14a073fe3e0c73e51b8ed05d2587255c11d257eb8",
        },
    ),
    "kinship": Benchmark(
        _CONVE,
        {"kinship.tar.gz": "a3cb9ca67213eb38133aebc12901195e283d844ebd59f1a6cbf2d4fa12ced4e6"},
    ),
    "umls": Benchmark(
        _CONVE,
        {"umls.tar.gz": "26223aa91f0ec8db2324e0f489b9a4425e04d1d0df72ce5cfd62af4b91aee6fd"},
    ),
    "wn18rr": Benchmark(
        _CONVE,
        {"WN18RR.tar.gz": "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060"},
    ),
    "fb15k-237": Benchmark(
        _CONVE,
        {"FB15k-237.tar.gz": "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"},
    ),
    "yago3-10": Benchmark(
        f"{_RAW}DeepGraphLearning/KnowledgeGraphEmbedding/"
        "2e440e0f9c687314d5ff67ead68ce985dc446e3a/data/YAGO3-10/",
        {
            "train.txt": "md5:a9da8f583ec3920570eeccf07199229a",
            "valid.txt": "md5:2d679a906f2b1ac29d74d5c948c1ad09",
            "test.txt": "md5:14bf97890b2fee774dbce5f326acd189",
        },
    ),
    "codex-s": Benchmark(
        f"{_RAW}tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-s/",
        {
            "train.txt": "64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59",
            "valid.txt": "3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c",
            "test.txt": "27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1",
        },
    ),
}


def download(benchmark: Benchmark, folder: Path) -> None:
    """Fetches and checks the whole set, then writes those of its files that `folder` lacks."""
    import pooch  # Slow to import, and seldom needed.

    pooch.get_logger().setLevel(logging.WARNING)
    contents: dict[str, bytes] = {}
    try:
        with tempfile.TemporaryDirectory() as scratch, writing_to(scratch):
            site = pooch.create(
                scratch, benchmark.url, registry=benchmark.checksums, retry_if_failed=_RETRIES
            )
            for name in benchmark.checksums:
                _log.info("downloading %s", benchmark.url + name)
                contents |= _unpack(Path(site.fetch(name, progressbar=sys.stderr.isatty())))
        # A folder with train.txt counts as present, so that file comes last.
        for name in sorted(benchmark.files, key="train.txt".__eq__):
            if not (folder / name).exists():
                with replacing(folder / name) as file:
                    file.write(contents[name])
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) in NO_ROOM:
            raise
        cause = "wrong checksum" if type(error) is ValueError else type(error).__name__
        if (response := getattr(error, "response", None)) is not None:
            cause = f"HTTP {response.status_code} {response.reason}"
        urls = ", ".join(benchmark.url + name for name in benchmark.checksums)
        raise InputError(
            f"{folder}: the download failed ({cause}); put {', '.join(benchmark.files)} in this"
            f" folder, from {urls}"
        ) from None


def _unpack(path: Path) -> dict[str, bytes]:
    if not path.name.endswith(".tar.gz"):
        return {path.name: path.read_bytes()}
    with tarfile.open(path) as archive:
        files = ((Path(member.name).name, archive.extractfile(member)) for member in archive)
        return {name: file.read() for name, file in files if file and name in SPLIT_FILES}
