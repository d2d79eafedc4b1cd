"""Where rows live: arrays, frames, files or a cluster. No statistics are computed here."""
