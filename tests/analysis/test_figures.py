from dataclasses import replace
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.stats import binomtest, ttest_1samp

from analysis.synthetic import AWKWARD, METHODS, fixed_k, made_up_example, put, random_cube, row
from mixstudy_analysis import contrast, plot, summarize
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


@pytest.mark.parametrize("name", FIGURES)
def test_no_text_overlaps_or_leaves_the_figure(name, ten_methods, monkeypatch):
    figure = getattr(plot, name)(ten_methods)
    boxes = [(text, text.get_window_extent()) for text in drawn_texts(figure, monkeypatch)]
    assert len(boxes) > 5
    for text, box in boxes:
        assert all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()), text
    for (one, box), (other, its_box) in combinations(boxes, 2):
        assert not box.overlaps(its_box), (one, other)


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
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(random_cube(n=list(range(10, 80))))


def test_a_caption_names_the_methods_whose_fits_went_wrong():
    cube = random_cube()
    assert "nreliable" not in plot.label_switching(cube).caption
    put(cube, "status", [1, 1, 1, 2, 3], method="rjmcmc")
    caption = plot.label_switching(cube).caption
    assert "included: 25% for rjmcmc." in caption
    assert "left out, for rjmcmc." in caption
