"""Makes inputs for arcprof: profiles, other tools' files, and random programs."""
