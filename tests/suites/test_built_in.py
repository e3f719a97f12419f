"""The settings of the built-in suites."""

import pytest

from robustbench.corpora import catalogue
from robustbench.specs.grammar import parse_specs
from robustbench.suites.definition import SuiteScale, expand, read_suite
from robustbench.suites.planning import SuiteRequest, plan_suite
from robustbench.suites.representations import analyse, open_embedders
from robustbench.sweep.request import Request
from robustbench.training.recipe import resolve_recipe

# Arabic is missing, because it does not agree with the paper. See docs/results.md.
LANGUAGES = ["de-en", "fr-en", "ja-en", "ko-en", "ru-en", "zh-en"]


def recipes(suite, part, lang):
    plan = plan_suite(SuiteRequest(suite, Request(lang=lang), parts=[part])).runs[0]
    return {model.label: model.recipe for model in plan.models}


@pytest.fixture(scope="module")
def salesky():
    experiments = expand(*read_suite("salesky2021"), SuiteScale())
    return {(each.part_name, str(each.pair)): each for each in experiments}


def measured_over_published(experiment, labels, every):
    """For each of the paper's numbers on clean text, the ratio to it of what every n-th segment gives."""
    specs = {system.entry.label: parse_specs(system.entry.spec)[0] for system in experiment.systems}
    embedders = open_embedders([], [specs[label] for label in labels], experiment.pair, [])
    corpus = catalogue.load(experiment.dataset, experiment.pair)
    corpus = corpus.select(range(0, len(corpus.sources), every))
    found = analyse(corpus, experiment.pair, dict(zip(labels, embedders.values(), strict=True)), [], [], 0)
    values = {(each.system, each.measure): each.value for each in found}
    published = [each for each in experiment.published if each.system in labels]
    return {(each.system, each.measure): values[each.system, each.measure] / each.paper for each in published}


@pytest.mark.parametrize("lang", LANGUAGES)
def test_pixel_densities_are_within_a_tenth_of_saleskys_table_12(real_data, salesky, lang):
    ratios = measured_over_published(salesky["table12", lang], ["10 pt", "8 pt"], every=20)
    assert len(ratios) == 4
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.1)


@pytest.mark.parametrize("lang", LANGUAGES)
def test_lengths_are_within_a_tenth_of_saleskys_table_2(real_data, salesky, lang):
    every = 5 if lang[:2] in ("ja", "ko", "zh") else 1  # these scripts are slow to draw
    ratios = measured_over_published(salesky["table2", lang], ["char", "visual, stride 5"], every)
    assert len(ratios) == 2
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.1)


def test_saleskys_models_have_the_authors_released_settings():
    german, arabic = recipes("salesky2021", "table3", "de"), recipes("salesky2021", "table3", "ar")
    assert german["visual, c = 1"].source.items() >= {"font_size": 17, "window": 20, "stride": 5, "blocks": 1}.items()
    assert arabic["visual, c = 1"].source.items() >= {"font_size": 23, "window": 27, "stride": 10}.items()
    assert german["visual, c = 7"].source["convolutions"] == "ocr"
    larger = recipes("salesky2021", "table4", "de")["visual, c = 0"]
    assert larger.source.items() >= {"font_size": 13, "window": 30, "stride": 20, "blocks": 0}.items()


@pytest.mark.parametrize(("suite", "scale"), [("salesky2021", "small"), ("swap-ablation", "full")])
def test_visual_models_keep_the_papers_design_under_the_preset_small(suite, scale):
    definition, path = read_suite(suite)
    systems = [system for each in expand(definition, path, definition.scales[scale]) for system in each.systems]
    models = [resolve_recipe(system.recipe, suite) for system in systems if system.recipe]
    visual = [model.source for model in models if model.embedder == "visual"]
    assert {(source["align_words"], source["hidden"]) for source in visual} == {(False, 0)}
    assert {model.teacher.model for model in models} == {""}


def test_karpukhins_models_do_not_take_over_saleskys_settings_from_the_preset():
    model = plan_suite(SuiteRequest("karpukhin2019", Request(lang="de"), parts=["table2"])).runs[0].models[0]
    assert model.recipe.transformer.norm == "post"
    assert model.recipe.transformer.attention_dropout == 0
    assert model.recipe.transformer.activation_dropout == 0
    assert model.recipe.training.best_by == "bleu"
    assert model.recipe.training.batch_counts == "target"
    assert model.folder.name == "charcnn-f00705d038"  # where the first release stored it


def test_the_ablation_trains_on_no_noise_and_scores_only_dev_sets():
    plan = plan_suite(SuiteRequest("swap-ablation", Request()))
    assert [each.request.dataset for each in plan.runs] == ["tatoeba:dev", "tatoeba:dev"]
    models = [model for experiment in plan.runs for model in experiment.models]
    assert len({model.folder for model in models}) == len(models)
    for model in models:
        assert model.recipe.noise.spec == ""
        assert model.recipe.teacher.model == ""
    assert {model.label for model in models if str(model.pair) == "mul-en"} == {"8 source languages"}
