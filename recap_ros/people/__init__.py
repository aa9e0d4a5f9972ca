"""People: the initialiser, the outline AAM and the tracker."""
