from pypdf import PdfReader

import robustbench


def test_the_pdf_has_fonts_for_hebrew_devanagari_and_thai(write):
    source, reference = write("a.he", ["הרכבת יוצאת בשעה תשע"]), write("a.hi", ["ट्रेन नौ बजे निकलती है"])
    result = robustbench.run(
        lambda lines: ["รถไฟออกตอนเก้าโมง"] * len(lines), "delete", src=source, ref=reference, lang="he:hi", p=1
    )
    pages = PdfReader(result.path / "report.pdf").pages
    fonts = {font.get_object()["/BaseFont"] for page in pages for font in page["/Resources"]["/Font"].values()}
    for script in ("Hebrew", "Devanagari", "Thai"):
        assert any(script in font for font in fonts), script
