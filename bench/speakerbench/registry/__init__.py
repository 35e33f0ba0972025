"""Finding methods, spelling them and calling them."""
