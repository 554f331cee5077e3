import numpy as np
import pytest

import ridgeseg
from fvc_data import load_fvc
from hardships import pale, uneven, with_ghost
from measure_papers import COLUMNS
from ridgeseg.methods import outline
from ridgeseg.methods.mcmc import chain, evidence, search
from ridgeseg.methods.parameters import ChainParameters, GeneticParameters
from ridgeseg.synthetic.prints import Conditions, random_print
from support import moved, outcome, read, rows, segment


def setting(seed):
    """A print with room beside it, what scores curves on it, and its true boundary."""
    image, truth = random_print(seed, conditions=Conditions(paper=220, shading=0.5))
    image, truth = np.pad(image, ((0, 0), (0, 300)), "edge"), np.pad(truth, ((0, 0), (0, 300)))
    parameters = ChainParameters()
    scene = search.scene_of(evidence.gather(image, parameters.ring_width), image.shape, parameters)
    return scene, search.as_curve(outline.outlines(truth)[0].reshape(-1, 2), 64)


def crosses_itself(curve):
    points = curve[:, 0] + 1j * curve[:, 1]
    edges = np.roll(points, -1) - points
    starts = (edges.conj()[:, None] * (points - points[:, None])).imag
    ends = (edges.conj()[:, None] * (points + edges - points[:, None])).imag
    straddles = starts * ends < -1e-6
    return (straddles & straddles.T).any()


@pytest.mark.parametrize("seed", range(4))
def test_the_papers_three_conditions(seed):
    scene, boundary = setting(seed)
    centre = boundary.mean(0)
    in_background = (boundary - centre) * 0.7 + (480, 200)
    inside = (boundary - centre) * 0.55 + centre
    crossing = boundary + np.array([90, 0])
    for other in (in_background, inside, crossing):
        assert chain.score(boundary, scene) > chain.score(other, scene) + 1


def with_remains(seed):
    return random_print(seed, (420, 400), Conditions(ghost=0.3))


@pytest.mark.parametrize("seed", range(2000, 2004))
def test_the_boundary_outscores_a_curve_round_the_remains_too(seed):
    (image, truth), parameters = with_remains(seed), GeneticParameters()
    found = evidence.gather(image, parameters.ring_width)
    scene, moves = search.scene_of(found, image.shape, parameters), search.moves_of(parameters)
    true, widest = (
        chain.run(search.as_curve(start, 64), scene, moves, np.random.default_rng(0))
        for start in (outline.outlines(truth)[0].reshape(-1, 2), found.starts[0])
    )
    assert moved(outline.fill([widest.best], image.shape), truth) > 0.15
    assert true.scores[-1] > widest.scores[-1]


@pytest.mark.parametrize("method", ["mcmc", "mcmc-ga"])
def test_the_remains_of_an_earlier_print_are_left_out(sample, method):
    rng, earlier = np.random.default_rng(0), random_print(5, conditions=Conditions())
    prints = [with_remains(seed) for seed in range(2000, 2004)]
    prints += [with_ghost(sample, earlier, 0.3, overlap, rng) for overlap in (0.1, 0.5)]
    for image, truth in prints:
        assert np.mean(ridgeseg.segment(image, method, dpi=500) != (truth > 0)) < 0.04


@pytest.mark.parametrize("hardship", [pale, uneven])
def test_a_pale_or_unevenly_pressed_print_stays_whole(sample, hardship):
    (image, truth), rng = sample, np.random.default_rng(0)
    for _ in range(4):
        assert ridgeseg.segment(hardship(image, truth, rng), "mcmc-ga", dpi=500)[truth > 0].mean() > 0.95


def test_the_chain_improves_on_its_start_in_every_database(data):
    prints = load_fvc(data, held_out=True)
    start, end = (column.errors(prints) for column in (COLUMNS["the chains' start"], COLUMNS["mcmc-ga"]))
    assert [database for database in end if end[database] >= start[database]] == []
    assert end["mean"] < 3.2


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (300, 3), (7, 9), (21, 400), (400, 24)])
def test_slivers_of_a_print_get_a_mask_of_their_size(sample, size):
    sliver = np.tile(sample[0][120:280, 100:220], (3, 4))[: size[0], : size[1]]
    assert ridgeseg.segment(sliver, "mcmc-ga", dpi=500).shape == size


