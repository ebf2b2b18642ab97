"""How a file's bytes become text."""

import dataclasses


@dataclasses.dataclass(frozen=True, kw_only=True)
class Decoding:
    encoding: str = "utf-8"
    errors: str = "strict"
    beside_text: bool = False  # for a vocabulary or model in a command whose --encoding describes other text
    cr_is_space: bool = False  # only LF ends a line, as in fastText's program
    has_end_token: bool = False  # the token </s> ends a line too, as it does there

    def for_side_file(self) -> "Decoding":
        return Decoding(errors=self.errors, beside_text=True)


UTF8 = Decoding()
