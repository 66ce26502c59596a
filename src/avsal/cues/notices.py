"""What more than one model may have to tell the user. Each follows the video's name."""

NO_SOUND = "has no sound, or is silent; the picture alone was used"
SPEAKERS_GUESSED = "shows faces without sound, so there the speakers were guessed from the picture"
NO_FACES = "shows no faces that we could find; give --faces if there are some"
