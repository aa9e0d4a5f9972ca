"""One module per table of `recap evaluate`, each with `report(args)` and, if it needs any, `add_arguments(parser)`."""
