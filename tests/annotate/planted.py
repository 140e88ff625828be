"""An export with known problems, and a workshop whose refits run when a test asks for them."""

import random
from collections import Counter

from aspectra.annotate.refine.files import Files
from aspectra.annotate.refine.workshop import Fitting, Workshop
from aspectra.records import Review
from aspectra.settings import Settings
from tests.annotate.helpers import fixed_worker

COMPLAINTS = {
    "late": ["The delivery was {} late.", "My parcel arrived {} late.", "The courier was {} slow."],
    "rude": ["The waiter was {} rude.", "The staff were {} unfriendly.", "Our waitress was {} rude."],
    "dear": ["The prices are {} expensive.", "The bill was {} overpriced.", "It costs {} too much money."],
    "loud": ["The music was {} noisy.", "The speakers were {} too loud.", "The noise was {} terrible."],
    "dirty": ["The toilets were {} dirty.", "The bathroom was {} dirty.", "The toilets were {} filthy."],
}
PRAISE = ["The soup was {} delicious.", "The pizza was {} tasty.", "The view is {} lovely."]


def export(size=400):
    """The reviews, and each one's problem or None."""
    rng = random.Random(0)
    truth = rng.choices([*COMPLAINTS, None], [5, 4, 3, 2, 2, 6], k=size)
    said = (
        rng.choice(COMPLAINTS.get(each, PRAISE)).format(rng.choice(["very", "really", "so"]))
        for each in truth
    )
    return [Review(str(n), f"{text} Visit {n}.") for n, text in enumerate(said)], truth


REVIEWS, TRUTH = export()


def holders(board):
    """The problem that holds most of each planted one."""
    return {
        planted: Counter(
            name
            for name, n in zip(board.aspects, board.complaints.reviews, strict=True)
            if TRUTH[n] == planted
        ).most_common(1)[0][0]
        for planted in COMPLAINTS
    }


def refit(shop):
    shop.learner.result = shop.fitting(shop.lesson)
    shop.finish()
    return shop.board


def workshop(folder, first=None):
    """`first` is a board to start from, which saves the first fit."""
    fitting = Fitting(REVIEWS, Settings(), 1, first and first.lesson, first and first.model)
    shop = Workshop(fitting, Files(folder / "m.aspectra"), fixed_worker())
    refit(shop)
    return shop
