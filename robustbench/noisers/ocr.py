"""The misreadings of optical character recognition."""

from robustbench.errors import UnavailableError
from robustbench.noisers.draws import Draws
from robustbench.text.languages import Language
from robustbench.text.tokens import clusters

# Groups of shapes that are easily confused. The table is model-written, not counted from a real engine's errors.
_DIGITS = "0/O 1/l/I 5/S 8/B 2/Z 6/G"
_GROUPS = {
    "Latn": f"{_DIGITS} m/rn d/cl w/vv u/ii h/b h/li n/u c/e c/o a/o i/l f/t v/y g/q D/O E/F C/G ü/ii ß/B é/è ä/ö",
    "Cyrl": "и/н/п ш/щ ц/щ и/й л/п е/с о/с ы/ьі ь/ъ т/г з/э в/з д/л И/Н/П О/0 З/3 б/6 Ч/4",
    "Arab": "ب/ت/ث/ن ب/ي ج/ح/خ د/ذ ر/ز س/ش ص/ض ط/ظ ع/غ ف/ق ه/ة ي/ى ا/أ/إ",
}


class Ocr:
    """Misreads one letter as a scanner does, such as rn for m. For the Latin, Cyrillic and Arabic scripts."""

    version = 1

    def __init__(self, language: Language) -> None:
        if language.script not in _GROUPS:
            raise UnavailableError(f"it knows Latin, Cyrillic and Arabic letters, but {language} uses another script")
        self._readings: dict[str, list[str]] = {}
        for shapes in (group.split("/") for group in _GROUPS[language.script].split()):
            for shape in shapes:
                self._readings.setdefault(shape, []).extend(other for other in shapes if other != shape)

    def corrupt(self, token: str, draws: Draws) -> str:
        characters = clusters(token)
        spans = [
            slice(start, end)
            for start in range(len(characters))
            for end in range(start + 1, min(start + 2, len(characters)) + 1)
            if "".join(characters[start:end]) in self._readings
        ]
        if spans:
            span = draws.choice(spans)
            characters[span] = [draws.choice(self._readings["".join(characters[span])])]
        return "".join(characters)
