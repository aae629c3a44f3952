"""How each ONNX operator becomes steps. Importing a module enters its operators in the table."""

from mien.edge.operators import (  # noqa: F401
    convolutions,
    elementwise,
    pools,
    products,
    reductions,
    resizing,
    shapes,
)
from mien.edge.operators.call import OPERATORS, Call, Value

__all__ = ["OPERATORS", "Call", "Value"]
