import pytest

from reasoner.kg.data import space
from reasoner.kg.fitting import cells
from reasoner.kg.prediction import rows


@pytest.fixture(params=["small", "large"], scope="module")
def any_size(request):
    """Runs a test again with every choice made as it is on a graph of millions of entities."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "large":
            for module, name, value in (
                (space, "_FEW", 0),
                (space, "_SPARE", 0),
                (space, "_SEARCH", 0),
                (cells, "_TABLE", 0),
                (rows, "FEW_ENTITIES", 0),
                (rows, "_LEADERS", 2),
                (rows, "_CROWDED", 1),
            ):
                patch.setattr(module, name, value)
        yield
