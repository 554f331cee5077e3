"""A small run with every kind of print, for the tests of the commands that follow `segment`."""

import cv2
import numpy as np

import ridgeseg
from ridgeseg.synthetic.prints import Conditions, random_print
from ridgeseg.synthetic.slaps import Pose, random_slap
from support import print_record, put, segment, tagged_record, transaction

ONE_WORKER = ridgeseg.Execution(workers=1)
SECRET = b"Jane Doe, born 1970"


def slap():
    return random_slap(1, Pose(angle=20, lower_joints=0))


def build(home):
    """Write home/prints, and segment them into home/run."""
    grey, prints = random_print(3, conditions=Conditions(paper=240))[0], home / "prints"
    put(prints / "single.png", grey)
    put(prints / "large.png", cv2.resize(grey, None, fx=2, fy=2))  # its resolution must be estimated
    put(prints / "blank.png", np.full((200, 200), 255, np.uint8))
    put(prints / "bad.png", b"")
    records = (
        tagged_record(2, {2: 0, 18: SECRET}),
        print_record(14, slap().grey, f3=2, f13=13, f20=SECRET),
        print_record(14, grey, f3=3, f13=7),
        print_record(13, grey, f3=7, f13=4),
    )
    put(prints / "card.an2", transaction(*records))
    segment(prints, home / "run", method="blocknet")
    return home / "run"
