"""`match` and `eer`, and the rules for who is whose mate."""

import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

import ridgeseg
from finger_run import ONE_WORKER
from ridgeseg.catalog.naming import identify
from ridgeseg.catalog.plan import Facts
from ridgeseg.minutiae import pairs, rates
from ridgeseg.minutiae.mates import Protocol, label_fingers, rated_fingers
from ridgeseg.stages.fingers import FingerRow
from support import cli, correct, put, rows, segment
from test_cluster import scheduler, worker

pytest.importorskip("nbis")

PEOPLE = "alice", "bob", "carol"
# Python runs this in every process that has it on its path, workers included.
WATCHED_MATCHER = """
import ctypes, os
from ridgeseg.minutiae.pairs import Pairs
score = Pairs.score
def watched(self, probe, other):
    with open(os.path.join(os.path.dirname(__file__), "pairs.txt"), "a") as log:
        print(probe.name.path, other.name.path, file=log)
    if os.environ.get("CRASH") == f"{probe.name.path} {other.name.path}":
        ctypes.string_at(0)
    return score(self, probe, other)
Pairs.score = watched
"""


@pytest.fixture(scope="module")
def run(generated, tmp_path_factory):
    home = tmp_path_factory.mktemp("matching")
    for finger, person in enumerate(PEOPLE, 1):
        for impression in (1, 2):
            file = generated / f"prints/clean/{finger}_{impression}.png"
            put(home / f"prints/{person}_{impression}.png", file.read_bytes())
    put(home / "prints/dave_1.png", np.full((200, 200), 255, np.uint8))
    segment(home / "prints", home / "run", method="blocknet")
    assert "Pairs: 21," in cli("match", home / "run", "--workers", 1)
    return home / "run"


@pytest.fixture
def copy(run, tmp_path):
    put(tmp_path / "sitecustomize.py", WATCHED_MATCHER.encode())
    return shutil.copytree(run.parent, tmp_path / "home") / "run"


def scores(run):
    return {(row["probe_path"], row["gallery_path"]): row["score"] for row in rows(run, "scores.parquet")}


def test_each_probes_best_candidate_is_its_mate_and_a_blank_scores_nothing(run):
    found = scores(run)
    assert len(found) == 7 * 6 and all(score == found[b, a] for (a, b), score in found.items())
    assert {score for pair, score in found.items() if "dave_1.png" in pair} == {0}
    best = [row for row in rows(run, "scores.parquet") if row["rank"] == 1 and row["score"]]
    assert [row["gallery_path"][:-6] for row in best] == [person for person in PEOPLE for _ in range(2)]


@pytest.mark.skipif(sys.platform != "linux", reason="crashes a process")
def test_only_changed_pairs_are_redone_and_a_crash_costs_one(run, copy, tmp_path):
    correct(copy / "masks/alice_1.png")
    crash = {"CRASH": "alice_1.png bob_1.png"}
    assert "crashed or hung: 1." in cli("match", copy, "--workers", 1, patch=tmp_path, env=crash, status=1)
    assert {line.split()[0] for line in (tmp_path / "pairs.txt").read_text().splitlines()} == {"alice_1.png"}
    before, after = scores(run), scores(copy)
    assert [pair for pair in after if after[pair] is None] == [
        ("alice_1.png", "bob_1.png"),
        ("bob_1.png", "alice_1.png"),
    ]
    assert after["alice_1.png", "alice_2.png"] < before["alice_1.png", "alice_2.png"]
    assert all(after[pair] == before[pair] for pair in before if "alice_1.png" not in pair)
    assert ridgeseg.match_fingers(copy, execution=ONE_WORKER).unscored == 0


def test_any_name_is_searched_for_in_a_gallery_even_without_its_images(copy, tmp_path):
    put(tmp_path / "found/who is this.png", (copy.parent / "prints/bob_2.png").read_bytes())
    segment(tmp_path / "found", tmp_path / "probes", method="blocknet")
    shutil.rmtree(copy.parent / "prints")
    (copy / "run.json").write_text((copy / "run.json").read_text().replace("matching", "gone"))
    matches = ridgeseg.match_fingers(tmp_path / "probes", copy, top=2, execution=ONE_WORKER)
    assert (matches.probes, matches.gallery, matches.problems()) == (1, 7, [])
    assert "as they stand" in str(matches)
    assert [gallery for _, gallery in scores(tmp_path / "probes")] == ["bob_2.png", "bob_1.png"]


