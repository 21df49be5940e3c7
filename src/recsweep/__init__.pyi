from .api import load, sweep
from .errors import UserError
from .models.base import Epoch, Model
from .models.mf import MatrixFactorisation
from .scorers.factors import Factors
from .util.version import __version__

__all__ = ["Epoch", "Factors", "MatrixFactorisation", "Model", "UserError", "__version__", "load", "sweep"]
