"""Where a model came from."""

import dataclasses

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.native import NativeFile
from w2vcli.formats.privacy import Privacy

_FORMATS_WITH_FIXED_ENCODING = ("w2v", "model2vec", "sentence-transformers")


@dataclasses.dataclass(frozen=True)
class Origin:
    name: str = "the model"  # for messages
    format: str = "w2v"
    privacy: Privacy = Privacy()  # of the files that it was made or loaded from
    file: NativeFile | None = None  # that its arrays are mapped from

    @classmethod
    def of(cls, file: NativeFile) -> "Origin":
        return cls(file.path, privacy=file.privacy, file=file)

    def also_from(self, privacy: Privacy) -> "Origin":
        return dataclasses.replace(self, privacy=self.privacy | privacy)

    def decoding_of_text(self, given: Decoding) -> Decoding:
        """How to read text beside the model. --encoding describes the model itself, unless its format fixes that."""
        return given if self.format in _FORMATS_WITH_FIXED_ENCODING else given.for_side_file()

    def verify(self) -> None:
        """Test the file's checksums. Whatever writes a model's numbers elsewhere does this first."""
        if self.file:
            self.file.verify()

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds the arrays themselves, and no open file."""
        self.verify()
        return Origin, (self.name, self.format, self.privacy)
