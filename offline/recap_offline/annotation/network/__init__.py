"""The torch modules, which only a first start or a GPU imports."""
