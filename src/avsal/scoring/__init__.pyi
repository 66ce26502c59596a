from . import metrics as metrics
from .evaluation import evaluate as evaluate
from .protocols import PROTOCOLS as PROTOCOLS
from .protocols import Protocol as Protocol
from .results import Evaluation as Evaluation
from .weights import CueWeights as CueWeights
from .weights import cue_weights as cue_weights
from .weights import mixture_weights as mixture_weights
