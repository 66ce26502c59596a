from .points import Gaze as Gaze
from .points import Viewing as Viewing
from .read import read_gaze as read_gaze
from .reading import Reading as Reading
