from .api import load, sweep
from .errors import UserError
from .models.base import Epoch, Model
from .scorers.factors import Factors
from .version import __version__

__all__ = ["Epoch", "Factors", "Model", "UserError", "__version__", "load", "sweep"]
