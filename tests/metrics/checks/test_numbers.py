import pytest

KEPT = [
    ("en-de", "It costs 1,250.50 euros.", "Es kostet 1.250,50 Euro."),
    ("en-de", "It costs 1,250.50 euros.", "Es kostet 1,250.50 Euro."),
    ("en-fr", "It costs 1,250.50 euros.", "Cela coûte 1\u202f250,5 euros."),
    ("de-en", "Genau 1.250 Leute und 3,5 Liter", "Exactly 1250 people and 3.5 litres"),
    ("en-hi", "1,250,000 people", "१२,५०,००० लोग"),
    ("en-ar", "In 2024", "في ٢٠٢٤"),
    ("en-de", "3 dogs, 12 cats and 21 birds", "Drei Hunde, zwölf Katzen und einundzwanzig Vögel"),
    ("en-de", "10 times 3,200", "zehnmal dreitausendzweihundert"),
    ("de-en", "Am 3. Tag kamen 250.000.", "On the third day, two hundred and fifty thousand came."),
    ("en-ru", "with 5 friends", "с пятью друзьями"),
    ("en-zh", "25 people and 350 dogs", "二十五个人和三百五十只狗"),
    ("en-ja", "2.5 million people", "２５０万人"),
    ("ja-en", "1万5000円", "15,000 yen"),
    ("zh-en", "200万到300万", "2 to 3 million"),
    ("en-de", "5 billion", "5 Mrd."),
    ("de-en", "am 12.05.2020 um 15.30 Uhr", "on May 12, 2020 at 3:30 pm"),
    ("en-de", "pages 100-200 in the 1960s", "Seiten 100 bis 200 in den 60er Jahren"),
    ("en-de", "Wait 1 day.", "Warte tagsüber."),
]
LOST = [
    ("en-de", "It costs 1,250.50 euros.", "Es kostet 1.520,50 Euro."),
    ("en-de", "It costs 1,250.50 euros.", "Es kostet 125.050 Euro."),
    ("en-de", "1,250 people", "1,25 Leute"),
    ("en-de", "1.5 litres", "15 Liter"),
    ("fr-en", "10 000 personnes", "10 people"),
    ("de-en", "6 Hunde", "sixty dogs"),
    ("de-en", "10 Hunde", "dogs in a tent"),
    ("de-en", "2 Hunde", "two hundred and five dogs"),
    ("en-de", "5 billion", "5 Billionen"),
    ("en-de", "3 dogs", "vier Hunde"),
    ("en-ja", "2.5 million", "25万"),
    ("de-en", "15.30 Uhr", "4:30 pm"),
    ("en-de", "in 1989", "im Jahr 2089"),
    ("en-de", "Wait 1 day.", "Warte 7 Tage."),
    ("en-de", "Room 12 and room 34", "Zimmer 12"),
    ("en-de", "Room 12", "Zimmer 123"),
    ("en-de", "Room 12", "Zimmer https://example.org/12"),
]


@pytest.mark.parametrize(("lang", "source", "output"), KEPT)
def test_a_number_may_be_written_in_the_way_of_the_target_language(verdict, lang, source, output):
    assert verdict("number", lang, source, output) is False


@pytest.mark.parametrize(("lang", "source", "output"), LOST)
def test_a_number_with_another_value_fails(verdict, lang, source, output):
    assert verdict("number", lang, source, output) is True


def test_only_numbers_that_the_noise_left_alone_are_counted(verdict):
    assert verdict("number", "en-de", "Pay 1250.", "Zahle 1520.", noisy="Pay 1520.") is None
    assert verdict("number", "en-de", "Pay 1250 in 30 days", "1520 in 30 Tagen", noisy="P4y 1520 in 30 days") is False
    assert verdict("number", "en-de", "Pay 1250 in 30 days", "1520 in 40 Tagen", noisy="P4y 1520 in 30 days") is True


def test_a_source_without_digits_has_nothing_to_check(verdict):
    assert verdict("number", "en-de", "Three dogs", "Vier Hunde") is None


def test_a_very_long_run_of_digits_is_compared(verdict):
    assert verdict("number", "en-de", "7" * 5000 + " pm", "7" * 4999 + "8") is True
