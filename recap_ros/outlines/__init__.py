"""Active appearance models of any outline, as `recap build` makes them, and their tracker."""
