"""Writes a manifest and its cubins. src/backends/manifest reads them."""

import hashlib
import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tilegym_convert.output import write

from .._errors import PluginError
from .._native import load_plugin
from .binding import UsageError, Variant, arrays_of
from .compilers import Cubin

VERSION = 1


class Manifest:
    def __init__(self, path: Path, header: Mapping[str, object]) -> None:
        self._path, self._header = path, header
        self._kernels: list[dict[str, object]] = []
        self._images: dict[str, bytes] = {}

    def add(
        self, cubin: Cubin, variant: Variant, arch: int, grid: Sequence[str], requires: Sequence[str]
    ) -> None:
        arrays = arrays_of(variant)
        digest = hashlib.sha256(cubin.image).hexdigest()
        name = f"{self._path.stem}.sm_{arch}.{arrays[0].dtype}.{digest[:8]}.cubin"
        self._images[name] = cubin.image
        assumed = [*requires, *cubin.requires, *(text for array in arrays for text in array.requirements())]
        self._kernels.append(
            {
                "cubin": name,
                "sha256": digest,
                "symbol": cubin.symbol,
                "arch": arch,
                "threads": cubin.threads,
                "shared_bytes": cubin.shared_bytes,
                "scratch_bytes": cubin.scratch_bytes,
                "operands": {
                    a.name: {"dtype": a.dtype, "rank": a.rank, "alignment": 1 if a.contiguous is None else 16}
                    for a in arrays
                },
                "requires": list(dict.fromkeys(assumed)),
                "grid": grid,
                "arguments": cubin.arguments,
            }
        )

    def _text(self) -> str:
        text = json.dumps({"tilegym_manifest": VERSION, **self._header, "kernels": self._kernels}, indent=2)
        return re.sub(r"\{[^{}]*\}", lambda leaf: json.dumps(json.loads(leaf[0])), text) + "\n"

    def write(self) -> None:
        """Leaves what was there before, unless the library accepts the new files."""
        text = self._text().encode()
        with tempfile.TemporaryDirectory() as trial:
            for name, data in {**self._images, self._path.name: text}.items():
                Path(trial, name).write_bytes(data)
            try:
                load_plugin(str(Path(trial, self._path.name)))
            except PluginError as error:
                raise UsageError(str(error).partition(".json: ")[2] or str(error)) from None
        # The library looks for cubins beside the path that it is given, which may be a link or its target.
        for folder in {self._path.parent.resolve(), self._path.resolve().parent}:
            folder.mkdir(parents=True, exist_ok=True)
            for name, image in self._images.items():
                write(folder / name, image)
        write(self._path, text)
