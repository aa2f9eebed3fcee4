"""One module for each suite; see ../README.md."""
