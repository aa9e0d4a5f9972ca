"""The generators of the shipped categories."""

from recap_offline.synthetic.cabinet import CABINETS
from recap_offline.synthetic.eyeglasses import EYEGLASSES
from recap_offline.synthetic.furniture import DRAWERS
from recap_offline.synthetic.laptop import LAPTOPS
from recap_offline.synthetic.scissors import SCISSORS
from recap_offline.synthetic.suitcase import SUITCASES

GENERATORS = {x.category.name: x for x in (LAPTOPS, SUITCASES, CABINETS, DRAWERS, SCISSORS, EYEGLASSES)}