def test_a_crossing_is_found_exactly_when_there_is_one():
    rng, turn = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    curves = [circle + rng.normal(0, rng.uniform(0.02, 0.3), circle.shape) for _ in range(300)]
    curves.append(circle[np.arange(16) * 3 % 16])  # a star, which never turns back but goes round thrice
    expected = [crosses_itself(100 * curve) for curve in curves]
    assert 50 < sum(expected) < 250
    assert [chain.first_crossing(100 * curve)[0] >= 0 for curve in curves] == expected


def test_removing_loops_leaves_a_simple_curve_of_as_many_points():
    rng, (_, boundary) = np.random.default_rng(0), setting(0)
    tangles = [boundary + rng.normal(0, rng.uniform(3, 40), boundary.shape) for _ in range(150)]
    assert sum(map(crosses_itself, tangles)) > 100
    for tangle in tangles:
        curve = chain.remove_loops(tangle)
        assert curve.shape == boundary.shape
        assert not crosses_itself(curve)
        assert chain.signed_area(curve) > 0.3 * chain.signed_area(boundary)


def test_spliced_scores_equal_scores_computed_afresh():
    rng, (scene, curve) = np.random.default_rng(0), setting(1)
    for _ in range(200):
        proposal = chain.brownian(curve, rng.uniform(0.5, 6), scene, rng)
        child, value = chain.best_splice(
            curve, proposal, int(rng.integers(2, 30)), int(rng.integers(1, 40)), scene, rng
        )
        assert value == pytest.approx(chain.score(child, scene), abs=1e-9)
        assert {tuple(point) for point in child} <= {tuple(point) for point in (*curve, *proposal)}


@pytest.mark.parametrize("kind", [ChainParameters, GeneticParameters])
def test_even_a_wild_chain_stays_simple_and_in_the_image(kind):
    scene, boundary = setting(2)
    for seed in range(10):
        moves = search.moves_of(kind(iterations=150, step=25, temperature=0.5, compactness=0))
        start = search.as_curve(boundary * 0.3 + 100, 64)
        best, snapshots, scores, _ = chain.run(start, scene, moves, np.random.default_rng(seed))
        assert not any(map(crosses_itself, (best, *snapshots)))
        assert (best >= 0).all() and (best < (620, 400)).all()
        assert scores[-1] == pytest.approx(chain.score(best, scene))


def test_the_chain_stops_after_more_than_fifty_refusals(sample):
    hopeless = ChainParameters(step=60, temperature=1e-9)
    columns = search.find_boundary(sample[0], hopeless, 0).chain._asdict()
    assert (columns["iterations"], columns["acceptance_rate"]) == (51, 0)


def test_the_chain_mends_a_bad_start():
    scene, boundary = setting(0)
    start = (boundary - boundary.mean(0)) * 0.88 + boundary.mean(0)
    best = chain.run(start, scene, search.moves_of(GeneticParameters()), np.random.default_rng(0)).best
    before, after, truth = (outline.fill([curve], (400, 620)) for curve in (start, best, boundary))
    assert moved(after, truth) < moved(before, truth) / 2


@pytest.mark.parametrize("method", ["mcmc", "mcmc-ga"])
def test_blank_images_and_prints_that_leave_the_image(sample, method):
    noise = np.random.default_rng(0).normal(128, 12, (300, 300))
    for blank in (np.zeros((300, 300)), np.full((300, 300), 255), noise, np.tile(np.arange(256), (300, 1))):
        assert not ridgeseg.segment(blank.astype(np.uint8), method).any()
    image, truth = (array[150:, :220] for array in sample)
    assert moved(ridgeseg.segment(image, method), truth) < 0.12
    assert ridgeseg.segment(sample[0][120:280, 100:220], method).mean() > 0.93


def test_masks_depend_on_the_seed_and_not_on_the_workers(generated, tmp_path):
    prints = generated / "prints"
    segment(prints, tmp_path / "one", method="mcmc-ga", seed=5)
    settings = ridgeseg.Settings("mcmc-ga", seed=5)
    ridgeseg.segment_collection(
        ridgeseg.Selection(prints), tmp_path / "two", settings, ridgeseg.Execution(workers=3)
    )
    assert outcome(tmp_path / "one") == outcome(tmp_path / "two")
    row = rows(tmp_path / "one")[0]
    image, mask = read(prints / row["path"]), read(tmp_path / "one" / row["mask_path"])
    np.testing.assert_array_equal(ridgeseg.segment(image, "mcmc-ga", seed=5), mask)
    assert (ridgeseg.segment(image, "mcmc-ga", seed=6) != mask).any()
    assert row["iterations"] > 0 and 0 < row["acceptance_rate"] <= 1 and row["score"] < 0
    assert moved(outline.fill([np.array(row["boundary"])], mask.shape), mask) < 0.001
