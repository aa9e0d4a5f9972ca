"""Articulated objects: ReCAP, the pose solver and the tracker."""
