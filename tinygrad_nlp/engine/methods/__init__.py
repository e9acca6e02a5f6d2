"""The other methods of Tensor. They add no new idea, so you can skip them in a first reading.

Each file holds one family of methods, in a mixin: a class that exists only to be inherited.
Its methods are annotated with `self: Tensor`, because they also call other families' methods.
"""

from __future__ import annotations

from tinygrad_nlp.engine import views
from tinygrad_nlp.engine.methods.casts import Casts
from tinygrad_nlp.engine.methods.counting import Counting
from tinygrad_nlp.engine.methods.elementwise import Elementwise
from tinygrad_nlp.engine.methods.formulas import Formulas
from tinygrad_nlp.engine.methods.in_place import InPlace
from tinygrad_nlp.engine.methods.in_place_forms import InPlaceForms
from tinygrad_nlp.engine.methods.layouts import Layouts
from tinygrad_nlp.engine.methods.looking import Looking
from tinygrad_nlp.engine.methods.ordering import Ordering
from tinygrad_nlp.engine.methods.parts import Parts
from tinygrad_nlp.engine.methods.products import Products
from tinygrad_nlp.engine.methods.queries import Queries
from tinygrad_nlp.engine.methods.shapes import Shapes
from tinygrad_nlp.engine.methods.sums import Sums


class Methods(
    Elementwise,
    Products,
    Sums,
    Ordering,
    Shapes,
    Parts,
    Queries,
    Casts,
    Looking,
    InPlace,
    InPlaceForms,
    Formulas,
    Layouts,
    Counting,
):
    """Tensor's base class, which joins all the families."""

    _origin: views.Origin | None = None  # for a view
    _edits = 0  # for a base: how many tracked edits it has had
    is_cuda = False
    is_mps = False
    is_sparse = False

    __hash__ = object.__hash__  # by identity, so that a parameter can be a key
    __array_priority__ = 1000  # so that `np.float32(3) * x` comes to our __rmul__
