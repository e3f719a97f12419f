"""The tables that set a suite's measurements beside a paper's numbers."""

from robustbench.reports.set_tables import measurement_table
from robustbench.store.run_manifest import MetricRecord
from robustbench.store.run_set import Measurement

COMET = MetricRecord(
    label="comet",
    slug="comet",
    title="COMET",
    signature="",
    higher_is_better=True,
    bounds=None,
    true_zero=False,
    decimals=3,
    kind="comet",
    columns=["score"],
    consistency=False,
)


def test_a_score_has_the_digits_of_its_metric_and_real_noise_has_no_level():
    score = Measurement(system="mine", noise="real", p=0, metric="comet", measure="score", value=0.81249, paper=0.8)
    (row,) = measurement_table("Scores", [score], metrics={"comet": COMET}).rows
    assert [value for value, _ in row] == ["mine", "real", "COMET", "0.812", "0.800"]
