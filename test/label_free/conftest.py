import numpy as np
import pytest

from recap_offline.label_free.template import BoxTemplate


@pytest.fixture(scope="session")
def chest():
    """A lid on a base that is longer and lower than any starting template."""
    form = np.array(
        [[np.log([1.0, 0.4, 0.2]), [0, 0, 0], [0, 0, 0]], [np.log([0.9, 0.4, 0.1]), [0.5, 0, 0.5], [-0.5, 0, 0.5]]]
    )
    return BoxTemplate(("revolute",), np.array([[0.0, -1, 0]]), np.array([[-0.2, 3.0]]), form)