def test_eer_takes_identities_from_names_and_survives_a_blank(copy):
    found = ridgeseg.equal_error_rates(copy, "all", ONE_WORKER)
    assert found.table.rows[0][1:3] == ["3", "18"] and max(found.rates["mean"]) < 0.2
    assert "with mask" in cli("eer", copy, "--workers", 1)


@pytest.mark.skipif(sys.platform != "linux", reason="uses POSIX process groups")
def test_a_cluster_gives_the_same_scores(run, copy, tmp_path):
    for made in ("templates", "regions", ".ridgeseg"):
        shutil.rmtree(copy / made)
    with scheduler(tmp_path) as address, worker(tmp_path / "worker.log", address):
        cli("match", copy, "--scheduler", address)
    assert scores(copy) == scores(run)


def test_too_many_pairs_are_refused_before_any_work(run, monkeypatch):
    monkeypatch.setattr(pairs, "MOST_PAIRS", 20)
    with pytest.raises(ridgeseg.RidgesegError, match="21 pairs are too many"):
        ridgeseg.match_fingers(run)


def finger(path, position=None, record=None, region=1, latent=False):
    identity = identify("", path)
    identity = replace(identity, finger_position=position or identity.finger_position)
    return FingerRow(
        path, record, region=region, facts=Facts(path.rpartition("/")[0], identity=identity, latent=latent)
    )


def genuine_and_impostor(fingers, every_pair=True):
    protocol = Protocol(label_fingers(fingers), every_pair)
    same = [
        protocol.fingers[index] == protocol.fingers[other]
        for index in range(len(protocol.labels))
        for other in protocol.partners(index)
    ]
    return sum(same), len(same) - sum(same)


def test_the_fvc_protocol_has_its_published_counts():
    fingers = [finger(f"{number}_{impression}.tif") for number in range(1, 101) for impression in range(1, 9)]
    assert genuine_and_impostor(fingers, every_pair=False) == (2800, 4950)


@pytest.mark.parametrize(
    ("fingers", "expected"),
    [
        (
            [finger("012_3_1.tif"), finger("012_3_2.tif"), finger("012_4_1.tif"), finger("013_3_1.tif")],
            (1, 5),
        ),
        ([finger("1_1.tif"), finger("1_1.png"), finger("1_2.tif", 2)], (2, 0)),  # one is a copy
        ([finger(f"1_{n}.png", position, region=position) for n in (1, 2) for position in (2, 3)], (2, 4)),
        (
            [finger("1_1.an2", 2, 1), finger("1_1.an2", 3, 2), finger("1_1.an2", 2, 3)],
            (1, 2),
        ),  # rolled, plain
        ([finger(name, position, position) for name in ("a.an2", "b.an2") for position in (2, 3)], (0, 2)),
        ([finger("1_1.tif", None, 1), finger("1_1.tif", None, 2), finger("1_2.tif")], (0, 0)),
        ([finger("al_1.png", 2), finger("al_1.png", 3, region=2), finger("al_2.png")], (0, 1)),
        ([finger("G001L2U.png", latent=True, region=n) for n in (1, 2)] + [finger("G001T2U.png")], (1, 0)),
        ([finger(f"{db}/{name}.png") for db in "ab" for name in ("1_1", "1_2", "2_1")], (2, 4)),
    ],
)
def test_who_is_a_mate(fingers, expected):
    assert genuine_and_impostor(fingers) == expected


def test_folders_of_one_subject_are_pooled_and_a_stray_slap_is_left_out():
    named = [finger(f"{name}/{name}_{n}.png") for name in ("al", "bo") for n in (1, 2)]
    assert [label.database for label in rated_fingers(named)] == ["all"] * 4
    numbered = [finger(f"{name}.png") for name in ("1_1", "1_2", "2_1")]
    assert len(rated_fingers([*numbered, finger("slap.png", 2), finger("slap.png", 3, region=2)])) == 3


def test_rates_on_examples_small_enough_to_count():
    genuine, weights = np.array([True] * 4 + [False] * 4), np.ones(8)
    assert rates.equal_error_rate(np.array([9, 8, 7, 6, 3, 2, 1, 0]), genuine, weights) == 0
    assert rates.equal_error_rate(np.array([9, 8, 7, 2, 6, 3, 1, 0]), genuine, weights) == 0.25
    assert rates.equal_error_rate(np.zeros(8, int), genuine, weights) == 0.5
