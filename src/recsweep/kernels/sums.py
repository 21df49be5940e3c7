"""The sum of prediction errors in one pass. NumPy would take three passes, and release the GIL in each."""

from recsweep.kernels.compiling import kernel
from recsweep.util.arrays import Floats


@kernel
def total_error(predictions: Floats, truth: Floats, squared: bool) -> float:
    """Sum the absolute errors, or their squares. Two accumulators alternate, so that neither waits for an addition."""
    total = other = 0.0
    for row in range(len(truth)):
        error = predictions[row] - truth[row]
        total, other = other, total + (error * error if squared else abs(error))
    return total + other
