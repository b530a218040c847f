from dataclasses import replace
from io import BytesIO
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.stats import binomtest, ttest_1samp

from analysis.synthetic import (
    AWKWARD,
    METHODS,
    add_metric,
    fixed_k,
    ladder,
    made_up_example,
    paper_tree,
    put,
    random_cube,
    row,
    tree_of,
)
from mixstudy_analysis import AnalysisError, contrast, plot, summarize
from mixstudy_analysis.design import separation
from mixstudy_analysis.theme import theme

TEN = METHODS | fixed_k(1, 2, 3, 4, 5)
TEN |= {name: {"sampler": "fu-wang"} for name in ("fu_wang", "fu_wang_uniform", "_private")}
FIGURES = [name for name in plot.__all__ if name not in ("measure", "predictive")]


def lines_with_markers(figure):
    return [line for axes in figure.axes for line in axes.lines if line.get_marker() != "None"]


def heights(figure):
    return sorted(y for line in lines_with_markers(figure) for y in line.get_ydata())


def legend_colours(figure):
    [legend] = figure.legends
    entries = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): handle.get_color() for text, handle in entries}


def drawn_texts(figure, monkeypatch):
    """Every line of text that reaches the renderer: whether as mathematics, and its box."""
    renderer, texts = FigureCanvasAgg(figure).get_renderer(), {}
    draw = mpl.text.Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            texts[id(text)] = text

    monkeypatch.setattr(mpl.text.Text, "draw", record)
    with theme(figure.style):
        figure.get_layout_engine().execute(figure)
        figure.draw(renderer)
    return list(texts.values())


@pytest.fixture(scope="module")
def ten_methods():
    return random_cube(methods=TEN, means=["heterogeneous", "homogeneous"], n=[100, 120, 1000])


@pytest.fixture(scope="module")
def tree():
    return paper_tree()


def assert_readable(figure, monkeypatch):
    boxes = [(text, text.get_window_extent()) for text in drawn_texts(figure, monkeypatch)]
    assert len(boxes) > 5
    for text, box in boxes:
        assert all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()), text
    for (one, box), (other, its_box) in combinations(boxes, 2):
        assert not box.overlaps(its_box), (one, other)
    assert all(axes.has_data() for axes in figure.axes), "a panel is blank"


@pytest.mark.parametrize("options", [{}, {"width": 84, "grey": True}], ids=["page", "column"])
@pytest.mark.parametrize("name", FIGURES)
def test_no_text_overlaps_or_leaves_the_figure(name, options, ten_methods, monkeypatch):
    assert_readable(getattr(plot, name)(ten_methods, **options), monkeypatch)


def test_a_tree_is_drawn_whole_with_no_blank_panel(tree, monkeypatch):
    figure = plot.measure(tree, "q95_bias")
    assert_readable(figure, monkeypatch)
    assert heights(figure) == sorted(summarize(tree, "q95_bias")["estimate"])
    assert figure.axes[0].get_title() == "arm: two\nspacing = 2"


def test_a_factor_that_another_determines_has_no_panel_but_is_named():
    cube = random_cube(means=[*"ab"], weights=[*"uv"], prior=[*"pq"], n=[50, 100])
    for unplanned in (
        *({"means": means, "weights": weights} for means, weights in ("av", "bu")),
        {"method": "rjmcmc", "prior": "p"},
        {"method": "known_k", "prior": "q"},
    ):
        put(cube, "status", 0, **unplanned)
    figure = plot.measure(cube, "dic")
    assert [(axes.get_title(), len(axes.lines)) for axes in figure.axes] == [
        ("means: a", 2),
        ("means: b", 2),
    ]
    assert "Each means has its own weights. Each method has its own prior." in figure.caption


def test_rivals_in_separate_arms_share_a_panel_only_if_their_designs_agree():
    def panels(components):
        other = random_cube(methods={"em": {"sampler": "em"}}, components=components)
        return len(plot.k_accuracy(tree_of(a=random_cube(), b=other)).axes)

    assert (panels(3), panels(2)) == (1, 2)


