"""A sum that NumPy would take three passes for, each of which hands over the GIL."""

from recsweep.kernels.compiling import kernel
from recsweep.util.arrays import Floats


@kernel
def total_error(predictions: Floats, truth: Floats, squared: bool) -> float:
    """Of the absolute errors, or of their squares. Two sums take turns, so that neither waits."""
    total = other = 0.0
    for row in range(len(truth)):
        error = predictions[row] - truth[row]
        total, other = other, total + (error * error if squared else abs(error))
    return total + other
