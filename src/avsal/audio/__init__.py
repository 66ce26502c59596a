"""Arrays in, arrays out: spectra, MFCCs, voice activity and speaker turns."""
