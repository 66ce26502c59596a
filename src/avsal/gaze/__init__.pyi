from .points import Gaze as Gaze
from .points import Trial as Trial
from .read import read_gaze as read_gaze
from .reading import Reading as Reading