def test_a_swept_number_is_an_axis_with_round_ticks():
    spacings = np.linspace(1.1, 4.7, 12).round(2)
    figure = plot.k_accuracy(ladder(spacings))
    [axes], [line] = figure.axes, lines_with_markers(figure)
    assert list(line.get_xdata()) == list(spacings)
    assert [label.get_text() for label in axes.get_xticklabels()] == [*"12345"]


def test_marron_and_wands_numbers_are_names_and_make_no_curve():
    figure = plot.k_accuracy(random_cube(generator="marron-wand", density=[1, 2, 10]))
    [line] = lines_with_markers(figure)
    assert (list(line.get_xdata()), line.get_linestyle()) == ([0, 1, 2], "None")


def test_a_rival_without_the_swept_setting_stands_beside_the_curve():
    methods = {f"mine sweeps={each}": {"sampler": "rjmcmc"} for each in (10, 100, 1000)} | METHODS
    cube = random_cube(methods=methods, labels={"mine": "Ours"})
    cube.coords["method_sweeps"] = "estimator", [10, 100, 1000, np.nan, np.nan]
    figure = plot.k_accuracy(cube, x="method_sweeps")
    assert [len(line.get_xdata()) for line in lines_with_markers(figure)] == [3, 1]
    assert list(legend_colours(figure)) == ["Ours", "rjmcmc"]
    assert [x.get_text() for x in figure.axes[0].get_xticklabels()] == ["n/a", "10", "100", "1000"]
    assert len(plot.k_accuracy(cube).axes) == 1


def test_every_measure_of_a_summary_can_be_named():
    cube = random_cube(methods=METHODS | fixed_k(2, 3))
    add_metric(cube, "own", "error", np.arange(5))
    summary = summarize(cube)
    for name in ("component_mean_rmse[2]", "waic_k_bias", "own_rmse", "failure_rate"):
        assert heights(plot.measure(cube, name)) == sorted(
            summary.query("measure == @name").estimate
        )
    assert len(heights(plot.measure(cube, "p_filled"))) == 4 * 6


def test_a_point_estimate_is_named_and_never_drawn_as_zero(tree):
    for draw in (plot.coverage, plot.label_switching):
        figure = draw(tree, select={"arm": "priors"})
        assert list(legend_colours(figure)) == ["known_k", "rjmcmc"]
        assert "no such estimate for EM + BIC." in figure.caption


def test_label_switching_shows_the_rates_that_the_cube_has():
    cube = random_cube(n=[50, 100])
    titles = [axes.get_title() for axes in plot.label_switching(cube).axes]
    assert titles == ["Label-switch rate", "Lost-component rate", "Crossing rate"]
    cube["label_lost_rate"][:] = np.nan
    figure = plot.label_switching(cube.drop_vars("label_cross_rate"))
    assert [axes.get_ylabel() for axes in figure.axes] == ["Label-switch rate"]
    assert "lost" not in figure.caption


def test_a_truth_that_differs_between_replicates_is_not_shaded(tree):
    select = {"arm": ["five", "random"], "n": 100, "means_spacing": 2, "separation": 2}
    figure = plot.filled_posterior(tree, select=select)
    assert [[band.get_center()[0] for band in axes.patches] for axes in figure.axes] == [[5], []]
    assert "the same in every replicate" in figure.caption


def test_a_journals_figure_has_its_width_names_and_series_distinct_in_grey(ten_methods):
    labels = {"rjmcmc": "RJMCMC", "n": "Observations", "dic": "Criterion"}
    options = {"select": {"means": "homogeneous"}, "labels": labels, "font": "DejaVu Serif"}
    figure = plot.measure(ten_methods, "dic", width=84, grey=True, **options)
    [axes], image = figure.axes, BytesIO()
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Observations", "Criterion")
    assert "RJMCMC" in legend_colours(figure)
    assert axes.xaxis.label.get_fontname() == "DejaVu Serif"
    assert len({line.get_marker() for line in lines_with_markers(figure)}) == 10
    figure.savefig(image, format="png", dpi=254)
    pixels = mpl.image.imread(BytesIO(image.getvalue()))[..., :3]
    assert pixels.shape[1] == pytest.approx(840, abs=1)
    assert np.ptp(pixels, axis=-1).max() == 0


