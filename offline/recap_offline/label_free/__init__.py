"""Learning an articulated object from pictures that have no pose or part label."""
