"""Finding kernels: shipped ones by name, a user's folder with its manifest, or a single file."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from ciphersim import paths
from ciphersim.definitions import Section, read_toml, validate
from ciphersim.errors import UsageError, unknown

MANIFEST = "kernel.toml"
SOURCE_SUFFIXES = (".c", ".s", ".S", ".o")
PHASES = ("encrypt", "decrypt", "setup")

Hex = Annotated[bytes, BeforeValidator(lambda value: bytes.fromhex(value) if isinstance(value, str) else value)]
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Variant(Section):
    summary: str = ""
    sources: list[str] | None = None
    defines: dict[Identifier, int] = Field(default_factory=dict)
    parameters: dict[Identifier, Annotated[list[int], Field(min_length=1)]] = Field(default_factory=dict)


class Vector(Section):
    source: str
    key: Hex
    nonce: Hex = b""
    plaintext: Hex
    ciphertext: Hex


class Manifest(Section):
    summary: str = ""
    block_bytes: int = Field(1, ge=1, le=4096)
    nonce_bytes: int = Field(0, ge=0, le=1024)
    key_bits: list[Annotated[int, Field(ge=0, le=8192, multiple_of=8)]] = Field([0], min_length=1)
    stateful: bool = False
    reference: str | None = None
    generator: str | None = None
    sources: list[str] = Field(default_factory=list)
    variants: dict[str, Variant] = Field(min_length=1)
    vectors: list[Vector] = Field(default_factory=list)

    @model_validator(mode="after")
    def _vectors_fit(self) -> Self:
        for vector in self.vectors:
            sizes_fit = 8 * len(vector.key) in self.key_bits and len(vector.nonce) == self.nonce_bytes
            if not sizes_fit or not vector.plaintext or len(vector.plaintext) % self.block_bytes:
                raise ValueError(f"the vector '{vector.source}' does not fit key_bits, nonce_bytes and block_bytes")
        return self


@dataclasses.dataclass(frozen=True)
class Kernel:
    """One variant, with a value for each of its parameters."""

    name: str
    path: Path  # the folder, or the single file
    variant: str = ""
    settings: tuple[tuple[str, Any], ...] = ()
    manifest: Manifest | None = dataclasses.field(default=None, compare=False)

    @property
    def choices(self) -> Mapping[str, list[Any]]:
        """The values that each `kernel.` key can have; the first is its default."""
        if self.manifest is None:
            return {}
        own = self.manifest.variants[self.variant].parameters
        return {"phase": list(PHASES), "key_bits": self.manifest.key_bits, **own}

    @property
    def parameters(self) -> dict[str, int]:
        """The values of the parameters that its manifest adds."""
        own = self.manifest.variants[self.variant].parameters if self.manifest else {}
        return {name: self.value(name) for name in own}

    def value(self, name: str) -> Any:
        return dict(self.settings).get(name, self.choices[name][0])

    def configured(self, settings: Mapping[str, Any]) -> "Kernel":
        """With those of `settings` that it has."""
        changed = {}
        for name, value in settings.items():
            allowed = self.choices.get(name, [value])
            if value not in allowed:
                raise UsageError(
                    f"kernel.{name} = {value!r} is impossible: {self.name} takes {', '.join(map(str, allowed))}"
                )
            if value != allowed[0]:
                changed[name] = allowed[allowed.index(value)]
        return dataclasses.replace(self, settings=tuple(sorted(changed.items())))


def shipped_folders() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(paths.KERNELS.glob(f"*/{MANIFEST}"))}


def find_kernels(text: str) -> list[Kernel]:
    """Every variant that a KERNEL argument stands for."""
    path = Path(text)
    shipped = shipped_folders()
    name, _, variant = text.lower().partition("/")
    if path.suffix in SOURCE_SUFFIXES and not path.is_dir():
        if not path.is_file():
            raise UsageError(f"{text}: no such file")
        return [Kernel(text, path.resolve())]
    if name in shipped:
        return _variants(shipped[name], variant.rstrip("/"))
    if (path / MANIFEST).is_file():
        return _variants(path.resolve(), "")
    if path.name and (path.parent / MANIFEST).is_file() and not path.is_file():
        return _variants(path.parent.resolve(), path.name.lower())
    if path.exists():
        raise UsageError(f"{text}: a kernel is a folder with a {MANIFEST}, or a {', '.join(SOURCE_SUFFIXES)} file")
    if variant:
        raise unknown("kernel", text, (kernel.name for folder in shipped.values() for kernel in _variants(folder, "")))
    raise unknown("kernel", text, shipped)


def _variants(folder: Path, wanted: str) -> list[Kernel]:
    manifest = validate(Manifest, read_toml(folder / MANIFEST), folder / MANIFEST)
    kernels = [Kernel(f"{folder.name}/{name}".lower(), folder, name, (), manifest) for name in manifest.variants]
    chosen = [kernel for kernel in kernels if wanted in ("", kernel.variant.lower())]
    if not chosen:
        raise unknown("kernel", f"{folder.name}/{wanted}", (kernel.name for kernel in kernels))
    return chosen