@pytest.mark.parametrize(
    "places",
    [{}, {"x": "method"}, {"x": "means", "hue": "n", "row": "method"}, {"x": "separation"}],
)
def test_every_cell_is_drawn_and_none_is_averaged(places):
    cube = random_cube(means=["a", "b"], prior=["p", "q"], n=[50, 100])
    figure = plot.measure(cube, "label_switch_rate", **places)
    assert heights(figure) == sorted(summarize(cube, "label_switch_rate")["estimate"])
    assert len(figure.table) == 16


def test_points_stand_in_the_panel_and_at_the_place_of_their_labels():
    cube = random_cube(means=["a", "b"], weights=["u", "v"], n=[50, 400], replicates=50)
    figure = plot.k_accuracy(cube, x="n", col="means", row="weights")
    summary = summarize(cube, "k_accuracy")
    assert [axes.get_title() for axes in figure.axes[:2]] == ["means: a", "means: b"]
    assert figure.axes[3].get_ylabel() == "weights: v"
    [line] = figure.axes[2].lines
    assert list(line.get_xdata()) == list(figure.axes[2].get_xticks())
    assert list(line.get_ydata()) == [
        row(summary, "k_accuracy", means="a", weights="v", n=n).estimate for n in (50, 400)
    ]


def test_bars_are_wilson_intervals_for_shares_and_t_intervals_for_means():
    cube = random_cube()
    put(cube, "p_k", [0, 0, 1, 0, 0, 0], method="rjmcmc")
    [[(_, low), (_, high)]] = plot.k_accuracy(cube).axes[0].collections[0].get_segments()
    assert (low, high) == pytest.approx(tuple(binomtest(5, 5).proportion_ci(method="wilson")))
    cube["component_mean_lower"][:], cube["component_mean_upper"][:] = 0, 2
    always_covered = row(plot.coverage(cube).table, "means_coverage", method="rjmcmc")
    assert (always_covered.lower, always_covered.upper) == pytest.approx((low, high))
    differences = cube["dic"].diff("estimator").values.ravel()
    [[(_, low), (_, high)]] = plot.dic_difference(cube).axes[0].collections[0].get_segments()
    assert (low, high) == pytest.approx(tuple(ttest_1samp(differences, 0).confidence_interval()))


def test_a_method_has_one_colour_in_every_figure_selection_and_study(ten_methods):
    colours = legend_colours(plot.label_switching(ten_methods))
    assert len(set(colours.values())) == 10
    for figure in (
        plot.k_accuracy(ten_methods.sel({"estimator": ["_private", "rjmcmc"]})),
        plot.dic_difference(ten_methods),
        plot.nested_loop(ten_methods),
        plot.label_switching(random_cube(methods=dict(reversed(METHODS.items())), n=[5, 9])),
    ):
        assert legend_colours(figure).items() <= colours.items()
    assert len(set(legend_colours(plot.k_selection(ten_methods)).values())) == 6


def test_the_posterior_of_k_is_averaged_and_the_truth_marked():
    cube = random_cube()
    figure = plot.k_posterior(cube)
    [line], [band] = lines_with_markers(figure), figure.axes[0].patches
    expected = cube["p_k"].sel({"estimator": "rjmcmc"}).mean("replicate").values.ravel()
    assert line.get_ydata() == pytest.approx(expected[: len(line.get_ydata())])
    assert band.get_center()[0] == pytest.approx(3)
    assert figure.table["estimate"].to_numpy() == pytest.approx(expected)


