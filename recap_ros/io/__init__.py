"""Sources, pixel encodings, calibration files, JSON and overlays."""