def test_dic_figures_show_paired_differences():
    cube = random_cube(methods=METHODS | fixed_k(2, 3, 4))
    expected = contrast(cube, "rjmcmc", "known_k", "dic")["estimate"]
    assert heights(plot.dic_difference(cube)) == list(expected)
    dic = cube["dic"].sel({"estimator": list(fixed_k(2, 3, 4))})
    [line] = lines_with_markers(plot.dic_by_k(cube))
    assert list(line.get_xdata()) == [2, 3, 4]
    assert line.get_ydata() == pytest.approx(
        (dic - dic.min("estimator")).mean("replicate").squeeze()
    )


def test_a_rounded_samples_histogram_has_no_false_gaps():
    example = replace(made_up_example(), values=np.arange(100.0) % 5)
    bars = plot.predictive([example]).axes[0].patches
    assert [bar.get_height() for bar in bars] == pytest.approx([0.2] * 5)


def test_separation_is_the_smallest_standardised_gap():
    assert separation([10, 0, 3], [1, 1, 7]) == 1.5


def test_labels_are_drawn_as_typed(monkeypatch):
    cube = random_cube(methods=dict.fromkeys(AWKWARD, METHODS["rjmcmc"]), means=AWKWARD, n=[5, 9])
    drawn = []
    monkeypatch.setattr(
        mpl.backends.backend_agg.RendererAgg,
        "draw_text",
        lambda _, gc, x, y, text, *font, ismath, mtext: drawn.append((text, ismath)),
    )
    for figure in (
        plot.k_accuracy(cube),
        plot.k_accuracy(cube, x="means"),
        plot.nested_loop(cube),
        plot.predictive([made_up_example("$x$", AWKWARD)], cube),
    ):
        drawn.clear()
        drawn_texts(figure, monkeypatch)
        assert {(label, False) for label in AWKWARD} <= set(drawn)
        assert not any(ismath for _, ismath in drawn)


def test_the_users_settings_neither_change_nor_leak_in(tmp_path):
    with mpl.rc_context({"text.usetex": True, "pdf.fonttype": 3}):
        before = dict(mpl.rcParams.copy())
        plot.predictive([made_up_example()]).savefig(tmp_path / "figure.pdf")
        assert dict(mpl.rcParams.copy()) == before
    assert b"Type3" not in (tmp_path / "figure.pdf").read_bytes()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda cube: plot.k_accuracy(cube, x="size"), "unknown factor 'size'"),
        (lambda cube: plot.k_accuracy(cube, col="size"), "unknown factor 'size'"),
        (lambda cube: plot.k_accuracy(cube, x="n", col="n"), "two places"),
        (lambda cube: plot.k_accuracy(cube.sel({"estimator": "known_k"})), "nothing to draw"),
        (lambda cube: plot.measure(cube, "accuracy"), "unknown measure"),
        (lambda cube: plot.dic_difference(cube, "rjmcmc", "gibbs"), "unknown method 'gibbs'"),
        (lambda cube: plot.dic_by_k(cube), "differ only in a fixed k"),
        (lambda cube: plot.k_accuracy(cube, x="means", col="n"), "70 panels"),
        (lambda cube: plot.k_accuracy(cube, width=3.3), "50 to 500 millimetres"),
        (lambda cube: plot.k_accuracy(cube, font="No Such Font"), "not installed"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(AnalysisError, match=message):
        call(random_cube(n=list(range(10, 80))))


def test_a_caption_names_the_methods_whose_fits_went_wrong():
    cube = random_cube()
    assert "nreliable" not in plot.label_switching(cube).caption
    assert "one replicate" not in plot.label_switching(cube).caption
    assert "one replicate" in plot.label_switching(cube.isel(replicate=[0])).caption
    put(cube, "status", [1, 1, 1, 2, 3], method="rjmcmc")
    caption = plot.label_switching(cube).caption
    assert "included: 25% for rjmcmc." in caption
    assert "left out, for rjmcmc." in caption
    put(cube := random_cube(n=[50, 100]), "status", 3, method="rjmcmc", n=50)
    put(cube, "kl", np.inf, method="known_k", n=50, replicate=0)
    caption = plot.measure(cube, "kl").caption
    assert "left out, for rjmcmc. Infinite estimates are not drawn: 1 of 4." in caption
